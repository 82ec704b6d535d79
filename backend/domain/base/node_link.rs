//! A node's id and name, for whatever points to a node.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::NodeId;

/// Another node.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NodeLink {
    pub id: NodeId,
    /// Its claim's name, or else its own.
    pub name: String,
}
