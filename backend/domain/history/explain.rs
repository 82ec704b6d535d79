//! Explains one node: why it came, why it went, and what failed on the way.

use crate::domain::base::ids::ObjectId;
use crate::domain::history::cause::{EndCause, EndKind, Evidence, StartCause};
use crate::domain::history::failure::Failure;
use crate::domain::history::karpenter::disruption;
use crate::domain::history::node_evidence::NodeEvidence;
use crate::domain::history::{earlier, end, launch_failure, start, waiting};
use crate::domain::records::record::NodeRecord;

/// All that follows from a record and the evidence around it.
#[derive(Debug, PartialEq, Eq)]
pub struct Explanation {
    pub start: StartCause,
    /// The pods that `start` cites.
    pub cited_pods: Vec<ObjectId>,
    /// Set from when the node's deletion begins.
    pub end: Option<EndCause>,
    /// Set if the launch failed, even if a retry then worked.
    pub failure: Option<Failure>,
    /// Why the node that this one was launched to replace had to go.
    pub launched_for: Option<EndKind>,
    /// Why this node had to go, if another may have been launched to replace it.
    pub removed_for: Option<EndKind>,
}

/// Applies all rules to what was recorded of a node.
pub fn explain(facts: &NodeEvidence) -> Explanation {
    let start = earlier::choose_start(facts, start::cause(facts));
    let cited_pods = waiting::cited_pods(facts, &start);
    let launched_for = disruption::launched_for(facts).or_else(|| earlier::launched_for(facts));

    let end = if facts.record.removed_at().is_some() {
        Some(earlier::choose_end(facts, end::cause(facts)))
    } else {
        None
    };
    let failure = launch_failure::find(facts, end.as_ref());
    let removed_for = end
        .as_ref()
        .and_then(|end| disruption::removed_for(facts, end));

    Explanation {
        start,
        cited_pods,
        end,
        failure,
        launched_for,
        removed_for,
    }
}

impl Explanation {
    /// Gives a record what only its events can tell.
    pub fn complete(&self, record: &mut NodeRecord) {
        // On Azure a claim is `Launched`, with a provider id, before the cloud has answered.
        if let Some(end) = &self.end
            && end.kind == EndKind::NoCapacity
        {
            record.forget_launch();
        }

        // A launch that got no machine has the type and zone that it was refused, so that failures
        // can be counted by them.
        if let Some(failure) = &self.failure
            && record.billing.is_none()
        {
            let class = &mut record.class;
            class.instance_type.clone_from(&failure.instance_type);
            class.zone.clone_from(&failure.zone);
            class.capacity_type = failure.capacity_type;
        }
    }

    /// All the evidence that the two causes cite.
    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        let of_end = self.end.iter().flat_map(|end| &end.evidence);
        self.start.evidence.iter().chain(of_end)
    }
}
