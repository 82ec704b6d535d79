//! Why a node went. The first rule that matches wins: what someone said comes before what merely fits.

use chrono::TimeDelta;

use super::{Case, Cause, EndCause, EndKind, Evidence, autoscaler, cloud_records, cloud_signals, karpenter};
use crate::domain::time::Time;

const RULES: &[fn(&Case) -> Option<EndCause>] = &[
    karpenter::disruption,
    karpenter::interruption,
    karpenter::no_capacity,
    cloud_signals::aws_notice,
    cloud_records::spot_termination,
    autoscaler::scale_down,
    cloud_signals::aks_notice,
    karpenter::expiry,
    karpenter::failed_launch,
    karpenter::repair,
    cloud_records::never_joined,
    cloud_records::group_termination,
    pool_change,
    cloud_signals::aws_group_termination,
    cloud_signals::gke_preemption,
];

/// How many of a node's last events an unknown cause keeps, for a person to judge.
const LAST_WORDS: usize = 10;

pub fn cause(case: &Case) -> EndCause {
    let mut cause = RULES.iter().find_map(|rule| rule(case)).unwrap_or_else(|| unknown(case));
    if let Some(deletion) = case.deletion().filter(|_| !cause.evidence.is_empty()) {
        let place = cause.evidence.partition_point(|evidence| evidence.at <= deletion.at);
        cause.evidence.insert(place, deletion);
    }
    cause
}

fn pool_change(case: &Case) -> Option<EndCause> {
    let (pool, removed_at) = (case.context.pool?, case.record.removed_at()?);
    let near = |times: &[Time]| {
        times.iter().copied().find(|at| (TimeDelta::minutes(-1)..TimeDelta::minutes(5)).contains(&(removed_at - at)))
    };
    let (kind, summary, field, at) = match (near(&pool.deleted_at), near(&pool.shrunk_at)) {
        (Some(at), _) => (EndKind::PoolDeleted, "Its pool was deleted", "deletionTimestamp", at),
        (None, at) => (EndKind::ScaledDown, "Its pool's number of replicas was lowered", "spec.replicas", at?),
    };
    Some(Cause::inferred(kind, summary, [Evidence::new(Some(at), "NodePool", field, summary)]))
}

fn unknown(case: &Case) -> EndCause {
    let summary = if !case.last(&["DeletingNode"]).is_empty() {
        "Cause not recorded; its instance went first, and the cloud controller removed the Node"
    } else if case.record.registered_at.is_none() && case.record.is_removal_timed() {
        "Cause not recorded; it was deleted before it joined"
    } else {
        "Cause not recorded"
    };
    EndCause::unknown(summary, case.last_events().rev().take(LAST_WORDS).map(Evidence::from))
}
