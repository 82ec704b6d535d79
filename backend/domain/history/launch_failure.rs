//! Finds the [`Failure`] of one launch: what went wrong, and which capacity could not be had.
//!
//! A launch that met an error is a failure even if a retry then worked.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::certainty::Certainty;
use crate::domain::history::cause::{EndCause, EndKind};
use crate::domain::history::failure::{Failure, FailureKind};
use crate::domain::history::node_evidence::NodeEvidence;
use crate::domain::records::record::NodeRecord;

/// The failure of a node's launch, if it had one. `end` is why the node went, if it has.
pub fn find(facts: &NodeEvidence, end: Option<&EndCause>) -> Option<Failure> {
    let record = facts.record;
    let mut failure = as_reported(record, end)?;
    failure.pool.clone_from(&record.class.pool);

    // What a retry got says nothing about what was refused.
    let failed_for_good = end.is_some_and(is_failed_launch);
    let was_retried = record.billing.is_some() && !failed_for_good;
    if !was_retried {
        let class = &record.class;
        failure.instance_type = failure.instance_type.or(class.instance_type.clone());
        failure.zone = failure.zone.or(class.zone.clone());
        failure.capacity_type = failure.capacity_type.or(class.capacity_type);
    }

    let instance_type = required_value(record, "node.kubernetes.io/instance-type");
    let zone = required_value(record, "topology.kubernetes.io/zone");
    let capacity_type = required_value(record, "karpenter.sh/capacity-type");
    failure.instance_type = failure.instance_type.or(instance_type.map(str::to_owned));
    failure.zone = failure.zone.or(zone.map(str::to_owned));
    failure.capacity_type = failure
        .capacity_type
        .or(capacity_type.and_then(CapacityType::from_label));
    Some(failure)
}

fn is_failed_launch(end: &EndCause) -> bool {
    matches!(
        end.kind,
        EndKind::NoCapacity | EndKind::LaunchFailed | EndKind::NeverRegistered
    )
}

/// The failure with only what its message says.
fn as_reported(record: &NodeRecord, end: Option<&EndCause>) -> Option<Failure> {
    let at = record.began_at();

    // A refusal or a time-out says more than an error that came before it.
    if let Some(end) = end {
        if end.kind == EndKind::NoCapacity {
            let message = first_event_message(end)?;
            return Some(Failure::from_message(at, FailureKind::NoCapacity, message));
        }
        if end.kind == EndKind::NeverRegistered {
            return Some(Failure::from_message(
                at,
                FailureKind::TimeOut,
                end.summary.clone(),
            ));
        }
    }
    if let Some(error) = last_launch_error(record) {
        return Some(Failure::from_message(at, FailureKind::Other, error));
    }

    let end = end?;
    if end.kind != EndKind::LaunchFailed {
        return None;
    }
    if end.certainty == Certainty::Observed {
        let message = first_event_message(end)?;
        Some(Failure::from_message(at, FailureKind::Other, message))
    } else {
        Some(Failure::from_message(
            at,
            FailureKind::TimeOut,
            end.summary.clone(),
        ))
    }
}

fn first_event_message(end: &EndCause) -> Option<String> {
    let event = end.evidence.iter().find(|cited| cited.event_id.is_some())?;
    Some(event.detail.clone())
}

/// The last error that the claim's `Launched` condition reported, even if it was withdrawn.
fn last_launch_error(record: &NodeRecord) -> Option<String> {
    let claim = record.claim.as_ref()?;
    let error = match claim.latest.launch_error() {
        Some(present) => present,
        None => &claim.withdrawn.get("Launched")?.condition,
    };

    let mut parts = Vec::new();
    parts.extend(error.reason.as_deref());
    parts.extend(error.message.as_deref());
    Some(parts.join(": "))
}

/// The value of a label, if the claim's requirements allow only one.
fn required_value<'a>(record: &'a NodeRecord, key: &str) -> Option<&'a str> {
    let claim = record.claim.as_ref()?.latest.claim.as_ref()?;
    claim.required.get(key).map(String::as_str)
}
