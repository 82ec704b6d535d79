//! Explaining one node: why it came, why it went, and what failed on the way.

use crate::domain::base::ids::ObjectId;
use crate::domain::history::cause::{EndCause, EndKind, Evidence, StartCause};
use crate::domain::history::failure::Failure;
use crate::domain::history::node_evidence::NodeEvidence;
use crate::domain::history::{earlier, end, karpenter, start, waiting};
use crate::domain::records::record::NodeRecord;

/// All that follows from a record and the evidence around it.
#[derive(Debug, PartialEq, Eq)]
pub struct Explanation {
    pub start: StartCause,
    /// The pods that `start` cites.
    pub cited_pods: Vec<ObjectId>,
    /// Set from when its deletion begins.
    pub end: Option<EndCause>,
    pub failure: Option<Failure>,
    /// Why the node that this one was launched to replace had to go.
    pub launched_for: Option<EndKind>,
    /// Set if another node may have been launched to replace this one.
    pub removed_for: Option<EndKind>,
}

pub fn explain(case: &NodeEvidence) -> Explanation {
    let start = earlier::start(case, start::cause(case));
    let end = case
        .record
        .removed_at()
        .map(|_| earlier::end(case, end::cause(case)));
    Explanation {
        cited_pods: waiting::cited_pods(case, &start),
        failure: Failure::of_launch(case, end.as_ref()),
        launched_for: karpenter::launched_for(case).or_else(|| earlier::launched_for(case)),
        removed_for: end
            .as_ref()
            .and_then(|end| karpenter::removed_for(case, end)),
        start,
        end,
    }
}

impl Explanation {
    /// Gives a record what only its events can tell.
    pub fn complete(&self, record: &mut NodeRecord) {
        // On Azure a claim is `Launched`, with a provider id, before the cloud has answered.
        if self
            .end
            .as_ref()
            .is_some_and(|end| end.kind == EndKind::NoCapacity)
        {
            record.forget_launch();
        }
        // A launch that got no machine has the type and place that it was refused, so failures can be counted by them.
        if let Some(failure) = &self.failure
            && record.billing.is_none()
        {
            record
                .class
                .instance_type
                .clone_from(&failure.instance_type);
            record.class.zone.clone_from(&failure.zone);
            record.class.capacity_type = failure.capacity_type;
        }
    }

    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.start
            .evidence
            .iter()
            .chain(self.end.iter().flat_map(|end| &end.evidence))
    }
}
