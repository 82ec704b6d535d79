//! The kind and name by which one object names another.

use serde::{Deserialize, Serialize};

/// Names a template within a cluster, as a NodePool names its class. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reference {
    pub kind: String,
    pub name: String,
}

impl Reference {
    pub fn new(kind: &str, name: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            name: name.to_owned(),
        }
    }
}
