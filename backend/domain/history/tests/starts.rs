//! Tests of why a node came.

use crate::domain::base::certainty::Certainty;
use crate::domain::base::time::at;
use crate::domain::history::cause::{StartCause, StartKind};
use crate::domain::history::event::Event;
use crate::domain::history::explain::explain;
use crate::domain::history::node_evidence::{
    Context, Earlier, NodeEvidence, Nomination, PoolFacts,
};
use crate::domain::history::tests::scenario::{claim, explanation_of, node, recorded, seen};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::record::NodeRecord;

/// Why a claim came that was created at a time of day, and that has no events.
fn start_of_claim(created_at: &str, context: Context) -> StartCause {
    let claim = seen(&Snapshot::request("claim").created(created_at), created_at);
    let facts = NodeEvidence {
        record: &NodeRecord::of(&[&claim]).unwrap(),
        events: Vec::new(),
        context,
    };
    explain(&facts).start
}

fn certainty_beside(nomination: Nomination) -> Certainty {
    let context = Context {
        nominations: &[nomination],
        ..Context::default()
    };
    start_of_claim("10:01", context).certainty
}

#[test]
fn a_claim_without_an_event_follows_a_nomination_only_while_that_pod_waits() {
    let event = "Pod/p karpenter Nominated Pod should schedule on: nodeclaim/other";
    let same_batch = Nomination {
        recorded: recorded(Event::example("10:01", event)),
        pool: "web".to_owned(),
        claim_created_at: at("10:01:01"),
        claim_deleted_at: None,
        pod_created_at: at("09:59"),
        pod_waited_until: None,
    };
    let other_pool = Nomination {
        pool: "gpu".to_owned(),
        ..same_batch.clone()
    };
    let booting = Nomination {
        claim_created_at: at("10:00"),
        ..same_batch.clone()
    };
    let failed = Nomination {
        claim_deleted_at: Some(at("10:00:05")),
        ..booting.clone()
    };
    let no_longer_pending = Nomination {
        pod_waited_until: Some(at("10:00:30")),
        ..failed.clone()
    };

    assert_eq!(certainty_beside(same_batch), Certainty::Inferred);
    assert_eq!(certainty_beside(failed), Certainty::Inferred);
    assert_eq!(certainty_beside(booting), Certainty::Unknown);
    assert_eq!(certainty_beside(other_pool), Certainty::Unknown);
    assert_eq!(certainty_beside(no_longer_pending), Certainty::Unknown);
}

#[test]
fn a_static_start_outlasts_its_pools_name_being_used_again() {
    let static_pool = PoolFacts {
        replicas: Some(2),
        ..PoolFacts::default()
    };
    let with_pool = Context {
        pool: Some(&static_pool),
        ..Context::default()
    };
    let earlier = Earlier {
        start: start_of_claim("10:00", with_pool),
        end: None,
        launched_for: None,
        lost_events: Vec::new(),
    };

    let without_pool = Context {
        earlier: Some(&earlier),
        ..Context::default()
    };
    assert_eq!(
        start_of_claim("10:00", without_pool).kind,
        StartKind::Static
    );
}

fn start_of(snapshots: &[Snapshot], event: &str) -> StartKind {
    explanation_of(snapshots, &[event], "10:01").start.kind
}

#[test]
fn a_start_is_explained_only_by_an_event_of_karpenters_that_names_the_new_capacity() {
    let objects = [claim(), node()];
    for (place, expected) in [
        ("nodeclaim/claim", StartKind::PendingPods),
        ("machine/claim", StartKind::PendingPods),
        ("nodeclaim/claim, node/a", StartKind::Unknown),
    ] {
        let event = format!("Pod/p karpenter Nominated Pod should schedule on: {place}");
        assert_eq!(start_of(&objects, &event), expected, "{event}");
    }
    for (message, expected) in [
        ("Launching NodeClaim: Drift/Replace", StartKind::Replacement),
        ("Not launching", StartKind::Unknown),
    ] {
        let event = format!("NodeClaim/claim karpenter DisruptionLaunching {message}");
        assert_eq!(start_of(&objects, &event), expected, "{event}");
    }

    let before_claims = "Pod/p karpenter Nominated Pod should schedule on a";
    assert_eq!(start_of(&[node()], before_claims), StartKind::PendingPods);
}

#[test]
fn a_start_is_explained_only_by_a_scale_up_of_the_nodes_own_group() {
    let labels = [("eks.amazonaws.com/nodegroup", "web")];
    let on_eks = [Snapshot::example("a", "aws:///z/i-1", &labels)];
    for (pool, expected) in [("web", StartKind::ScaleUp), ("web-gpu", StartKind::Unknown)] {
        let event = format!(
            "Pod/p cluster-autoscaler TriggeredScaleUp pod triggered scale-up: \
             [{{eks-{pool}-5ac7d1b2-9e04-4f6a-8c33-0b1d2e3f4a5b 1->2 (max: 9)}}]"
        );
        assert_eq!(start_of(&on_eks, &event), expected, "{event}");
    }
    let by_name = "ConfigMap/s cluster-autoscaler ScaledUpGroup Scale-up: group web size set to 2";
    assert_eq!(start_of(&on_eks, by_name), StartKind::ScaleUp);

    let labels = [("cloud.google.com/gke-nodepool", "web")];
    let on_gke = [Snapshot::example("gke-c-web-1a2b-x9", "", &labels)];
    let by_url = "ConfigMap/s cluster-autoscaler ScaledUpGroup Scale-up: \
        setting group https://g/instanceGroups/gke-c-web-1a2b-grp size to 2";
    assert_eq!(start_of(&on_gke, by_url), StartKind::ScaleUp);
}
