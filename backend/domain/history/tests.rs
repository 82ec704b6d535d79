use proptest::proptest;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::certainty::Certainty;
use crate::domain::base::ids::{ClusterId, EventId};
use crate::domain::base::time::at;
use crate::domain::history::autoscaler::{self, backoffs};
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::history::event::{Event, Recorded};
use crate::domain::history::explain::{Explanation, explain};
use crate::domain::history::failure::{Failure, FailureKind};
use crate::domain::history::node_evidence::{
    Context, Earlier, NodeEvidence, Nomination, PoolFacts,
};
use crate::domain::kubernetes::snapshot::{REMOVAL_TAINT, Snapshot};
use crate::domain::observations::observation::Sighting;
use crate::domain::records::group::group;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

const CLUSTER: ClusterId = ClusterId(uuid::Uuid::nil());

/// The explanation of objects that were gone at `end`, with events from a minute before.
fn explanation_of(
    snapshots: &[Snapshot],
    events: &[&str],
    end: &str,
    pool: Option<&PoolFacts>,
) -> Explanation {
    let objects: Vec<_> = snapshots
        .iter()
        .map(|snapshot| Object::new(CLUSTER, snapshot.gone(end).header(), snapshot))
        .collect();
    explanation_of_objects(&objects, events, end, pool)
}

/// An object that was seen in each of these states.
fn seen(states: &[(&Snapshot, &str)]) -> Object {
    let mut object = Object::new(CLUSTER, states[0].0.seen(states[0].1).header(), states[0].0);
    for (snapshot, clock) in states {
        object.absorb(CLUSTER, snapshot.seen(clock).header(), snapshot);
    }
    object
}

fn explanation_of_objects(
    objects: &[Object],
    events: &[&str],
    end: &str,
    pool: Option<&PoolFacts>,
) -> Explanation {
    let event = |(index, text): (usize, &&str)| {
        let when = at(end) - chrono::TimeDelta::seconds(60 - index as i64);
        Recorded {
            id: EventId(uuid::Uuid::nil()),
            event: Event {
                at: when,
                last_at: when,
                ..Event::example(end, text)
            },
        }
    };
    let events: Vec<_> = events.iter().enumerate().map(event).collect();
    let own = events.iter().filter(|recorded| {
        recorded
            .event
            .target()
            .is_some_and(|target| ["a", "claim"].contains(&target.name))
    });
    let context = Context {
        scale_ups: &events,
        pool,
        ..Context::default()
    };
    explain(&NodeEvidence {
        record: &NodeRecord::of(&group(objects)[0]).unwrap(),
        events: own.collect(),
        context,
    })
}

fn end_of(snapshots: &[Snapshot], events: &[&str], end: &str) -> String {
    let cause = explanation_of(snapshots, events, end, None).end.unwrap();
    format!("{} {}", cause.kind, cause.certainty)
}

fn karpenter() -> [Snapshot; 2] {
    [
        Snapshot::request("claim").launched("i-1", "10:00:03"),
        Snapshot::machine("a", "i-1").created("10:00:30"),
    ]
}

#[test]
fn every_release_of_karpenters_messages_gives_its_cause_and_an_unknown_one_gives_none() {
    for (events, expected) in [
        (
            "DisruptionTerminating Disrupting Node: Empty",
            "empty observed",
        ),
        (
            "DisruptionTerminating Disrupting NodeClaim: Underutilized/Replace",
            "underutilized observed",
        ),
        (
            "DisruptionTerminating Disrupting Node: Drifted/Delete",
            "drifted observed",
        ),
        (
            "DisruptionTerminating Disrupting Node: Emptiness/Delete",
            "empty observed",
        ),
        (
            "DisruptionTerminating Disrupting Node: Expiration/Replace",
            "expired observed",
        ),
        (
            "DeprovisioningTerminating Deprovisioning Machine: Consolidation/Delete",
            "underutilized observed",
        ),
        (
            "DeprovisioningTerminating Deprovisioning Node: Drift/Replace",
            "drifted observed",
        ),
        (
            "DeprovisioningTerminatingNode Deprovisioning node via delete, terminating 1 nodes a/m5.large/spot",
            "unknown unknown",
        ),
        (
            "DisruptionTerminating Disrupting Node: Rebalanced",
            "unknown unknown",
        ),
        (
            "DisruptionTerminating Not disrupting: Empty",
            "unknown unknown",
        ),
        (
            "DisruptionBlocked Cannot disrupt Node: Drifted",
            "unknown unknown",
        ),
        (
            "SpotInterrupted Spot|TerminatingOnInterruption Interruption",
            "spot-interrupted observed",
        ),
        (
            "InstanceSpotInterrupted Spot|NodeTerminatingOnInterruption Interruption",
            "spot-interrupted observed",
        ),
        (
            "SpotInterrupted Spot|DisruptionTerminating Disrupting Node: Empty|TerminatingOnInterruption I",
            "spot-interrupted observed",
        ),
        ("SpotInterrupted Spot", "spot-interrupted inferred"),
        (
            "InstanceUnhealthy An|TerminatingOnInterruption Interruption",
            "maintenance observed",
        ),
        ("SpotRebalanceRecommendation Spot", "unknown unknown"),
        (
            "InstanceTerminating Instance is terminating",
            "unknown unknown",
        ),
        (
            "DisruptionTerminating Disrupting Node: Empty|InstanceTerminating Instance is terminating",
            "empty observed",
        ),
    ] {
        let events: Vec<_> = events
            .split('|')
            .map(|event| format!("Node/a karpenter {event}"))
            .collect();
        let events: Vec<_> = events.iter().map(String::as_str).collect();
        assert_eq!(
            end_of(&karpenter(), &events, "12:00"),
            expected,
            "{events:?}"
        );
        let evidence = explanation_of(&karpenter(), &events, "12:00", None)
            .end
            .unwrap()
            .evidence;
        assert!(
            events[0].ends_with(&evidence[0].detail),
            "the message is kept as it was"
        );
    }
}

#[test]
fn other_provisioners_signals_give_their_cause() {
    let aws = Snapshot::machine("a", "i-1");
    let gke = |provisioning| {
        Snapshot::example(
            "a",
            "gce://p/z-a/a",
            &[
                ("cloud.google.com/gke-nodepool", "p"),
                ("cloud.google.com/gke-provisioning", provisioning),
            ],
        )
    };
    let aks = Snapshot::example("a", "azure:///subscriptions/s", &[]);
    const DOWN: &str =
        "Node/a cluster-autoscaler ScaleDown marked the node as toBeDeleted/unschedulable";
    const SHUTDOWN: &str = "Node/a kubelet Shutdown Shutdown manager detected shutdown event";
    let cases: [(Snapshot, &[&str], &str); 21] = [
        (
            aws.clone(),
            &["Node/a descheduler ScaleDown marked the node as toBeDeleted/unschedulable"],
            "unknown unknown",
        ),
        (
            aws.clone(),
            &["Node/a cluster-autoscaler ScaleDown thinking about it"],
            "unknown unknown",
        ),
        (aws.clone(), &[], "unknown unknown"),
        (aws.clone(), &[DOWN], "scaled-down observed"),
        (
            aws.clone(),
            &[
                DOWN,
                "Node/a cluster-autoscaler ScaleDownFailed failed to drain",
            ],
            "unknown unknown",
        ),
        (
            aws.clone(),
            &[
                r#"ConfigMap/s cluster-autoscaler ScaleDownEmpty Scale-down: removing empty node "a""#,
            ],
            "scaled-down observed",
        ),
        (
            aws.clone(),
            &[
                "ConfigMap/s cluster-autoscaler ScaleDown Scale-down: removing node a, utilization: 0.1",
            ],
            "scaled-down observed",
        ),
        (
            aws.clone(),
            &["ConfigMap/s cluster-autoscaler ScaleDownEmpty Scale-down: empty node ab removed"],
            "unknown unknown",
        ),
        (
            aws.clone().tainted("ToBeDeletedByClusterAutoscaler"),
            &[],
            "scaled-down observed",
        ),
        (
            aws.clone().tainted("DeletionCandidateOfClusterAutoscaler"),
            &[],
            "unknown unknown",
        ),
        (
            aws.clone().tainted("aws-node-termination-handler/spot-itn"),
            &[],
            "spot-interrupted observed",
        ),
        (
            aws.clone(),
            &[
                "Node/a aws-node-termination-handler SQSTermination Spot Interruption notice for instance i-1",
            ],
            "spot-interrupted observed",
        ),
        (
            aws.clone(),
            &[
                "Node/a aws-node-termination-handler SQSTermination ASG Lifecycle Launch event received.",
            ],
            "unknown unknown",
        ),
        (
            aws.clone(),
            &[
                "Node/a aws-node-termination-handler ScheduledEvent instance-stop will occur between",
            ],
            "maintenance observed",
        ),
        (gke("spot"), &[SHUTDOWN], "spot-interrupted inferred"),
        (gke("spot"), &[DOWN, SHUTDOWN], "scaled-down observed"),
        (
            gke("spot"),
            &[
                SHUTDOWN,
                "Node/a kubelet Shutdown Shutdown manager detected shutdown cancellation",
            ],
            "unknown unknown",
        ),
        (gke("standard"), &[SHUTDOWN], "unknown unknown"),
        (
            aks.clone(),
            &["Node/a monitor PreemptScheduled Preempt"],
            "spot-interrupted observed",
        ),
        (
            aks.clone(),
            &["Node/a upgrader Upgrade Deleting node a from API server"],
            "rollout observed",
        ),
        (
            aks,
            &["Node/a monitor FreezeScheduled Freeze"],
            "unknown unknown",
        ),
    ];
    for (node, events, expected) in cases {
        assert_eq!(
            end_of(std::slice::from_ref(&node), events, "12:00"),
            expected,
            "{events:?} {:?}",
            node.taints
        );
    }
}

#[test]
fn silent_removals_are_inferred_only_when_the_times_fit() {
    let [mut claim, node] = karpenter();
    claim.claim.as_mut().unwrap().expire_after = Some("1h0m0s".to_owned());
    for (clock, expected) in [
        ("11:00:01", "expired inferred"),
        ("10:58", "unknown unknown"),
        ("11:30", "unknown unknown"),
    ] {
        assert_eq!(
            end_of(&[claim.clone().deleting(clock), node.clone()], &[], "11:31"),
            expected,
            "{clock}"
        );
    }
    let unknown_reason = ["Node/a karpenter DisruptionTerminating Disrupting Node: Rebalanced"];
    assert_eq!(
        end_of(
            &[claim.deleting("11:00"), node.clone()],
            &unknown_reason,
            "11:00"
        ),
        "unknown unknown"
    );

    let [claim, _] = karpenter();
    let drifted = claim
        .clone()
        .condition("Drifted", true, "AMIDrift", "10:30");
    assert_eq!(
        end_of(&[drifted, node.clone()], &[], "12:00"),
        "unknown unknown",
        "being drifted proves nothing"
    );
    let sick = [
        claim.clone(),
        node.clone()
            .condition("Ready", false, "KubeletNotReady", "11:00"),
    ];
    assert_eq!(
        [end_of(&sick, &[], "11:30"), end_of(&sick, &[], "11:10")],
        ["unhealthy inferred", "unknown unknown"]
    );
    let unlaunched = [Snapshot::request("claim")];
    assert_eq!(
        [
            end_of(&unlaunched, &[], "10:05"),
            end_of(&unlaunched, &[], "10:01")
        ],
        ["launch-failed inferred", "unknown unknown"]
    );

    let pool = PoolFacts {
        replicas: Some(2),
        shrunk_at: vec![at("11:00")],
        deleted_at: vec![at("12:00")],
    };
    let ends = ["11:00", "11:30", "12:01"].map(|end| {
        explanation_of(&karpenter(), &[], end, Some(&pool))
            .end
            .unwrap()
            .kind
    });
    assert_eq!(
        ends,
        [EndKind::ScaledDown, EndKind::Unknown, EndKind::PoolDeleted]
    );
}

#[test]
fn a_pools_deletion_explains_only_the_removals_that_followed_it() {
    let [claim, node] = karpenter();
    let end = |deleting: &str, gone: &str, pool_deleted: &str| {
        let pool = PoolFacts {
            deleted_at: vec![at(pool_deleted)],
            ..PoolFacts::default()
        };
        explanation_of(
            &[claim.clone().deleting(deleting), node.clone()],
            &[],
            gone,
            Some(&pool),
        )
        .end
        .unwrap()
        .kind
    };
    assert_eq!(
        end("11:00:00", "11:00:30", "11:00:02"),
        EndKind::PoolDeleted,
        "the watch shows it a little late"
    );
    assert_eq!(
        end("11:00:00", "11:01:00", "11:00:36"),
        EndKind::Unknown,
        "it was draining already"
    );
    assert_eq!(
        end("11:00:00", "11:00:01", "11:00:03"),
        EndKind::Unknown,
        "it was gone already"
    );
    assert_eq!(
        end("10:02:00", "10:02:30", "09:59:00"),
        EndKind::Unknown,
        "that was an earlier pool of its name"
    );
}

#[test]
fn repair_follows_the_policies_of_the_nodes_own_cloud() {
    let end = |provider_id: &str, condition: &str, holds: bool, since: &str| {
        let node =
            Snapshot::example("a", provider_id, &[]).condition(condition, holds, "Reason", since);
        let claim = Snapshot {
            provider_id: node.provider_id.clone(),
            ..Snapshot::request("claim")
        };
        end_of(&[claim.deleting("11:10"), node], &[], "11:11")
    };
    const AZURE: &str = "azure:///subscriptions/s";
    const HEALTHY: &str = "kubernetes.azure.com/NodeHealthy";
    assert_eq!(end(AZURE, "Ready", false, "11:00"), "unhealthy inferred");
    assert_eq!(
        end("aws:///z/i-1", "Ready", false, "11:00"),
        "unknown unknown"
    );
    assert_eq!(end(AZURE, "KernelReady", false, "10:05"), "unknown unknown");
    assert_eq!(end(AZURE, HEALTHY, false, "11:10"), "unhealthy inferred");
    assert_eq!(end(AZURE, HEALTHY, false, "11:10:05"), "unknown unknown");
    assert_eq!(
        end(AZURE, "PreemptionScheduled", true, "11:10"),
        "spot-interrupted inferred"
    );
    assert_eq!(
        end(AZURE, "PreemptionScheduled", false, "10:05"),
        "unknown unknown"
    );
}

#[test]
fn azures_late_errors_are_told_apart_by_their_words() {
    let claim = [Snapshot::request("claim").launched("vm", "10:00:01")];
    for (error, expected) in [
        (
            "unable to allocate resources with selected VM size (Standard_D2s_v5)",
            "no-capacity no-capacity",
        ),
        (
            "the requested SKU is unavailable for instance type Standard_D2s_v5",
            "no-capacity no-capacity",
        ),
        (
            "subscription level spot vCPU quota for Standard_D2s_v5 has been reached",
            "no-capacity quota",
        ),
        ("VMExtensionProvisioningError", "launch-failed other"),
    ] {
        let event =
            format!("NodeClaim/claim karpenter AsyncProvisioningError Failed to register: {error}");
        let explanation = explanation_of(&claim, &[&event], "10:01:12", None);
        assert_eq!(
            format!(
                "{} {}",
                explanation.end.unwrap().kind,
                explanation.failure.unwrap().kind
            ),
            expected
        );
    }
}

#[test]
fn a_claim_without_an_event_follows_a_nomination_only_while_that_pod_waits() {
    let claim = Snapshot::request("claim").created("10:01");
    let object = Object::new(CLUSTER, claim.seen("10:01").header(), &claim);
    let record = NodeRecord::of(&[&object]).unwrap();
    let start = |nomination: Nomination| {
        let context = Context {
            nominations: &[nomination],
            ..Context::default()
        };
        explain(&NodeEvidence {
            record: &record,
            events: Vec::new(),
            context,
        })
        .start
        .certainty
    };
    let event = Event::example(
        "10:01",
        "Pod/p karpenter Nominated Pod should schedule on: nodeclaim/other",
    );
    let sibling = Nomination {
        recorded: Recorded {
            id: EventId(uuid::Uuid::nil()),
            event,
        },
        pool: "web".to_owned(),
        claim_created_at: at("10:01:01"),
        claim_deleted_at: None,
        pod_created_at: at("09:59"),
        pod_waited_until: None,
    };
    let booting = Nomination {
        claim_created_at: at("10:00"),
        ..sibling.clone()
    };
    let failed = Nomination {
        claim_deleted_at: Some(at("10:00:05")),
        ..booting.clone()
    };
    assert_eq!(start(sibling.clone()), Certainty::Inferred);
    assert_eq!(start(failed.clone()), Certainty::Inferred);
    assert_eq!(start(booting), Certainty::Unknown);
    assert_eq!(
        start(Nomination {
            pool: "gpu".to_owned(),
            ..sibling
        }),
        Certainty::Unknown
    );
    assert_eq!(
        start(Nomination {
            pod_waited_until: Some(at("10:00:30")),
            ..failed
        }),
        Certainty::Unknown
    );
}

#[test]
fn a_static_start_outlasts_its_pools_name_being_used_again() {
    let claim = Snapshot::request("claim");
    let object = Object::new(CLUSTER, claim.seen("10:00").header(), &claim);
    let record = NodeRecord::of(&[&object]).unwrap();
    let start = |context| {
        explain(&NodeEvidence {
            record: &record,
            events: Vec::new(),
            context,
        })
        .start
    };
    let pool = PoolFacts {
        replicas: Some(2),
        ..PoolFacts::default()
    };
    let first = start(Context {
        pool: Some(&pool),
        ..Context::default()
    });
    let earlier = Earlier {
        start: first,
        end: None,
        launched_for: None,
        lost_events: Vec::new(),
    };
    assert_eq!(
        start(Context {
            earlier: Some(&earlier),
            ..Context::default()
        })
        .kind,
        StartKind::Static
    );
}

#[test]
fn a_start_is_explained_only_by_what_names_the_new_capacity() {
    let managed = [Snapshot::example(
        "a",
        "aws:///z/i-1",
        &[("eks.amazonaws.com/nodegroup", "web")],
    )];
    let gke = [Snapshot::example(
        "gke-c-web-1a2b-x9",
        "",
        &[("cloud.google.com/gke-nodepool", "web")],
    )];
    let cases: [(&[Snapshot], &str, StartKind); 10] = [
        (
            &karpenter(),
            "NodeClaim/claim karpenter DisruptionLaunching Not launching",
            StartKind::Unknown,
        ),
        (
            &karpenter(),
            "Pod/p karpenter Nominated Pod should schedule on: nodeclaim/claim",
            StartKind::PendingPods,
        ),
        (
            &karpenter(),
            "Pod/p karpenter Nominated Pod should schedule on: machine/claim",
            StartKind::PendingPods,
        ),
        (
            &karpenter(),
            "Pod/p karpenter Nominated Pod should schedule on: nodeclaim/claim, node/a",
            StartKind::Unknown,
        ),
        (
            &karpenter()[1..],
            "Pod/p karpenter Nominated Pod should schedule on a",
            StartKind::PendingPods,
        ),
        (
            &karpenter(),
            "NodeClaim/claim karpenter DisruptionLaunching Launching NodeClaim: Drift/Replace",
            StartKind::Replacement,
        ),
        (
            &managed,
            "Pod/p cluster-autoscaler TriggeredScaleUp pod triggered scale-up: [{eks-web-5ac7d1b2-9e04-4f6a-8c33-0b1d2e3f4a5b 1->2 (max: 9)}]",
            StartKind::ScaleUp,
        ),
        (
            &managed,
            "Pod/p cluster-autoscaler TriggeredScaleUp pod triggered scale-up: [{eks-web-gpu-5ac7d1b2-9e04-4f6a-8c33-0b1d2e3f4a5b 1->2 (max: 9)}]",
            StartKind::Unknown,
        ),
        (
            &managed,
            "ConfigMap/s cluster-autoscaler ScaledUpGroup Scale-up: group web size set to 2",
            StartKind::ScaleUp,
        ),
        (
            &gke,
            "ConfigMap/s cluster-autoscaler ScaledUpGroup Scale-up: setting group https://g/instanceGroups/gke-c-web-1a2b-grp size to 2",
            StartKind::ScaleUp,
        ),
    ];
    for (objects, event, expected) in cases {
        assert_eq!(
            explanation_of(objects, &[event], "10:01", None).start.kind,
            expected,
            "{event}"
        );
    }
}

#[test]
fn a_shortage_marks_only_what_it_singles_out() {
    const SHORT: &str = "NodeClaim/claim karpenter InsufficientCapacityError NodeClaim claim event: InsufficientInstanceCapacity: We \
        currently do not have sufficient g6e.2xlarge capacity in the Availability Zone you requested (eu-central-1a).";
    let failure = |required: Option<&str>, event| {
        let mut claim = Snapshot::request("claim");
        claim.claim.as_mut().unwrap().required.extend(
            required.map(|kind| ("karpenter.sh/capacity-type".to_owned(), kind.to_owned())),
        );
        explanation_of(&[claim], &[event], "10:01", None)
            .failure
            .unwrap()
    };
    let spot = failure(Some("spot"), SHORT);
    assert_eq!(
        (
            spot.kind,
            spot.instance_type.as_deref(),
            spot.zone.as_deref(),
            spot.capacity_type
        ),
        (
            FailureKind::NoCapacity,
            Some("g6e.2xlarge"),
            Some("eu-central-1a"),
            Some(CapacityType::Spot)
        )
    );
    assert_eq!(failure(None, SHORT).capacity_type, None);
    assert_eq!(
        failure(
            None,
            "NodeClaim/claim karpenter InsufficientCapacityError event: VcpuLimitExceeded: no"
        )
        .kind,
        FailureKind::Quota
    );

    let group = Failure::of_event(&Event::example(
        "10:00",
        "ConfigMap/s cluster-autoscaler FailedToScaleUpGroup Scale-up failed for group web: QUOTA_EXCEEDED",
    ));
    assert_eq!(
        group.map(|failure| (failure.kind, failure.pool)),
        Some((FailureKind::Quota, Some("web".to_owned())))
    );
}

#[test]
fn what_was_withdrawn_or_came_late_is_no_cause() {
    let [claim, node] = karpenter();
    let marked = claim
        .clone()
        .condition("DisruptionReason", true, "Empty", "11:59");
    let mut spared = seen(&[(&marked, "11:59"), (&claim, "11:59:30")]);
    spared.absorb(CLUSTER, claim.gone("12:00").header(), &claim);
    let said = ["NodeClaim/claim karpenter DisruptionTerminating Disrupting NodeClaim: Empty"];
    assert_eq!(
        explanation_of_objects(
            &[
                spared,
                Object::new(CLUSTER, node.gone("12:00").header(), &node)
            ],
            &said,
            "12:00",
            None
        )
        .end
        .unwrap()
        .kind,
        EndKind::Unknown
    );

    let warned = ["Node/a karpenter SpotInterrupted Spot"];
    assert_eq!(
        end_of(&[claim.deleting("11:50"), node], &warned, "12:00"),
        "unknown unknown"
    );
}

#[test]
fn a_launch_error_is_a_failure_even_if_a_retry_works_and_a_cause_only_if_the_end_was_seen() {
    let refused =
        |reason| Snapshot::request("claim").condition("Launched", false, reason, "10:00:02");
    let quota = refused("VCPULimitExceeded");
    let retried = seen(&[
        (&quota, "10:00:02"),
        (&quota.clone().launched("i-1", "10:01"), "10:01"),
    ]);
    let failure = explanation_of_objects(&[retried], &[], "10:02", None)
        .failure
        .unwrap();
    assert_eq!(
        (
            failure.kind,
            failure.message.as_str(),
            failure.instance_type
        ),
        (FailureKind::Quota, "VCPULimitExceeded", None)
    );

    let mut unseen = seen(&[(&quota, "10:00:02")]);
    unseen.miss(Some(at("10:06")), at("14:00"));
    let end = explanation_of_objects(&[unseen], &[], "14:00", None)
        .end
        .unwrap();
    assert_eq!(
        (end.kind, end.summary.as_str()),
        (EndKind::Unknown, "Cause not recorded")
    );

    assert_eq!(
        [quota, refused("Novel")].map(|claim| end_of(&[claim], &[], "10:01")),
        ["launch-failed observed", "launch-failed inferred"]
    );
    let classless = r#"NodeClaim/claim karpenter InsufficientCapacityError resolving EC2NodeClass "x" not found"#;
    let explanation = explanation_of(&[Snapshot::request("claim")], &[classless], "10:01", None);
    assert_eq!(
        (
            explanation.end.unwrap().kind,
            explanation.failure.unwrap().kind
        ),
        (EndKind::LaunchFailed, FailureKind::Other)
    );
}

#[test]
fn a_taint_has_a_time_only_if_one_was_seen_or_stated_within_the_nodes_life() {
    let tainted_at = |value: Option<String>, listed| {
        let mut node = Snapshot::machine("a", "i-1").tainted(REMOVAL_TAINT);
        node.taints[0].value = value;
        Object::new(
            CLUSTER,
            Sighting {
                listed,
                ..node.seen("12:00")
            }
            .header(),
            &node,
        )
        .tainted_at(REMOVAL_TAINT)
    };
    assert_eq!(
        [tainted_at(None, false), tainted_at(None, true)],
        [Some(at("12:00")), None]
    );
    assert_eq!(
        tainted_at(Some(at("11:00").timestamp().to_string()), true),
        Some(at("11:00"))
    );
    assert_eq!(tainted_at(Some("1".to_owned()), false), Some(at("12:00")));
}

#[test]
fn both_forms_of_the_autoscalers_status_give_its_back_offs() {
    let text = "Cluster-autoscaler status at 2026-03-01 10:05:00.5 +0000 UTC:
Cluster-wide:
  ScaleUp:     Backoff (ready=3 registered=3)

NodeGroups:
  Name:        calm
  ScaleUp:     NoActivity (ready=3 cloudProviderTarget=3)

  Name:        web
  ScaleUp:     Backoff (ready=3 cloudProviderTarget=4)
               LastProbeTime:      2026-03-01 10:05:00.1 +0000 UTC m=+900.1
               LastTransitionTime: 2026-03-01 10:00:00.7 +0000 UTC m=+10.0
  ScaleDown:   NoCandidates (candidates=0)
               LastTransitionTime: 2026-03-01 09:00:00 +0000 UTC";
    let expected = autoscaler::Backoff {
        group: "web".to_owned(),
        since: Some(at("10:00")),
        reason: None,
    };
    assert_eq!(backoffs(text), std::slice::from_ref(&expected));
    let yaml = "nodeGroups:
- {name: calm, scaleUp: {status: NoActivity}}
- name: web
  scaleUp: {status: Backoff, lastTransitionTime: '2026-03-01T10:00:00Z', backoffInfo: {errorCode: OTHER, errorMessage: none left}}";
    assert_eq!(
        backoffs(yaml),
        [autoscaler::Backoff {
            reason: Some("OTHER: none left".to_owned()),
            ..expected
        }]
    );
}

proptest! {
    #[test]
    fn no_message_panics_or_invents_a_cause(reason in "DisruptionTerminating|Nominated|SQSTermination|ScaleUpFailed|[A-Z][a-z]{0,9}", message in "[\\PC\n]{0,60}") {
        let event = format!("Node/a karpenter {reason} {message}");
        let explanation = explanation_of(&karpenter(), &[&event], "12:00", None);
        assert_eq!((explanation.start.kind, explanation.end.unwrap().kind), (StartKind::Unknown, EndKind::Unknown));
        let _ = (Failure::of_event(&Event::example("10:00", &event)), backoffs(&message), backoffs(&format!("Cluster-autoscaler status at\n{message}")));
    }
}
