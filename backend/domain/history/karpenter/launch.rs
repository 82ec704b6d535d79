//! Explains the end of a claim that never became a Node: the cloud refused it, or it timed out.

use chrono::TimeDelta;

use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence};
use crate::domain::history::failure::FailureKind;
use crate::domain::history::node_evidence::{CLOCK_SKEW, NodeEvidence, cite_condition};
use crate::domain::records::object::Object;

const NO_CAPACITY: &str = "The cloud had no capacity or quota for it";

/// Karpenter deletes a claim that has no instance after this long.
const LAUNCH_TIME_OUT: TimeDelta = TimeDelta::minutes(5);
/// Karpenter deletes a claim that has no Node after this long.
const REGISTRATION_TIME_OUT: TimeDelta = TimeDelta::minutes(15);

/// How the reasons begin that a claim's `Launched` condition is known to give for an error.
const LAUNCH_ERRORS: &[&str] = &[
    "AMI",
    "AccountPendingVerification",
    "AllocationFailure",
    "CreateInstanceFailed",
    "FleetQuotaExceeded",
    "FreeTierIneligible",
    "InstanceProfileNameInvalid",
    "InstanceTypeResolutionFailed",
    "InsufficientFreeAddressesInSubnet",
    "InternalError",
    "InvalidAMIID",
    "LaunchFailed",
    "LaunchTemplateNotFound",
    "NodeClassReadinessUnknown",
    "Overconstrained",
    "RequestLimitExceeded",
    "SKUNotAvailable",
    "SecurityGroupSubnetVPCMismatch",
    "SpotQuotaExceeded",
    "SpotSLRCreationFailed",
    "SubnetResolutionFailed",
    "SubscriptionQuotaReached",
    "Unauthorized",
    "UserDataSizeLimitExceeded",
    "VCPULimitExceeded",
    "ZonalAllocationFailure",
];

/// Karpenter said that the cloud refused the launch.
pub fn no_capacity(facts: &NodeEvidence) -> Option<EndCause> {
    let refusals = facts.final_evidence(&["InsufficientCapacityError"]);
    let was_launched = facts.record.billing.is_some();
    if refusals.is_empty() || was_launched {
        return None;
    }

    // Karpenter reports a missing node class under the same reason.
    if refusals.iter().any(names_missing_class) {
        let summary = "Its node class was not found";
        return Some(Cause::observed(EndKind::LaunchFailed, summary, refusals));
    }
    Some(Cause::observed(EndKind::NoCapacity, NO_CAPACITY, refusals))
}

fn names_missing_class(refusal: &Evidence) -> bool {
    refusal.detail.contains("NodeClass") && refusal.detail.contains("not found")
}

/// Azure's provider reported a launch before the machine existed, and the launch then failed.
pub fn late_error(facts: &NodeEvidence) -> Option<EndCause> {
    let record = facts.record;
    if record.registered_at.is_some() {
        return None;
    }

    let error = facts.final_evidence(&["AsyncProvisioningError"]).pop()?;
    let was_refused = FailureKind::named_in(&error.detail).is_some() && record.instance.is_none();
    if was_refused {
        return Some(Cause::observed(EndKind::NoCapacity, NO_CAPACITY, [error]));
    }
    let summary = "The cloud failed to create its machine";
    Some(Cause::observed(EndKind::LaunchFailed, summary, [error]))
}

/// Karpenter gave up a claim that had not registered. A time-out leaves no event, so this goes by
/// the claim's conditions and its age.
pub fn given_up(facts: &NodeEvidence) -> Option<EndCause> {
    let record = facts.record;
    let claim = record.claim.as_ref()?;
    if record.registered_at.is_some() {
        return None;
    }
    let waited = record.removed_at()? - record.requested_at? + CLOCK_SKEW;

    let was_launched = record.billing.is_some();
    if was_launched {
        return registration_time_out(claim, waited);
    }
    // A claim that went unseen may have been launched after the last look at it.
    if !record.is_removal_timed() {
        return None;
    }
    if let Some(cause) = reported_error(facts, claim) {
        return Some(cause);
    }
    if waited < LAUNCH_TIME_OUT {
        return None;
    }

    let evidence = Evidence::new(
        record.requested_at,
        claim.kind(),
        "creationTimestamp",
        "No launch followed",
    );
    let summary = "No instance was launched within 5 minutes";
    Some(Cause::inferred(EndKind::LaunchFailed, summary, [evidence]))
}

fn registration_time_out(claim: &Object, waited: TimeDelta) -> Option<EndCause> {
    if waited < REGISTRATION_TIME_OUT {
        return None;
    }
    let mut evidence = Vec::new();
    evidence.extend(cite_condition(claim, "Launched"));
    evidence.extend(cite_condition(claim, "Registered"));

    let summary = "The instance ran, but its kubelet did not join within 15 minutes";
    Some(Cause::inferred(EndKind::NeverRegistered, summary, evidence))
}

/// The cause is only inferred from a reason that we do not know, since that may not be an error.
fn reported_error(facts: &NodeEvidence, claim: &Object) -> Option<EndCause> {
    let mut evidence = Vec::new();
    let mut is_known_error = false;

    if let Some(error) = claim.latest.launch_error()
        && let Some(reason) = &error.reason
    {
        evidence.extend(cite_condition(claim, "Launched"));
        is_known_error = LAUNCH_ERRORS.iter().any(|known| reason.starts_with(known));
    }
    for class_not_ready in facts.final_evidence(&["NodeClassNotReady"]) {
        evidence.push(class_not_ready);
        is_known_error = true;
    }
    if evidence.is_empty() {
        return None;
    }

    let summary = "No instance could be launched";
    if is_known_error {
        Some(Cause::observed(EndKind::LaunchFailed, summary, evidence))
    } else {
        Some(Cause::inferred(EndKind::LaunchFailed, summary, evidence))
    }
}
