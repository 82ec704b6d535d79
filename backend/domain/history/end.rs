//! Why a node went. The first rule that matches wins: what someone said comes before what merely fits.

use chrono::TimeDelta;

use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence};
use crate::domain::history::node_evidence::NodeEvidence;
use crate::domain::history::{autoscaler, cloud_records, cloud_signals, karpenter, repair};

const RULES: &[fn(&NodeEvidence) -> Option<EndCause>] = &[
    karpenter::disruption,
    karpenter::interruption,
    karpenter::no_capacity,
    karpenter::late_launch_error,
    cloud_signals::aws_notice,
    cloud_records::spot_termination,
    autoscaler::scale_down,
    cloud_signals::aks_notice,
    karpenter::expiry,
    karpenter::failed_launch,
    repair::cause,
    cloud_records::never_joined,
    cloud_records::group_termination,
    pool_change,
    cloud_signals::aws_group_termination,
    cloud_signals::gke_preemption,
];

/// How many of a node's last events an unknown cause keeps, for a person to judge.
const LAST_WORDS: usize = 10;
/// The longest that a node's removal may follow a change of its pool.
const POOL_REACH: TimeDelta = TimeDelta::minutes(5);
/// Most changes of a pool carry no time, and the watch may show them this much later than they were made.
const SEEN_LATE: TimeDelta = TimeDelta::seconds(5);

pub fn cause(case: &NodeEvidence) -> EndCause {
    let mut cause = RULES
        .iter()
        .find_map(|rule| rule(case))
        .unwrap_or_else(|| unknown(case));
    if let Some(deletion) = case.deletion().filter(|_| !cause.evidence.is_empty()) {
        let place = cause
            .evidence
            .partition_point(|evidence| evidence.at <= deletion.at);
        cause.evidence.insert(place, deletion);
    }
    if let Some(pods) = not_evicted(case) {
        cause.summary += &format!("; the drain waits on {pods}");
    }
    cause
}

fn not_evicted(case: &NodeEvidence) -> Option<String> {
    match case.context.pods?.not_evicted.as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        [first, others @ ..] => Some(format!("{first} and {}", count(others.len(), "other pod"))),
    }
}

fn pool_change(case: &NodeEvidence) -> Option<EndCause> {
    let record = case.record;
    let pool = case.context.pool?;
    let removed_at = record.removed_at()?;
    let could_be_the_cause = |at: &&Time| {
        let existed_then = record.requested_at.unwrap_or(record.started_at) <= **at
            && record.ended_at.is_none_or(|ended_at| ended_at >= **at);
        existed_then && (-SEEN_LATE..POOL_REACH).contains(&(removed_at - **at))
    };
    let cause = |kind, summary: &str, field, at| {
        Cause::inferred(
            kind,
            summary,
            [Evidence::new(Some(at), "NodePool", field, summary)],
        )
    };
    if let Some(at) = pool.deleted_at.iter().find(could_be_the_cause) {
        return Some(cause(
            EndKind::PoolDeleted,
            "Its pool was deleted",
            "deletionTimestamp",
            *at,
        ));
    }
    let at = pool.shrunk_at.iter().find(could_be_the_cause)?;
    Some(cause(
        EndKind::ScaledDown,
        "Its pool's number of replicas was lowered",
        "spec.replicas",
        *at,
    ))
}

fn unknown(case: &NodeEvidence) -> EndCause {
    let summary = if !case.last(&["DeletingNode"]).is_empty() {
        "Cause not recorded; its instance went first, and the cloud controller removed the Node"
    } else if case.record.registered_at.is_none() && case.record.is_removal_timed() {
        "Cause not recorded; it was deleted before it joined"
    } else {
        "Cause not recorded"
    };
    EndCause::unknown(
        summary,
        case.last_events()
            .rev()
            .take(LAST_WORDS)
            .map(Evidence::from),
    )
}
