//! What replaces drifted nodes, and which of them can never go.

use std::sync::Arc;

use serde_json::json;

use crate::domain::plans::drift::unlike_their_pools;
use crate::domain::plans::gate::{Gate, why_unchecked};
use crate::domain::plans::scenario::Scenario;
use crate::domain::plans::solver::tests::support::*;
use crate::domain::plans::view::{KeptKind, ReasonKind};

/// Two full amd64 nodes, in a pool that now allows only arm64.
fn moving_to_arm() -> Scenario {
    let mut scenario = cluster(vec![one_of(ARCH, &["arm64"])]);
    scenario.nodes = vec![node("one", "amd64.4", "a"), node("two", "amd64.4", "b")];
    scenario.pods = vec![
        pods("web", 3, 1_200).on("one"),
        pods("web", 3, 1_200).on("two"),
    ];
    scenario
}

#[test]
fn each_node_gets_a_successor_for_its_own_pods() {
    let plan = replace_all(&moving_to_arm());

    assert_eq!(plan.removed, ["one", "two"]);
    assert_eq!(launched_types(&plan), ["arm64.4", "arm64.4"]);
    assert_eq!(plan.price_per_hour_before, money("0.4"));
    assert_eq!(plan.price_per_hour_after, money("0.32"));
    assert_eq!(plan.change_per_hour, money("-0.08"));
}

#[test]
fn nodes_stay_whose_pods_fit_no_pool_although_they_would_fit_on_each_other() {
    let mut scenario = moving_to_arm();
    let cart = pods("cart", 1, 100).selecting(ARCH, "amd64");
    scenario.pods = vec![cart.clone().on("one"), cart.on("two")];

    let plan = replace_all(&scenario);

    assert_eq!(plan.removed.len(), 0);
    assert_eq!(plan.kept.len(), 2);
    assert_eq!(plan.kept[0].kind, KeptKind::NoRoom);
    assert_eq!(plan.unschedulable[0].running_pods, 2);
    assert_eq!(
        plan.unschedulable[0].reasons[0].summary,
        "The pod selects `kubernetes.io/arch=amd64`, but pool general has \
         `kubernetes.io/arch=arm64`."
    );
}

#[test]
fn a_pool_at_its_limit_replaces_nodes_and_one_above_it_does_not() {
    let mut scenario = moving_to_arm();
    scenario.pools[0].manifest["spec"]["limits"] = json!({"cpu": "8"});
    assert_eq!(replace_all(&scenario).removed.len(), 2);

    // Without either node the pool would be under this limit.
    scenario.pools[0].manifest["spec"]["limits"] = json!({"cpu": "7"});
    scenario.pods = vec![
        pods("web", 1, 1_500).on("one"),
        pods("db", 1, 3_500).on("two"),
    ];
    let plan = replace_all(&scenario);
    assert_eq!(plan.removed.len(), 0);
    assert_eq!(plan.unschedulable[0].reasons[0].kind, ReasonKind::Limit);
    assert_eq!(plan.pools[0].limits[0].used_before, 8_000);
}

#[test]
fn a_spread_keeps_the_nodes_of_a_zone_that_the_pool_has_dropped() {
    let mut scenario = cluster(vec![one_of(ZONE, &["a"])]);
    let web = pods("web", 1, 1_500).with(|pod| pod.spreads.push(spread("web", ZONE)));
    for (name, zone) in [("a1", "a"), ("a2", "a"), ("b1", "b"), ("b2", "b")] {
        scenario.nodes.push(node(name, "amd64.2", zone));
        scenario.pods.push(web.clone().on(name));
    }

    let plan = replace_all(&scenario);

    assert_eq!(plan.removed, ["a1", "a2"]);
    assert_eq!(reason_kinds(&plan), [ReasonKind::Topology]);
    assert_eq!(plan.unschedulable[0].pods, 2);
}

#[test]
fn stateful_pods_that_land_on_spot_are_named() {
    let mut scenario = moving_to_arm();
    scenario.pools = vec![pool("general", vec![one_of(CAPACITY_TYPE, &["spot"])])];
    scenario.pods[0].workload = "shop/StatefulSet/db".to_owned();

    let plan = replace_all(&scenario);

    assert_eq!(plan.stateful_moved_to_spot.len(), 1);
    assert_eq!(
        plan.stateful_moved_to_spot[0].workload,
        "shop/StatefulSet/db"
    );
    assert_eq!(plan.stateful_moved_to_spot[0].pods, 3);
    assert_eq!(plan.launches[0].most_per_hour, money("0.4"));
}

#[test]
fn the_pods_of_deleted_nodes_get_as_many_batches_as_they_need() {
    let mut scenario = cluster(vec![]);
    let database = pods("db", 1, 500).with(|pod| pod.anti_affinity.push(term("db", ZONE)));
    for zone in ZONES {
        let mut deleted = node(zone, "amd64.2", zone);
        deleted.is_deleting = true;
        scenario.nodes.push(deleted);
        scenario.pods.push(database.clone().on(zone));
    }

    let plan = provision(&scenario);

    assert_eq!(plan.unschedulable, []);
    assert_eq!(plan.launches.len(), 3);
}

#[test]
fn with_no_catalogue_a_plan_claims_neither_a_cost_nor_that_pods_fit_nowhere() {
    let mut scenario = moving_to_arm();
    scenario.pools[0].types = Arc::default();

    let plan = replace_all(&scenario);

    assert_eq!(plan.unschedulable, []);
    assert_eq!(plan.change_per_hour, None);
    let doubt = why_unchecked(&plan, Gate::Unschedulable).unwrap();
    assert!(doubt.contains("what would replace 2 drifted nodes"));
}

#[test]
fn in_a_dump_a_new_taint_or_label_of_the_pool_drifts_its_nodes() {
    let mut scenario = cluster(vec![]);
    scenario.nodes = vec![node("one", "amd64.4", "a")];
    assert_eq!(unlike_their_pools(&scenario).len(), 0);

    let mut tainted = scenario.clone();
    let taints = json!([{"key": "team", "effect": "NoSchedule"}]);
    tainted.pools[0].manifest["spec"]["template"]["spec"]["taints"] = taints;
    assert_eq!(unlike_their_pools(&tainted), ["one"]);

    scenario.pools[0].manifest["spec"]["template"]["metadata"] = json!({"labels": {"tier": "a"}});
    assert_eq!(unlike_their_pools(&scenario), ["one"]);
}
