//! A node's id and name, for whatever points to a node.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::NodeId;

/// A reference to another node.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NodeLink {
    pub id: NodeId,
    /// The name of the node's claim, or else of the Node itself.
    pub name: String,
}
