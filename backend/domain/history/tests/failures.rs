//! Tests of launches that failed, and of what is said to have been lacking.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::time::at;
use crate::domain::history::cause::EndKind;
use crate::domain::history::event::Event;
use crate::domain::history::failure::{Failure, FailureKind};
use crate::domain::history::tests::scenario::{
    CLUSTER, end_of, explanation_of, explanation_of_objects, seen,
};
use crate::domain::kubernetes::snapshot::Snapshot;

#[test]
fn azures_late_errors_are_told_apart_by_their_words() {
    let claim = [Snapshot::request("claim").launched("vm", "10:00:01")];
    for (error, end_kind, failure_kind) in [
        (
            "unable to allocate resources with selected VM size (Standard_D2s_v5)",
            EndKind::NoCapacity,
            FailureKind::NoCapacity,
        ),
        (
            "the requested SKU is unavailable for instance type Standard_D2s_v5",
            EndKind::NoCapacity,
            FailureKind::NoCapacity,
        ),
        (
            "subscription level spot vCPU quota for Standard_D2s_v5 has been reached",
            EndKind::NoCapacity,
            FailureKind::Quota,
        ),
        (
            "VMExtensionProvisioningError",
            EndKind::LaunchFailed,
            FailureKind::Other,
        ),
    ] {
        let event =
            format!("NodeClaim/claim karpenter AsyncProvisioningError Failed to register: {error}");
        let explanation = explanation_of(&claim, &[&event], "10:01:12");
        assert_eq!(explanation.end.unwrap().kind, end_kind, "{error}");
        assert_eq!(explanation.failure.unwrap().kind, failure_kind, "{error}");
    }
}

/// The failure of a claim that the cloud refused with this message.
fn refusal_of(claim: Snapshot, message: &str) -> Failure {
    let event = format!("NodeClaim/claim karpenter InsufficientCapacityError {message}");
    explanation_of(&[claim], &[&event], "10:01")
        .failure
        .unwrap()
}

#[test]
fn a_shortage_marks_only_what_it_singles_out() {
    let shortage = "NodeClaim claim event: InsufficientInstanceCapacity: \
        We currently do not have sufficient g6e.2xlarge capacity \
        in the Availability Zone you requested (eu-central-1a).";
    let any_capacity = Snapshot::request("claim");
    let mut only_spot = any_capacity.clone();
    let required = &mut only_spot.claim.as_mut().unwrap().required;
    required.insert("karpenter.sh/capacity-type".to_owned(), "spot".to_owned());

    let failure = refusal_of(only_spot, shortage);
    assert_eq!(failure.kind, FailureKind::NoCapacity);
    assert_eq!(failure.instance_type.as_deref(), Some("g6e.2xlarge"));
    assert_eq!(failure.zone.as_deref(), Some("eu-central-1a"));
    assert_eq!(failure.capacity_type, Some(CapacityType::Spot));

    assert_eq!(refusal_of(any_capacity, shortage).capacity_type, None);
}

#[test]
fn a_quota_is_told_from_a_shortage() {
    let of_claim = refusal_of(Snapshot::request("claim"), "event: VcpuLimitExceeded: no");
    assert_eq!(of_claim.kind, FailureKind::Quota);

    let event = "ConfigMap/s cluster-autoscaler FailedToScaleUpGroup \
        Scale-up failed for group web: QUOTA_EXCEEDED";
    let of_group = Failure::of_event(&Event::example("10:00", event)).unwrap();
    assert_eq!(of_group.kind, FailureKind::Quota);
    assert_eq!(of_group.pool.as_deref(), Some("web"));
}

fn claim_with_error(reason: &str) -> Snapshot {
    Snapshot::request("claim").condition("Launched", false, reason, "10:00:02")
}

#[test]
fn a_launch_error_is_a_failure_even_if_a_retry_works() {
    let refused = claim_with_error("VCPULimitExceeded");
    let launched = refused.clone().launched("i-1", "10:01");
    let mut retried = seen(&refused, "10:00:02");
    retried.absorb(CLUSTER, launched.seen("10:01").header(), &launched);

    let explanation = explanation_of_objects(&[retried], &[], "10:02", None);
    let failure = explanation.failure.unwrap();
    assert_eq!(failure.kind, FailureKind::Quota);
    assert_eq!(failure.message, "VCPULimitExceeded");
    assert_eq!(failure.instance_type, None);
}

#[test]
fn a_launch_error_is_a_cause_only_if_the_end_was_seen() {
    let known_error = claim_with_error("VCPULimitExceeded");
    let mut unseen = seen(&known_error, "10:00:02");
    unseen.miss(Some(at("10:06")), at("14:00"));

    let explanation = explanation_of_objects(&[unseen], &[], "14:00", None);
    let end = explanation.end.unwrap();
    assert_eq!(end.kind, EndKind::Unknown);
    assert_eq!(end.summary, "Cause not recorded");

    let novel_error = claim_with_error("Novel");
    assert_eq!(
        end_of(&[known_error], &[], "10:01"),
        "launch-failed observed"
    );
    assert_eq!(
        end_of(&[novel_error], &[], "10:01"),
        "launch-failed inferred"
    );
}

#[test]
fn a_missing_node_class_is_no_shortage() {
    let event = "NodeClaim/claim karpenter InsufficientCapacityError \
        resolving EC2NodeClass \"x\" not found";
    let explanation = explanation_of(&[Snapshot::request("claim")], &[event], "10:01");
    assert_eq!(explanation.end.unwrap().kind, EndKind::LaunchFailed);
    assert_eq!(explanation.failure.unwrap().kind, FailureKind::Other);
}
