//! Tests of the ends that leave no event, and are inferred from their time.

use crate::domain::base::time::at;
use crate::domain::history::cause::EndKind;
use crate::domain::history::node_evidence::PoolFacts;
use crate::domain::history::tests::scenario::{claim, end_of, explanation_of_objects, gone, node};
use crate::domain::kubernetes::snapshot::Snapshot;

const UNKNOWN: &str = "unknown unknown";

#[test]
fn an_expiry_is_inferred_only_when_the_times_fit_and_nothing_else_was_said() {
    let mut expiring = claim();
    expiring.claim.as_mut().unwrap().expire_after = Some("1h0m0s".to_owned());
    for (deleting_at, expected) in [
        ("11:00:01", "expired inferred"),
        ("10:58", UNKNOWN),
        ("11:30", UNKNOWN),
    ] {
        let objects = [expiring.clone().deleting(deleting_at), node()];
        assert_eq!(end_of(&objects, &[], "11:31"), expected, "{deleting_at}");
    }

    let on_time = [expiring.deleting("11:00"), node()];
    let unknown_reason = "Node/a karpenter DisruptionTerminating Disrupting Node: Rebalanced";
    assert_eq!(end_of(&on_time, &[unknown_reason], "11:00"), UNKNOWN);
}

#[test]
fn being_drifted_proves_nothing() {
    let drifted = claim().condition("Drifted", true, "AMIDrift", "10:30");
    assert_eq!(end_of(&[drifted, node()], &[], "12:00"), UNKNOWN);
}

#[test]
fn a_repair_or_a_time_out_is_inferred_only_after_karpenters_wait() {
    let not_ready = node().condition("Ready", false, "KubeletNotReady", "11:00");
    let sick = [claim(), not_ready];
    assert_eq!(end_of(&sick, &[], "11:30"), "unhealthy inferred");
    assert_eq!(end_of(&sick, &[], "11:10"), UNKNOWN);

    let unlaunched = [Snapshot::request("claim")];
    assert_eq!(end_of(&unlaunched, &[], "10:05"), "launch-failed inferred");
    assert_eq!(end_of(&unlaunched, &[], "10:01"), UNKNOWN);
}

#[test]
fn repair_follows_the_policies_of_the_nodes_own_cloud() {
    const AWS: &str = "aws:///z/i-1";
    const AZURE: &str = "azure:///subscriptions/s";
    const HEALTHY: &str = "kubernetes.azure.com/NodeHealthy";
    const PREEMPTION: &str = "PreemptionScheduled";

    for (provider_id, condition, status, since, expected) in [
        (AZURE, "Ready", false, "11:00", "unhealthy inferred"),
        (AWS, "Ready", false, "11:00", UNKNOWN),
        (AZURE, "KernelReady", false, "10:05", UNKNOWN),
        (AZURE, HEALTHY, false, "11:10", "unhealthy inferred"),
        (AZURE, HEALTHY, false, "11:10:05", UNKNOWN),
        (
            AZURE,
            PREEMPTION,
            true,
            "11:10",
            "spot-interrupted inferred",
        ),
        (AZURE, PREEMPTION, false, "10:05", UNKNOWN),
    ] {
        let node = Snapshot::example("a", provider_id, &[]);
        let node = node.condition(condition, status, "Reason", since);
        let mut claim = Snapshot::request("claim").deleting("11:10");
        claim.provider_id.clone_from(&node.provider_id);

        let end = end_of(&[claim, node], &[], "11:11");
        assert_eq!(end, expected, "{provider_id} {condition} {since}");
    }
}

fn end_in_pool(claim: &Snapshot, gone_at: &str, pool: &PoolFacts) -> EndKind {
    let objects = [gone(claim, gone_at), gone(&node(), gone_at)];
    let explanation = explanation_of_objects(&objects, &[], gone_at, Some(pool));
    explanation.end.unwrap().kind
}

#[test]
fn a_change_of_its_pool_is_inferred_only_when_the_times_fit() {
    let pool = PoolFacts {
        replicas: Some(2),
        shrunk_at: vec![at("11:00")],
        deleted_at: vec![at("12:00")],
    };
    assert_eq!(end_in_pool(&claim(), "11:00", &pool), EndKind::ScaledDown);
    assert_eq!(end_in_pool(&claim(), "11:30", &pool), EndKind::Unknown);
    assert_eq!(end_in_pool(&claim(), "12:01", &pool), EndKind::PoolDeleted);
}

#[test]
fn a_pools_deletion_explains_only_the_removals_that_followed_it() {
    for (deleting_at, gone_at, pool_deleted_at, expected) in [
        // The watch shows the pool's deletion a little late.
        ("11:00:00", "11:00:30", "11:00:02", EndKind::PoolDeleted),
        // The node was draining already.
        ("11:00:00", "11:01:00", "11:00:36", EndKind::Unknown),
        // The node was gone already.
        ("11:00:00", "11:00:01", "11:00:03", EndKind::Unknown),
        // That was an earlier pool of the same name.
        ("10:02:00", "10:02:30", "09:59:00", EndKind::Unknown),
    ] {
        let pool = PoolFacts {
            deleted_at: vec![at(pool_deleted_at)],
            ..PoolFacts::default()
        };
        let end = end_in_pool(&claim().deleting(deleting_at), gone_at, &pool);
        assert_eq!(end, expected, "{pool_deleted_at}");
    }
}
