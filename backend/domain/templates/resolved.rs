//! What a class's selectors select.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a class's selectors select. Null is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Resolved {
    pub subnets: Option<Vec<Selected>>,
    pub security_groups: Option<Vec<Selected>>,
    pub images: Option<Vec<Selected>>,
}

/// A subnet, security group or image.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
pub struct Selected {
    pub id: String,
    pub name: Option<String>,
    /// Only a subnet has one.
    pub zone: Option<String>,
}

impl Resolved {
    pub fn groups(&self) -> Vec<(&'static str, &[Selected])> {
        let groups = [
            ("Subnets", &self.subnets),
            ("Security groups", &self.security_groups),
            ("Images", &self.images),
        ];
        groups
            .into_iter()
            .filter_map(|(title, selected)| Some((title, selected.as_deref()?)))
            .collect()
    }
}
