//! Tests of the nodes that go without having drifted: through fewer replicas, consolidation,
//! expiry, or the deletion of their pool.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::domain::base::time::at;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::previews::assess::assess;
use crate::domain::previews::step::Step;
use crate::domain::previews::tests::support::{
    BUDGETS, CONSOLIDATE_AFTER, REQUIREMENTS, ZONE_LABEL, edit, fleet, going, impact_of, label_in,
    set_label, starter, step, with,
};
use crate::domain::previews::verdict::LimitCheck;
use crate::domain::templates::fleet::Fleet;

const CAPACITY_TYPE_LABEL: &str = "karpenter.sh/capacity-type";

// The policies of consolidation.
const EMPTY: &str = "WhenEmpty";
const BALANCED: &str = "Balanced";
const ALL: &str = "WhenEmptyOrUnderutilized";

// How `going` lists the nodes of `empty_and_used` when they may be consolidated.
const EMPTY_NODE: &str = "n000 Empty may";
const USED_NODE: &str = "n001 Underutilized may";

/// A fleet in which `n000` is empty, and `n001` runs pods.
fn empty_and_used() -> Fleet {
    let mut fleet = fleet(2);
    fleet.nodes[1].pods = 3;
    fleet
}

fn static_pool(replicas: i64) -> Value {
    let unlimited = with(&starter("NodePool"), "spec.limits", json!({}));
    with(&unlimited, "spec.replicas", json!(replicas))
}

fn consolidating(policy: &str, wait: &str) -> Value {
    let pool = with(
        &starter("NodePool"),
        "spec.disruption.consolidationPolicy",
        json!(policy),
    );
    with(&pool, CONSOLIDATE_AFTER, json!(wait))
}

/// A pool whose only budget lets no node go for this reason.
fn closed_for(reason: &str) -> Value {
    let budgets = json!([{"nodes": "0", "reasons": [reason]}]);
    with(&starter("NodePool"), BUDGETS, budgets)
}

#[test]
fn fewer_replicas_remove_the_surplus_at_once_whatever_the_budgets() {
    let mut fleet = fleet(4);
    fleet.nodes[0].pods = 5;
    fleet.nodes[1].pods = 1;
    fleet.nodes[2].is_held = true;
    let pool = with(&static_pool(4), BUDGETS, json!([{"nodes": "0"}]));

    let none_left = edit(&pool, "spec.replicas", json!(0), &fleet);
    assert_eq!(
        none_left.headline(),
        "Removes 4 of 4 nodes, at most 4 at a time"
    );
    assert!(none_left.blockers.is_empty());
    assert!(none_left.replaced.iter().all(|node| !node.held_by_budget));
    assert_eq!(none_left.objects[0].changes[0].nodes, 4);

    let halved = edit(&pool, "spec.replicas", json!(2), &fleet);
    assert_eq!(
        halved.headline(),
        "Removes 2 of 4 nodes, at most 2 at a time"
    );
    assert_eq!(
        going(&halved),
        ["n002 ReplicasReduced may", "n003 ReplicasReduced may"]
    );
    assert_eq!(halved.check_limit(1), LimitCheck::TooMany);
    assert_eq!(halved.check_limit(2), LimitCheck::Passed);

    let grown = edit(&pool, "spec.replicas", json!(9), &fleet);
    assert_eq!(grown.headline(), "Replaces no nodes");

    fleet.nodes[0].is_leaving = true;
    let one_fewer = edit(&pool, "spec.replicas", json!(3), &fleet);
    assert_eq!(one_fewer.headline(), "Replaces no nodes");
}

#[test]
fn the_surplus_is_counted_on_top_of_the_nodes_that_drift() {
    let mut fleet = fleet(4);
    set_label(&mut fleet.nodes[0], ZONE_LABEL, "us-east-1b");
    let one_zone = json!([label_in(ZONE_LABEL, &["us-east-1a"])]);
    let after = with(&static_pool(2), REQUIREMENTS, one_zone);

    let impact = impact_of(&static_pool(4), &after, &fleet);
    assert_eq!(
        impact.headline(),
        "Replaces 1 of 4 nodes and maybe 2 more, at most 3 at a time"
    );
}

#[test]
fn consolidation_that_comes_sooner_or_reaches_further_may_remove_nodes() {
    let static_and_never = with(&static_pool(2), CONSOLIDATE_AFTER, json!("Never"));
    for (before, after, expected) in [
        (
            consolidating(ALL, "Never"),
            consolidating(ALL, "0s"),
            vec![EMPTY_NODE, USED_NODE],
        ),
        (
            consolidating(ALL, "1h"),
            consolidating(ALL, "5m"),
            vec![EMPTY_NODE, USED_NODE],
        ),
        (
            consolidating(EMPTY, "Never"),
            consolidating(EMPTY, "5m"),
            vec![EMPTY_NODE],
        ),
        (
            consolidating(EMPTY, "5m"),
            consolidating(ALL, "1h"),
            vec![USED_NODE],
        ),
        (
            consolidating(BALANCED, "5m"),
            consolidating(ALL, "5m"),
            vec![USED_NODE],
        ),
        (consolidating(ALL, "5m"), consolidating(ALL, "1h"), vec![]),
        (consolidating(ALL, "5m"), consolidating(ALL, "300s"), vec![]),
        (consolidating(ALL, "5m"), consolidating(EMPTY, "5m"), vec![]),
        (
            consolidating(EMPTY, "Never"),
            consolidating(ALL, "Never"),
            vec![],
        ),
        (static_and_never, static_pool(2), vec![]),
    ] {
        let impact = impact_of(&before, &after, &empty_and_used());
        let from = &before["spec"]["disruption"];
        let to = &after["spec"]["disruption"];
        assert_eq!(going(&impact), expected, "{from} to {to}");
    }

    let never = consolidating(ALL, "Never");
    let switched_on = edit(&never, CONSOLIDATE_AFTER, json!("0s"), &empty_and_used());
    assert_eq!(
        switched_on.headline(),
        "May remove 2 of 2 nodes, at most 1 at a time"
    );
}

#[test]
fn where_pods_cannot_be_seen_any_node_may_be_empty() {
    let mut fleet = empty_and_used();
    fleet.pods_are_unknown = true;

    let never = consolidating(EMPTY, "Never");
    let impact = edit(&never, CONSOLIDATE_AFTER, json!("0s"), &fleet);
    assert_eq!(impact.replaced.len(), 2);
}

#[test]
fn opening_a_budget_counts_the_nodes_that_go_for_its_reasons() {
    let fleet = empty_and_used();
    let open = json!([{"nodes": "1"}]);

    let for_empty = edit(&closed_for("Empty"), BUDGETS, open.clone(), &fleet);
    assert_eq!(going(&for_empty), [EMPTY_NODE]);

    let for_drift = edit(&closed_for("Drifted"), BUDGETS, open, &fleet);
    assert!(for_drift.replaced.is_empty());

    let closed_by_day = json!([{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}]);
    let later = edit(&closed_for("Underutilized"), BUDGETS, closed_by_day, &fleet);
    assert_eq!(going(&later), [USED_NODE]);
    assert_eq!(later.pools[0].starts_at, Some(at("17:00")));
}

#[test]
fn allowing_spot_may_replace_on_demand_nodes_only_where_the_pool_consolidates() {
    let mut fleet = empty_and_used();
    for node in &mut fleet.nodes {
        set_label(node, CAPACITY_TYPE_LABEL, "on-demand");
    }
    let on_demand = json!([label_in(CAPACITY_TYPE_LABEL, &["on-demand"])]);
    let also_spot = json!([label_in(CAPACITY_TYPE_LABEL, &["on-demand", "spot"])]);

    let pool = with(&starter("NodePool"), REQUIREMENTS, on_demand);
    let impact = edit(&pool, REQUIREMENTS, also_spot.clone(), &fleet);
    assert_eq!(going(&impact), [USED_NODE]);

    let unconsolidated = with(&pool, CONSOLIDATE_AFTER, json!("Never"));
    let impact = edit(&unconsolidated, REQUIREMENTS, also_spot, &fleet);
    assert!(impact.replaced.is_empty());
}

#[test]
fn a_shorter_expiry_before_v1_counts_every_node_by_its_age() {
    let mut fleet = fleet(3);
    fleet.nodes[0].created_at = fleet.now - TimeDelta::days(25);
    fleet.nodes[1].created_at = fleet.now - TimeDelta::days(15);
    let at_20_days = ["n000 Expired will", "n001 Expired will", "n002 Expired may"];

    let beta = json!({
        "apiVersion": "karpenter.sh/v1beta1",
        "kind": "NodePool",
        "metadata": {"name": "general"},
        "spec": {
            "template": {"spec": {"nodeClassRef": {"name": "default"}, "requirements": []}},
            "disruption": {"expireAfter": "720h"},
        },
    });
    let shorter = edit(&beta, "spec.disruption.expireAfter", json!("480h"), &fleet);
    assert_eq!(going(&shorter), at_20_days);
    let never = edit(&beta, "spec.disruption.expireAfter", json!("Never"), &fleet);
    assert!(never.replaced.is_empty());

    for node in &mut fleet.nodes {
        node.templates = vec![Reference::new("Provisioner", "general")];
    }
    let alpha = starter("Provisioner");
    let shorter = edit(
        &alpha,
        "spec.ttlSecondsUntilExpired",
        json!(480 * 3_600),
        &fleet,
    );
    assert_eq!(going(&shorter), at_20_days);

    let other_class = edit(&alpha, "spec.providerRef.name", json!("other"), &fleet);
    assert_eq!(other_class.replaced.len(), 3);

    let unconsolidated = with(&alpha, "spec.consolidation.enabled", json!(false));
    let when_empty = edit(
        &unconsolidated,
        "spec.ttlSecondsAfterEmpty",
        json!(30),
        &fleet,
    );
    assert_eq!(when_empty.replaced.len(), 3);
}

#[test]
fn deleting_a_pool_removes_even_a_node_that_is_not_to_be_disrupted() {
    let mut fleet = fleet(2);
    fleet.nodes[0].is_held = true;
    let pool = starter("NodePool");
    let deletion = Step {
        wanted: None,
        after: None,
        ..step(&pool, &pool)
    };

    let impact = assess(&[deletion], &fleet, None);
    assert_eq!(
        impact.headline(),
        "Removes 2 of 2 nodes, at most 2 at a time"
    );
    assert!(impact.blockers.is_empty());
}

#[test]
fn a_pool_that_is_created_over_older_claims_may_replace_them() {
    let pool = starter("NodePool");
    let creation = [Step {
        before: None,
        ..step(&pool, &pool)
    }];

    let over_a_claim = assess(&creation, &fleet(1), None);
    assert_eq!(going(&over_a_claim), ["n000 NodePoolDrifted may"]);

    let in_an_empty_cluster = assess(&creation, &fleet(0), None);
    assert_eq!(in_an_empty_cluster.headline(), "Replaces no nodes");
}
