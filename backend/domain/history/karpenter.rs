//! What Karpenter's conditions and events say, from v0.27 on.

use chrono::TimeDelta;

use crate::domain::base::certainty::Certainty;
use crate::domain::base::cloud::Cloud;
use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence, StartCause, StartKind};
use crate::domain::history::event::Event;
use crate::domain::history::failure::FailureKind;
use crate::domain::history::node_evidence::{NodeEvidence, SKEW, condition};

const LAUNCHING: &[&str] = &[
    "DisruptionLaunching",
    "DeprovisioningLaunching",
    "DeprovisioningLaunchingNode",
];
const TERMINATING: &[&str] = &[
    "DisruptionTerminating",
    "DeprovisioningTerminating",
    "DeprovisioningTerminatingNode",
];
const INTERRUPTED: &[&str] = &["TerminatingOnInterruption", "NodeTerminatingOnInterruption"];
const NO_CAPACITY: &str = "The cloud had no capacity or quota for it";
const LAUNCH_TIME_OUT: TimeDelta = TimeDelta::minutes(5);
const REGISTRATION_TIME_OUT: TimeDelta = TimeDelta::minutes(15);
/// The starts of the reasons that a claim's `Launched` condition is known to give for an error.
const LAUNCH_ERRORS: &str = "LaunchFailed Unauthorized AMI InvalidAMIID InstanceProfileNameInvalid \
    LaunchTemplateNotFound SecurityGroupSubnetVPCMismatch UserDataSizeLimitExceeded RequestLimitExceeded InternalError \
    FleetQuotaExceeded SpotQuotaExceeded VCPULimitExceeded InsufficientFreeAddressesInSubnet SpotSLRCreationFailed \
    AccountPendingVerification FreeTierIneligible InstanceTypeResolutionFailed SubnetResolutionFailed \
    NodeClassReadinessUnknown CreateInstanceFailed SubscriptionQuotaReached AllocationFailure ZonalAllocationFailure \
    Overconstrained SKUNotAvailable";

/// The kind that Karpenter's word for a disruption means, in any release.
fn kind_of(why: &str) -> Option<EndKind> {
    match why.split('/').next()? {
        "Empty" | "Emptiness" => Some(EndKind::Empty),
        "Underutilized" | "Consolidation" => Some(EndKind::Underutilized),
        "Drifted" | "Drift" => Some(EndKind::Drifted),
        "Expiration" => Some(EndKind::Expired),
        _ => None,
    }
}

/// The `{why}` of a message such as `Disrupting Node: Drifted/Replace`.
fn why(event: &Event) -> Option<&str> {
    let (opening, why) = event.message.split_once(": ")?;
    let (verb, noun) = opening.split_once(' ')?;
    (["Disrupting", "Deprovisioning", "Launching"].contains(&verb)
        && ["Node", "NodeClaim", "Machine"].contains(&noun))
    .then_some(why.trim())
}

pub fn launched_for(case: &NodeEvidence) -> Option<EndKind> {
    case.all(LAUNCHING)
        .iter()
        .find_map(|recorded| kind_of(why(&recorded.event)?))
}

pub fn removed_for(case: &NodeEvidence, end: &EndCause) -> Option<EndKind> {
    let only_deleted = case
        .all(TERMINATING)
        .iter()
        .any(|recorded| why(&recorded.event).is_some_and(|why| why.ends_with("/Delete")));
    let replaceable =
        [EndKind::Drifted, EndKind::Underutilized, EndKind::Expired].contains(&end.kind);
    (replaceable && !only_deleted && end.certainty == Certainty::Observed).then_some(end.kind)
}

pub fn replacement(case: &NodeEvidence) -> Option<StartCause> {
    let mut events = case.all(LAUNCHING);
    events.retain(|recorded| {
        why(&recorded.event).is_some() || recorded.event.message.starts_with("Launching node for")
    });
    let summary = match launched_for(case) {
        Some(kind) => format!("Karpenter launched it to replace capacity that was {kind}"),
        None => "Karpenter launched it to replace other capacity".to_owned(),
    };
    (!events.is_empty()).then(|| {
        Cause::observed(
            StartKind::Replacement,
            summary,
            events.into_iter().map(Evidence::from),
        )
    })
}

pub fn disruption(case: &NodeEvidence) -> Option<EndCause> {
    // Karpenter says this only of a claim that it was not deleting yet, whatever it had meant to do.
    if !case.last(INTERRUPTED).is_empty() {
        return None;
    }
    let (reason, stated) = case.claim_condition("DisruptionReason").unzip();
    let abandoned_at = case
        .record
        .claim
        .as_ref()
        .and_then(|claim| Some(claim.withdrawn.get("DisruptionReason")?.at));
    let said: Vec<_> = case
        .last_events()
        .filter(|recorded| {
            recorded.event.is(TERMINATING)
                && abandoned_at.is_none_or(|at| recorded.event.last_at >= at)
        })
        .collect();
    let kind = reason.flatten().and_then(kind_of);
    let kind = kind.or_else(|| {
        said.iter()
            .rev()
            .find_map(|recorded| kind_of(why(&recorded.event)?))
    });
    let mut evidence: Vec<_> = stated
        .into_iter()
        .chain(said.into_iter().map(Evidence::from))
        .collect();
    evidence.first()?;
    let summary = match kind {
        Some(EndKind::Empty) => "Karpenter removed it because it was empty".to_owned(),
        Some(EndKind::Underutilized) => {
            "Karpenter consolidated its pods onto other nodes".to_owned()
        }
        Some(EndKind::Expired) => "Karpenter removed it because it had expired".to_owned(),
        Some(_) => {
            let (reason, drifted) = case.claim_condition("Drifted").unzip();
            evidence.extend(drifted);
            format!("Karpenter removed it because {}", drift(reason.flatten()))
        }
        None => return Some(unexplained(case, evidence)),
    };
    Some(Cause::observed(kind?, summary, evidence))
}

/// v0.27 names no cause, and a later release may name one that we do not know.
fn unexplained(case: &NodeEvidence, mut evidence: Vec<Evidence>) -> EndCause {
    const ANNOTATION: &str = "karpenter.sh/voluntary-disruption";
    if case.record.snapshot.annotation(ANNOTATION) != Some("drifted") {
        return EndCause::unknown(
            "Karpenter removed it, for a reason that it did not give or that nodeledger does not know",
            evidence,
        );
    }
    evidence.push(Evidence::new(None, "Node", ANNOTATION, "drifted"));
    Cause::inferred(
        EndKind::Drifted,
        "Karpenter removed it while it was marked as drifted",
        evidence,
    )
}

fn drift(reason: Option<&str>) -> String {
    let known = match reason.unwrap_or("Drifted") {
        "NodePoolDrifted" | "ProvisionerDrifted" => "its pool's template changed",
        "RequirementsDrifted" => "it no longer met its pool's requirements",
        "NodeClassDrift" | "NodeTemplateDrift" => "its node class changed",
        "AMIDrift" | "ImageDrift" => "another image was selected",
        "K8sVersionDrift" => "the cluster's Kubernetes version changed",
        "KubeletIdentityDrift" => "the cluster's kubelet identity changed",
        "ClusterConfigDrift" => "the cluster's configuration changed",
        "SubnetDrift" => "its subnet was no longer selected",
        "SecurityGroupDrift" => "other security groups were selected",
        "Drifted" => "it had drifted",
        other => return format!("it had drifted ({other})"),
    };
    known.to_owned()
}

pub fn interruption(case: &NodeEvidence) -> Option<EndCause> {
    let acted = case.last(INTERRUPTED);
    // Other clouds' providers send these events too.
    let cloud = if case.record.class.cloud == Some(Cloud::Aws) {
        "AWS"
    } else {
        "The cloud"
    };
    let warnings: [(&[&str], _, _); 2] = [
        (
            &["SpotInterrupted", "InstanceSpotInterrupted"],
            EndKind::SpotInterrupted,
            format!("{cloud} reclaimed the spot instance"),
        ),
        (
            &["InstanceUnhealthy"],
            EndKind::Maintenance,
            format!("{cloud} scheduled maintenance for the instance, or its status check failed"),
        ),
    ];
    for (reasons, kind, summary) in warnings {
        let warned = if acted.is_empty() {
            case.warnings(reasons)
        } else {
            case.last(reasons)
        };
        if !warned.is_empty() {
            let make = if acted.is_empty() {
                Cause::inferred
            } else {
                Cause::observed
            };
            return Some(make(kind, summary, [warned, acted].concat()));
        }
    }
    // These also follow Karpenter's own terminations, so alone they say nothing.
    let notices = case.last(&[
        "InstanceStopping",
        "InstanceTerminating",
        "CapacityReservationInstanceInterrupted",
    ]);
    (!acted.is_empty()).then(|| {
        EndCause::unknown(
            "Its instance was stopped, terminated or reclaimed outside Karpenter",
            [notices, acted].concat(),
        )
    })
}

pub fn no_capacity(case: &NodeEvidence) -> Option<EndCause> {
    let refusals = case.last(&["InsufficientCapacityError"]);
    // Karpenter reports a missing node class under the same reason.
    let lacks_class = |refusal: &Evidence| {
        refusal.detail.contains("NodeClass") && refusal.detail.contains("not found")
    };
    let (kind, summary) = match refusals.iter().any(lacks_class) {
        true => (EndKind::LaunchFailed, "Its node class was not found"),
        false => (EndKind::NoCapacity, NO_CAPACITY),
    };
    (!refusals.is_empty() && case.record.billing.is_none())
        .then(|| Cause::observed(kind, summary, refusals))
}

/// Azure's provider reports a launch before the machine exists. If that then fails, it deletes the claim.
pub fn late_launch_error(case: &NodeEvidence) -> Option<EndCause> {
    let record = case.record;
    if record.registered_at.is_some() {
        return None;
    }
    let error = case.last(&["AsyncProvisioningError"]).pop()?;
    let was_refused = FailureKind::named_in(&error.detail).is_some() && record.instance.is_none();
    if was_refused {
        Some(Cause::observed(EndKind::NoCapacity, NO_CAPACITY, [error]))
    } else {
        Some(Cause::observed(
            EndKind::LaunchFailed,
            "The cloud failed to create its machine",
            [error],
        ))
    }
}

/// From v1 on, expiry leaves no event and no condition.
pub fn expiry(case: &NodeEvidence) -> Option<EndCause> {
    let claim = case.record.claim.as_ref()?;
    let limit = claim.latest.claim.as_ref()?.expire_after.as_deref()?;
    let due = claim
        .latest
        .created_at
        .checked_add_signed(crate::domain::base::time::parse_go_duration(limit)?)?;
    let late = case
        .record
        .removed_at()
        .filter(|_| case.record.is_removal_timed())?
        - due;
    let evidence = Evidence::new(Some(due), claim.kind(), "spec.expireAfter", limit);
    (TimeDelta::seconds(-2)..TimeDelta::minutes(5))
        .contains(&late)
        .then(|| {
            Cause::inferred(
                EndKind::Expired,
                format!("Its age matched its expireAfter of {limit}"),
                [evidence],
            )
        })
}

/// Time-outs leave no event either.
pub fn failed_launch(case: &NodeEvidence) -> Option<EndCause> {
    let record = case.record;
    let claim = record
        .claim
        .as_ref()
        .filter(|_| record.registered_at.is_none())?;
    let waited = record.removed_at()? - record.requested_at? + SKEW;
    if record.billing.is_some() {
        let evidence = ["Launched", "Registered"]
            .into_iter()
            .filter_map(|name| condition(claim, name));
        let summary = "The instance ran, but its kubelet did not join within 15 minutes";
        return (waited >= REGISTRATION_TIME_OUT)
            .then(|| Cause::inferred(EndKind::NeverRegistered, summary, evidence));
    }
    // A claim that went unseen may have been launched after the last look at it.
    if !record.is_removal_timed() {
        return None;
    }
    let reason = claim
        .latest
        .launch_error()
        .and_then(|error| error.reason.as_deref());
    let unready = case.last(&["NodeClassNotReady"]);
    let is_known = reason.is_some_and(|reason| {
        LAUNCH_ERRORS
            .split(' ')
            .any(|known| reason.starts_with(known))
    });
    let make = if is_known || !unready.is_empty() {
        Cause::observed
    } else {
        Cause::inferred
    };
    let errors: Vec<_> = reason
        .and(condition(claim, "Launched"))
        .into_iter()
        .chain(unready)
        .collect();
    if !errors.is_empty() {
        return Some(make(
            EndKind::LaunchFailed,
            "No instance could be launched",
            errors,
        ));
    }
    let evidence = Evidence::new(
        record.requested_at,
        claim.kind(),
        "creationTimestamp",
        "No launch followed",
    );
    (waited >= LAUNCH_TIME_OUT).then(|| {
        Cause::inferred(
            EndKind::LaunchFailed,
            "No instance was launched within 5 minutes",
            [evidence],
        )
    })
}
