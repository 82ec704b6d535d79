//! Why nodes came and went.
//!
//! A cause is a pure function of a [`Case`], which holds only what was recorded. Whenever more is
//! recorded the cause is derived again, so late evidence corrects it. A rule that does not recognise
//! a message yields nothing: an unknown cause is better than a wrong one.

pub mod autoscaler;
mod case;
mod cause;
mod cloud_records;
mod cloud_signals;
mod end;
mod event;
pub mod expiry;
mod failure;
mod karpenter;
pub mod replacement;
mod start;
#[cfg(test)]
mod tests;
pub mod view;

pub use case::{Case, Context, PoolFacts, SCALE_UP_LEAD, SCALE_UP_SKEW};
pub use cause::{Cause, Certainty, EndCause, EndKind, Evidence, StartCause, StartKind};
pub use event::{Event, Recorded, Subject};
pub use failure::{Failure, FailureKind};

use super::node::Record;

/// All that follows from a record and the evidence around it.
#[derive(Debug, PartialEq, Eq)]
pub struct Explanation {
    pub start: StartCause,
    pub end: Option<EndCause>,
    pub failure: Option<Failure>,
    /// Why the node that this one was launched to replace had to go.
    pub launched_for: Option<EndKind>,
    /// Set if another node may have been launched to replace this one.
    pub removed_for: Option<EndKind>,
}

pub fn explain(case: &Case) -> Explanation {
    let end = case.record.ended_at.map(|_| end::cause(case));
    Explanation {
        start: start::cause(case),
        failure: Failure::of_launch(case, end.as_ref()),
        launched_for: karpenter::launched_for(case),
        removed_for: end.as_ref().and_then(|end| karpenter::removed_for(case, end)),
        end,
    }
}

impl Explanation {
    /// Gives a launch that got no machine the type and place that it was refused, so that failures can be counted by them.
    pub fn complete(&self, record: &mut Record) {
        if let Some(failure) = self.failure.as_ref().filter(|_| record.billing.is_none()) {
            record.class.instance_type.clone_from(&failure.instance_type);
            record.class.zone.clone_from(&failure.zone);
            record.class.capacity_type = failure.capacity_type;
        }
    }

    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.start.evidence.iter().chain(self.end.iter().flat_map(|end| &end.evidence))
    }
}
