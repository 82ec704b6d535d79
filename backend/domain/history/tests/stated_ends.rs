//! Tests of the ends that a provisioner or a cloud announces in an event or a taint.

use std::slice;

use proptest::proptest;

use crate::domain::base::time::at;
use crate::domain::history::autoscaler::backoffs;
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::history::event::Event;
use crate::domain::history::failure::Failure;
use crate::domain::history::tests::scenario::{
    CLUSTER, claim, end_of, explanation_of, explanation_of_objects, gone, node, seen,
};
use crate::domain::kubernetes::snapshot::{REMOVAL_TAINT, Snapshot};
use crate::domain::observations::observation::Sighting;
use crate::domain::records::object::Object;

const UNKNOWN: &str = "unknown unknown";
const SCALE_DOWN: &str =
    "Node/a cluster-autoscaler ScaleDown marked the node as toBeDeleted/unschedulable";

/// Checks the end of a node on which Karpenter sent these events, each as `Reason message`.
#[track_caller]
fn assert_karpenter_end(expected: &str, events: &[&str]) {
    let events: Vec<_> = events
        .iter()
        .map(|event| format!("Node/a karpenter {event}"))
        .collect();
    let events: Vec<_> = events.iter().map(String::as_str).collect();
    let objects = [claim(), node()];
    assert_eq!(end_of(&objects, &events, "12:00"), expected, "{events:?}");

    let cause = explanation_of(&objects, &events, "12:00").end.unwrap();
    assert!(
        events[0].ends_with(&cause.evidence[0].detail),
        "the message is kept as it was"
    );
}

/// The end of a Node without a claim.
fn end_of_node(node: &Snapshot, events: &[&str]) -> String {
    end_of(slice::from_ref(node), events, "12:00")
}

#[test]
fn every_release_of_karpenters_messages_gives_its_cause() {
    for (message, expected) in [
        ("Node: Empty", "empty observed"),
        ("NodeClaim: Underutilized/Replace", "underutilized observed"),
        ("Node: Drifted/Delete", "drifted observed"),
        ("Node: Emptiness/Delete", "empty observed"),
        ("Node: Expiration/Replace", "expired observed"),
    ] {
        let event = format!("DisruptionTerminating Disrupting {message}");
        assert_karpenter_end(expected, &[&event]);
    }
    for (message, expected) in [
        ("Machine: Consolidation/Delete", "underutilized observed"),
        ("Node: Drift/Replace", "drifted observed"),
    ] {
        let event = format!("DeprovisioningTerminating Deprovisioning {message}");
        assert_karpenter_end(expected, &[&event]);
    }
}

#[test]
fn a_message_of_karpenters_that_is_unknown_or_names_no_cause_gives_none() {
    for event in [
        "DeprovisioningTerminatingNode Deprovisioning node via delete, \
         terminating 1 nodes a/m5.large/spot",
        "DisruptionTerminating Disrupting Node: Rebalanced",
        "DisruptionTerminating Not disrupting: Empty",
        "DisruptionBlocked Cannot disrupt Node: Drifted",
        "SpotRebalanceRecommendation Spot",
        "InstanceTerminating Instance is terminating",
    ] {
        assert_karpenter_end(UNKNOWN, &[event]);
    }
}

#[test]
fn an_interruption_is_observed_once_karpenter_acts_on_it() {
    let warning = "SpotInterrupted Spot";
    let action = "TerminatingOnInterruption Interruption";
    let disruption = "DisruptionTerminating Disrupting Node: Empty";
    assert_karpenter_end("spot-interrupted inferred", &[warning]);
    assert_karpenter_end("spot-interrupted observed", &[warning, action]);
    assert_karpenter_end("spot-interrupted observed", &[warning, disruption, action]);
    assert_karpenter_end("maintenance observed", &["InstanceUnhealthy An", action]);

    let old_warning = "InstanceSpotInterrupted Spot";
    let old_action = "NodeTerminatingOnInterruption Interruption";
    assert_karpenter_end("spot-interrupted observed", &[old_warning, old_action]);

    let state_change = "InstanceTerminating Instance is terminating";
    assert_karpenter_end("empty observed", &[disruption, state_change]);
}

#[test]
fn the_autoscalers_signals_give_their_cause() {
    let node = Snapshot::machine("a", "i-1");
    assert_eq!(end_of_node(&node, &[]), UNKNOWN);
    assert_eq!(end_of_node(&node, &[SCALE_DOWN]), "scaled-down observed");

    let other_source = "Node/a descheduler ScaleDown marked the node as toBeDeleted/unschedulable";
    let other_message = "Node/a cluster-autoscaler ScaleDown thinking about it";
    let failure = "Node/a cluster-autoscaler ScaleDownFailed failed to drain";
    assert_eq!(end_of_node(&node, &[other_source]), UNKNOWN);
    assert_eq!(end_of_node(&node, &[other_message]), UNKNOWN);
    assert_eq!(end_of_node(&node, &[SCALE_DOWN, failure]), UNKNOWN);

    for (on_status, expected) in [
        (
            r#"ScaleDownEmpty Scale-down: removing empty node "a""#,
            "scaled-down observed",
        ),
        (
            "ScaleDown Scale-down: removing node a, utilization: 0.1",
            "scaled-down observed",
        ),
        ("ScaleDownEmpty Scale-down: empty node ab removed", UNKNOWN),
    ] {
        let event = format!("ConfigMap/s cluster-autoscaler {on_status}");
        assert_eq!(end_of_node(&node, &[&event]), expected, "{event}");
    }

    let removed = node.clone().tainted("ToBeDeletedByClusterAutoscaler");
    let candidate = node.tainted("DeletionCandidateOfClusterAutoscaler");
    assert_eq!(end_of_node(&removed, &[]), "scaled-down observed");
    assert_eq!(end_of_node(&candidate, &[]), UNKNOWN);
}

#[test]
fn the_termination_handlers_signals_give_their_cause() {
    let node = Snapshot::machine("a", "i-1");
    for (notice, expected) in [
        (
            "SQSTermination Spot Interruption notice for instance i-1",
            "spot-interrupted observed",
        ),
        (
            "SQSTermination ASG Lifecycle Launch event received.",
            UNKNOWN,
        ),
        (
            "ScheduledEvent instance-stop will occur between",
            "maintenance observed",
        ),
    ] {
        let event = format!("Node/a aws-node-termination-handler {notice}");
        assert_eq!(end_of_node(&node, &[&event]), expected, "{event}");
    }

    let tainted = node.tainted("aws-node-termination-handler/spot-itn");
    assert_eq!(end_of_node(&tainted, &[]), "spot-interrupted observed");
}

fn gke_node(provisioning: &str) -> Snapshot {
    let labels = [
        ("cloud.google.com/gke-nodepool", "p"),
        ("cloud.google.com/gke-provisioning", provisioning),
    ];
    Snapshot::example("a", "gce://p/z-a/a", &labels)
}

#[test]
fn a_shutdown_on_gke_is_a_preemption_only_for_a_spot_node_that_was_not_scaled_down() {
    let shutdown = "Node/a kubelet Shutdown Shutdown manager detected shutdown event";
    let cancellation = "Node/a kubelet Shutdown Shutdown manager detected shutdown cancellation";
    let spot = gke_node("spot");
    assert_eq!(end_of_node(&spot, &[shutdown]), "spot-interrupted inferred");
    assert_eq!(
        end_of_node(&spot, &[SCALE_DOWN, shutdown]),
        "scaled-down observed"
    );
    assert_eq!(end_of_node(&spot, &[shutdown, cancellation]), UNKNOWN);
    assert_eq!(end_of_node(&gke_node("standard"), &[shutdown]), UNKNOWN);
}

#[test]
fn the_signals_of_aks_give_their_cause() {
    let node = Snapshot::example("a", "azure:///subscriptions/s", &[]);
    for (event, expected) in [
        (
            "Node/a monitor PreemptScheduled Preempt",
            "spot-interrupted observed",
        ),
        (
            "Node/a upgrader Upgrade Deleting node a from API server",
            "rollout observed",
        ),
        ("Node/a monitor FreezeScheduled Freeze", UNKNOWN),
    ] {
        assert_eq!(end_of_node(&node, &[event]), expected, "{event}");
    }
}

#[test]
fn what_was_withdrawn_or_came_late_is_no_cause() {
    let unmarked = claim();
    let marked = claim().condition("DisruptionReason", true, "Empty", "11:59");
    let mut spared = seen(&marked, "11:59");
    spared.absorb(CLUSTER, unmarked.seen("11:59:30").header(), &unmarked);
    spared.absorb(CLUSTER, unmarked.gone("12:00").header(), &unmarked);

    let objects = [spared, gone(&node(), "12:00")];
    let disruption = "NodeClaim/claim karpenter DisruptionTerminating Disrupting NodeClaim: Empty";
    let explanation = explanation_of_objects(&objects, &[disruption], "12:00", None);
    assert_eq!(explanation.end.unwrap().kind, EndKind::Unknown);

    let draining = [claim().deleting("11:50"), node()];
    let late_warning = "Node/a karpenter SpotInterrupted Spot";
    assert_eq!(end_of(&draining, &[late_warning], "12:00"), UNKNOWN);
}

#[test]
fn a_taint_has_a_time_only_if_one_was_seen_or_stated_within_the_nodes_life() {
    let eleven = at("11:00").timestamp().to_string();
    for (value, listed, expected) in [
        (None, false, Some(at("12:00"))),
        (None, true, None),
        (Some(eleven.as_str()), true, Some(at("11:00"))),
        (Some("1"), false, Some(at("12:00"))),
    ] {
        let mut node = Snapshot::machine("a", "i-1").tainted(REMOVAL_TAINT);
        node.taints[0].value = value.map(str::to_owned);
        let sighting = Sighting {
            listed,
            ..node.seen("12:00")
        };

        let object = Object::new(CLUSTER, sighting.header(), &node);
        assert_eq!(
            object.tainted_at(REMOVAL_TAINT),
            expected,
            "{value:?} {listed}"
        );
    }
}

proptest! {
    #[test]
    fn no_message_panics_or_invents_a_cause(
        reason in "DisruptionTerminating|Nominated|SQSTermination|ScaleUpFailed|[A-Z][a-z]{0,9}",
        message in "[\\PC\n]{0,60}",
    ) {
        let event = format!("Node/a karpenter {reason} {message}");
        let explanation = explanation_of(&[claim(), node()], &[&event], "12:00");
        assert_eq!(explanation.start.kind, StartKind::Unknown);
        assert_eq!(explanation.end.unwrap().kind, EndKind::Unknown);

        Failure::of_event(&Event::example("10:00", &event));
        backoffs(&message);
        backoffs(&format!("Cluster-autoscaler status at\n{message}"));
    }
}
