//! Finds why a node came, by trying each rule in turn.

use crate::domain::history::cause::{Cause, Evidence, StartCause, StartKind};
use crate::domain::history::karpenter::disruption;
use crate::domain::history::node_evidence::NodeEvidence;
use crate::domain::history::{autoscaler, cloud_records, cloud_signals, waiting};

/// The first rule that returns a cause wins.
const RULES: &[fn(&NodeEvidence) -> Option<StartCause>] = &[
    disruption::replacement,
    waiting::nominated,
    cloud_signals::aks_surge,
    static_pool,
    autoscaler::scale_up,
    cloud_records::group_launch,
    pre_existing,
    waiting::took_waiting_pods,
    waiting::follows_nomination,
];

/// Why a node came. The cause is `unknown` if no rule applies.
pub fn cause(facts: &NodeEvidence) -> StartCause {
    let found = RULES.iter().find_map(|rule| rule(facts));
    found.unwrap_or_else(StartCause::unknown)
}

/// The node's pool keeps a fixed number of nodes.
fn static_pool(facts: &NodeEvidence) -> Option<StartCause> {
    let is_static = facts.context.pool?.replicas.is_some();
    // A claim that is sized for pods came from an earlier pool of this name.
    let claim = facts.record.snapshot.claim.as_ref();
    let is_sized_for_pods = claim.is_some_and(|claim| claim.requested_pods.is_some());
    if !is_static || is_sized_for_pods {
        return None;
    }

    let detail = "The pool has a fixed number of nodes";
    let evidence = Evidence::new(None, "NodePool", "spec.replicas", detail);
    let summary = "Its pool keeps a fixed number of nodes";
    Some(Cause::inferred(StartKind::Static, summary, [evidence]))
}

/// The node is older than nodeledger's first contact with its cluster.
fn pre_existing(facts: &NodeEvidence) -> Option<StartCause> {
    let first_contact = facts.context.first_contact?;
    let object = facts
        .record
        .objects()
        .find(|object| object.found_by_list && object.latest.created_at <= first_contact)?;

    let evidence = Evidence::new(
        Some(object.latest.created_at),
        object.kind(),
        "creationTimestamp",
        "Before first contact with the cluster",
    );
    let summary = "It was there before nodeledger began to watch";
    Some(Cause::observed(StartKind::PreExisting, summary, [evidence]))
}
