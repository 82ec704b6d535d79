//! Nodes. A [`Snapshot`] is one look at a Kubernetes object, an [`Object`] is all the looks at it,
//! a [`Record`] is what the objects of one machine come to, and a [`Node`] is what users get.

mod object;
mod record;
mod snapshot;
mod view;

pub use object::Object;
pub use record::Record;
pub use snapshot::{Condition, Resources, Snapshot, System, Taint};
pub use view::{Node, NodeDetail, NodeFilter, NodeState};
