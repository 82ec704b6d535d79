//! Finds why a node went, by trying each rule in turn.

use chrono::TimeDelta;

use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence};
use crate::domain::history::karpenter::{disruption, interruption, launch, repair};
use crate::domain::history::node_evidence::NodeEvidence;
use crate::domain::history::{autoscaler, cloud_records, cloud_signals};
use crate::domain::records::record::NodeRecord;

/// The first rule that returns a cause wins, so what a component said comes before what merely
/// fits.
const RULES: &[fn(&NodeEvidence) -> Option<EndCause>] = &[
    disruption::removal,
    interruption::cause,
    launch::no_capacity,
    launch::late_error,
    cloud_signals::aws_notice,
    cloud_records::spot_termination,
    autoscaler::scale_down,
    cloud_signals::aks_notice,
    disruption::expiry,
    launch::given_up,
    repair::cause,
    cloud_records::never_joined,
    cloud_records::group_termination,
    pool_change,
    cloud_signals::aws_group_termination,
    cloud_signals::gke_preemption,
];

/// How many of a node's final events an unknown cause cites, for a person to judge.
const MAX_CITED_EVENTS: usize = 10;
/// The longest that a node's removal may follow a change of its pool.
const POOL_CHANGE_REACH: TimeDelta = TimeDelta::minutes(5);
/// Most changes of a pool carry no time, and the watch may show them this much later than they
/// were made.
const WATCH_DELAY: TimeDelta = TimeDelta::seconds(5);

/// Why a node went, or is going. The cause is `unknown` if no rule applies.
pub fn cause(facts: &NodeEvidence) -> EndCause {
    let found = RULES.iter().find_map(|rule| rule(facts));
    let mut cause = found.unwrap_or_else(|| unknown(facts));

    // The deletion explains nothing by itself, but shows what came before it and what after.
    if !cause.evidence.is_empty()
        && let Some(deletion) = facts.deletion()
    {
        let index = cause
            .evidence
            .partition_point(|cited| cited.at <= deletion.at);
        cause.evidence.insert(index, deletion);
    }
    if let Some(pods) = describe_pods_not_evicted(facts) {
        cause.summary += &format!("; the drain waits on {pods}");
    }
    cause
}

fn describe_pods_not_evicted(facts: &NodeEvidence) -> Option<String> {
    match facts.context.pods?.not_evicted.as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        [first, others @ ..] => Some(format!("{first} and {}", count(others.len(), "other pod"))),
    }
}

/// The node's pool was deleted or shrunk just before its removal began.
fn pool_change(facts: &NodeEvidence) -> Option<EndCause> {
    let pool = facts.context.pool?;

    if let Some(at) = change_before_removal(facts.record, &pool.deleted_at) {
        let summary = "Its pool was deleted";
        let evidence = Evidence::new(Some(at), "NodePool", "deletionTimestamp", summary);
        return Some(Cause::inferred(EndKind::PoolDeleted, summary, [evidence]));
    }

    let at = change_before_removal(facts.record, &pool.shrunk_at)?;
    let summary = "Its pool's number of replicas was lowered";
    let evidence = Evidence::new(Some(at), "NodePool", "spec.replicas", summary);
    Some(Cause::inferred(EndKind::ScaledDown, summary, [evidence]))
}

/// The first of these changes of a pool that could have caused the node's removal.
fn change_before_removal(record: &NodeRecord, changes: &[Time]) -> Option<Time> {
    let removed_at = record.removed_at()?;
    for &changed_at in changes {
        let had_begun = record.began_at() <= changed_at;
        let had_ended = record
            .ended_at
            .is_some_and(|ended_at| ended_at < changed_at);
        let delay = removed_at - changed_at;
        if had_begun && !had_ended && (-WATCH_DELAY..POOL_CHANGE_REACH).contains(&delay) {
            return Some(changed_at);
        }
    }
    None
}

fn unknown(facts: &NodeEvidence) -> EndCause {
    let record = facts.record;
    let summary = if !facts.final_evidence(&["DeletingNode"]).is_empty() {
        "Cause not recorded; its instance went first, and the cloud controller removed the Node"
    } else if record.registered_at.is_none() && record.is_removal_timed() {
        "Cause not recorded; it was deleted before it joined"
    } else {
        "Cause not recorded"
    };

    let last_events = facts.final_events().rev().take(MAX_CITED_EVENTS);
    EndCause::unknown(summary, last_events.map(Evidence::from))
}
