//! Which cluster pays for a machine.

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::time::Time;
use serde::{Deserialize, Serialize};

/// The time in which one cluster would pay for a machine, if no other did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenure {
    /// The same for every node that is this instance.
    pub machine: String,
    pub node: NodeId,
    pub cluster: ClusterId,
    pub from: Time,
    pub to: Option<Time>,
}

/// The node of another cluster that carries a node's cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payer {
    pub node: NodeId,
    /// `None` while it still does.
    pub until: Option<Time>,
}
