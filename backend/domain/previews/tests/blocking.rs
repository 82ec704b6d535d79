//! Tests of the nodes that are to go and cannot.

use serde_json::{Value, json};

use crate::domain::previews::blockers::{GuardedPod, PodBudget, guards};
use crate::domain::previews::tests::support::{
    BUDGETS, CONSOLIDATE_AFTER, NODE_LABELS, edit, fleet, starter, with,
};
use crate::domain::previews::view::Impact;
use crate::domain::templates::fleet::Fleet;

fn budget(name: &str, disruptions_allowed: i32) -> PodBudget {
    PodBudget {
        name: name.to_owned(),
        disruptions_allowed,
        lets_unready_pods_go: false,
    }
}

fn pod<'a>(node: &str, budgets: &[&'a PodBudget]) -> GuardedPod<'a> {
    GuardedPod {
        node_name: node.to_owned(),
        is_unready: false,
        budgets: budgets.to_vec(),
    }
}

/// The impact of a change that makes every node of a pool drift.
fn relabel(pool: &Value, fleet: &Fleet) -> Impact {
    edit(pool, NODE_LABELS, json!({"tier": "gold"}), fleet)
}

#[test]
fn two_budgets_on_one_pod_block_its_node_though_each_allows_an_eviction() {
    let by_app = budget("shop/by-app", 1);
    let by_tier = budget("shop/by-tier", 1);
    let pods = [pod("n000", &[&by_app, &by_tier]), pod("n001", &[&by_tier])];
    let mut fleet = fleet(2);
    fleet.guards = Some(guards(&pods));

    let impact = relabel(&starter("NodePool"), &fleet);
    assert_eq!(
        impact.replaced[0].blocked_by,
        ["shop/by-app", "shop/by-tier"]
    );
    assert!(impact.replaced[1].blocked_by.is_empty());
    assert!(
        impact.blockers[0]
            .detail
            .contains("the same pods as shop/by-tier")
    );
}

#[test]
fn a_budget_that_always_lets_unready_pods_go_blocks_only_for_ready_ones() {
    let lenient = PodBudget {
        lets_unready_pods_go: true,
        ..budget("shop/db", 0)
    };
    let pods = [
        GuardedPod {
            is_unready: true,
            ..pod("n000", &[&lenient])
        },
        pod("n001", &[&lenient]),
    ];
    assert_eq!(guards(&pods)[0].node_names, ["n001".to_owned()].into());
}

#[test]
fn a_grace_period_overrides_pods_for_drift_and_not_for_consolidation() {
    let closed = budget("shop/db", 0);
    let mut fleet = fleet(1);
    fleet.guards = Some(guards(&[pod("n000", &[&closed])]));
    fleet.nodes[0].has_deadline = true;
    fleet.nodes[0].pods = 1;
    let pool = starter("NodePool");

    let drifting = relabel(&pool, &fleet);
    assert!(drifting.blockers.is_empty());

    let consolidating = edit(&pool, CONSOLIDATE_AFTER, json!("0s"), &fleet);
    assert_eq!(consolidating.blockers.len(), 1);
}

#[test]
fn with_every_node_blocked_there_is_no_estimate() {
    let mut fleet = Fleet {
        seconds_per_replacement: Some(60),
        ..fleet(1)
    };
    fleet.nodes[0].is_held = true;
    let impact = relabel(&starter("NodePool"), &fleet);
    assert_eq!(impact.pools[0].estimated_seconds, None);
    assert_eq!(
        impact.blockers[0].in_words(),
        "its own do-not-disrupt annotation"
    );
}

#[test]
fn a_closed_budget_holds_each_node() {
    let open = starter("NodePool");
    let closed = with(
        &open,
        BUDGETS,
        json!([{"nodes": "0", "reasons": ["Drifted"]}]),
    );

    let held = relabel(&closed, &fleet(2)).replaced;
    assert!(held.iter().all(|node| node.held_by_budget));

    let free = relabel(&open, &fleet(2)).replaced;
    assert!(free.iter().all(|node| !node.held_by_budget));
}

#[test]
fn a_preview_says_what_it_did_not_check() {
    let mut fleet = fleet(1);
    let not_checked = relabel(&starter("NodePool"), &fleet).not_checked;
    assert!(not_checked[0].contains("PodDisruptionBudget"));

    // Now the cluster has been asked for its PodDisruptionBudgets.
    fleet.guards = Some(Vec::new());
    let not_checked = relabel(&starter("NodePool"), &fleet).not_checked;
    assert!(not_checked.is_empty());
}
