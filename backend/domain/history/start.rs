//! Why a node came. The first rule that matches wins.

use crate::domain::history::cause::{Cause, Evidence, StartCause, StartKind};
use crate::domain::history::node_evidence::NodeEvidence;
use crate::domain::history::{autoscaler, cloud_records, cloud_signals, karpenter, waiting};

const RULES: &[fn(&NodeEvidence) -> Option<StartCause>] = &[
    karpenter::replacement,
    waiting::nominated,
    cloud_signals::aks_surge,
    static_pool,
    autoscaler::scale_up,
    cloud_records::group_launch,
    pre_existing,
    waiting::took_waiting_pods,
    waiting::follows_nomination,
];

pub fn cause(case: &NodeEvidence) -> StartCause {
    RULES
        .iter()
        .find_map(|rule| rule(case))
        .unwrap_or_else(StartCause::unknown)
}

fn static_pool(case: &NodeEvidence) -> Option<StartCause> {
    case.context.pool?.replicas?;
    // A claim that is sized for pods came from an earlier pool of this name.
    if case
        .record
        .snapshot
        .claim
        .as_ref()
        .is_some_and(|claim| claim.requested_pods.is_some())
    {
        return None;
    }
    let evidence = Evidence::new(
        None,
        "NodePool",
        "spec.replicas",
        "The pool has a fixed number of nodes",
    );
    Some(Cause::inferred(
        StartKind::Static,
        "Its pool keeps a fixed number of nodes",
        [evidence],
    ))
}

fn pre_existing(case: &NodeEvidence) -> Option<StartCause> {
    let first_contact = case.context.first_contact?;
    let object = case
        .record
        .objects()
        .find(|object| object.found_by_list && object.latest.created_at <= first_contact)?;
    let evidence = Evidence::new(
        Some(object.latest.created_at),
        object.kind(),
        "creationTimestamp",
        "Before first contact with the cluster",
    );
    Some(Cause::observed(
        StartKind::PreExisting,
        "It was there before nodeledger began to watch",
        [evidence],
    ))
}
