//! Nodes. A [`Snapshot`] is one look at a Kubernetes object, an [`Object`] is all the looks at it,
//! a [`Record`] is what the objects of one machine come to, and a [`Node`] is what users get.

mod corrections;
mod downtime;
mod group;
mod left_over;
mod object;
mod record;
mod sharing;
mod snapshot;
mod view;

pub use corrections::TimeCorrection;
pub use downtime::{Period, Stop};
pub use group::group;
pub use object::Object;
pub use record::Record;
pub use sharing::{Payer, Tenure};
pub use snapshot::{Claim, Condition, Machine, Resources, Snapshot, System, Taint};
pub use view::{
    Corrections, Node, NodeDetail, NodeFilter, NodeLink, NodeLinks, NodeState, NodeStatus, Order,
    PaidBy, Phase, Span, Stops, Trouble,
};
