//! Nodes. A [`Snapshot`] is one look at a Kubernetes object, an [`Object`] is all the looks at it,
//! a [`Record`] is what the objects of one machine come to, and a [`Node`] is what users get.

mod group;
mod object;
mod record;
mod snapshot;
mod view;

pub use group::group;
pub use object::Object;
pub use record::Record;
pub use snapshot::{Claim, Condition, Machine, Resources, Snapshot, System, Taint};
pub use view::{Node, NodeDetail, NodeFilter, NodeLink, NodeLinks, NodeState, NodeStatus, Order, Phase, Span, Trouble};
