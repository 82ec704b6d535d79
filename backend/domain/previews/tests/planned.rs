//! Tests of what a preview takes from the planner: its problems, its launches and its cost.

use serde_json::json;

use crate::domain::plans::gate::Gate;
use crate::domain::previews::effect::{Effect, Fate};
use crate::domain::previews::prediction::Prediction;
use crate::domain::previews::step::Step;
use crate::domain::previews::tests::cluster::{ARCH_LABEL, Cluster, pod, pool_buying, pool_of};
use crate::domain::previews::tests::support::{CONSOLIDATE_AFTER, NODE_LABELS, going, step, with};
use crate::domain::previews::view::{CostRange, Impact};

const ON_AMD64: &[(&str, &str)] = &[(ARCH_LABEL, "amd64")];
const ON_ARM64: &[(&str, &str)] = &[(ARCH_LABEL, "arm64")];

/// No two pods of this size share a node.
const LARGE: i64 = 1_500;

fn effect(impact: &Impact) -> &Effect {
    impact.effect.as_ref().unwrap()
}

fn gates(impact: &Impact) -> Vec<Gate> {
    impact.problems.iter().map(|problem| problem.gate).collect()
}

#[test]
fn the_cost_follows_from_the_launches_of_the_plan() {
    let impact = Cluster::running(3, LARGE).change(&pool_of(&["m5"]), &pool_of(&["m6a", "m7i"]));
    assert_eq!(
        impact.headline(),
        "Replaces 3 of 3 nodes, at most 1 at a time: -$43.80 a month (-20%)"
    );
    assert!(effect(&impact).cost.explanation()[0].contains("of the $219 a month"));

    let sum = impact.cost.last().unwrap();
    assert_eq!(sum.group, CostRange::ALL);
    assert_eq!(
        json!([sum.nodes, sum.before, sum.least_after, sum.most_after]),
        json!([3, "0.3", "0.24", "0.24"])
    );

    let allowed = impact.pools[0].types_after.as_ref().unwrap();
    assert_eq!(allowed.instance_types.len(), 2);
    let prices = json!([allowed.least_per_hour, allowed.most_per_hour]);
    assert_eq!(prices, json!(["0.08", "0.12"]));

    let prediction = Prediction::of(&impact).unwrap();
    assert_eq!(prediction.going.len(), 3);
    assert_eq!(prediction.launches[0].nodes, 3);
}

#[test]
fn a_node_whose_pods_fit_no_pool_cannot_move() {
    let mut cluster = Cluster::running(3, LARGE);
    cluster.pods[2] = pod("Deployment/cart", Some(2), LARGE, ON_AMD64);

    let impact = cluster.change(&pool_of(&["m5"]), &pool_of(&["m7g"]));
    assert_eq!(impact.headline(), "1 pod of shop/cart would fit no pool");
    assert_eq!(impact.replaced[0].name, "n002");
    assert_eq!(impact.replaced[0].fate, Some(Fate::CannotMove));
    assert_eq!(impact.replaced[0].blocked_by.len(), 1);
    assert_eq!(effect(&impact).stranded[0].running_pods, 1);
    assert_eq!(json!(effect(&impact).cost.change_per_hour), "-0.08");
    assert!(impact.not_checked[0].contains("images were not checked"));
}

#[test]
fn pods_that_wait_with_or_without_the_change_are_not_its_fault() {
    let mut cluster = Cluster::running(1, LARGE);
    cluster.pods.push(pod("Job/huge", None, 64_000, &[]));
    // This one gets a node in any case, which costs the change nothing.
    cluster.pods.push(pod("Job/large", None, LARGE, &[]));
    let pool = pool_of(&["m5"]);

    let impact = cluster.change(&pool, &with(&pool, "spec.weight", json!(5)));
    assert_eq!(impact.headline(), "Replaces no nodes");
    assert_eq!(impact.plan.as_ref().unwrap().unschedulable.len(), 1);
    assert_eq!(impact.plan.as_ref().unwrap().launches.len(), 1);
    assert_eq!(effect(&impact).waiting_pods, 1);
    assert!(Prediction::of(&impact).is_none());
}

#[test]
fn a_change_is_credited_with_the_waiting_pods_that_it_lets_start_or_strands() {
    let mut cluster = Cluster::running(1, LARGE);
    cluster.pods.push(pod("Job/build", None, LARGE, ON_ARM64));
    let never = |families| with(&pool_of(families), CONSOLIDATE_AFTER, json!("Never"));

    let opened = cluster.change(&never(&["m5"]), &never(&["m5", "m7g"]));
    assert_eq!(effect(&opened).started_pods, 1);
    assert_eq!(
        opened.headline(),
        "Replaces no nodes: +$43.80 a month (+60%)"
    );

    let closed = cluster.change(&never(&["m5", "m7g"]), &never(&["m5"]));
    assert_eq!(closed.headline(), "1 pod of shop/build would fit no pool");
    assert_eq!(effect(&closed).stranded[0].running_pods, 0);
}

#[test]
fn deleting_the_only_pool_strands_its_pods_and_still_removes_its_nodes() {
    let pool = pool_of(&["m5"]);
    let impact = Cluster::running(2, LARGE).preview(Step {
        wanted: None,
        after: None,
        ..step(&pool, &pool)
    });
    assert_eq!(impact.headline(), "2 pods of shop/web would fit no pool");
    assert!(impact.blockers.is_empty());
    assert_eq!(json!(effect(&impact).cost.afterwards_per_hour), "0");
}

#[test]
fn only_a_limit_that_the_change_lowers_below_present_use_is_a_problem() {
    let cluster = Cluster::running(3, LARGE);
    let limited = |cpus: &str| with(&pool_of(&["m5"]), "spec.limits.cpu", json!(cpus));

    assert_eq!(
        cluster.change(&limited("200"), &limited("4")).headline(),
        "The pool general would be limited to 4 vCPUs, but uses 6 vCPUs"
    );
    assert_eq!(gates(&cluster.change(&limited("200"), &limited("6"))), []);
    assert_eq!(gates(&cluster.change(&limited("2"), &limited("4"))), []);
}

#[test]
fn a_pool_with_no_type_left_strands_its_pods_too() {
    let impact = Cluster::running(1, LARGE).change(&pool_of(&["m5"]), &pool_of(&["z9"]));
    assert_eq!(gates(&impact), [Gate::Unschedulable, Gate::NoInstanceType]);
}

#[test]
fn stateful_pods_that_move_to_spot_are_a_problem() {
    let mut cluster = Cluster::running(2, LARGE);
    cluster.pods[0] = pod("StatefulSet/db", Some(0), LARGE, &[]);
    let impact = cluster.change(&pool_of(&["m5"]), &pool_buying(&["m5"], &["spot"]));
    assert_eq!(impact.headline(), "1 pod of shop/db would move to spot");

    // A pool that only gains spot drifts nothing, and this node is held. But it will expire.
    cluster.pods[0].is_protected = true;
    let either = pool_buying(&["m5"], &["spot", "on-demand"]);
    let impact = cluster.change(&pool_of(&["m5"]), &either);
    assert_eq!(impact.headline(), "1 pod of shop/db would move to spot");
}

#[test]
fn a_widening_counts_the_nodes_that_consolidation_then_replaces() {
    let cluster = Cluster::running(1, LARGE);
    let widened = |family| cluster.change(&pool_of(&["m5"]), &pool_of(&["m5", family]));

    let cheaper = widened("m6a");
    assert_eq!(going(&cheaper), ["n000 Underutilized may"]);
    assert_eq!(json!(effect(&cheaper).cost.change_per_hour), "-0.02");

    let dearer = widened("m7i");
    assert_eq!(dearer.headline(), "Replaces no nodes");
    assert_eq!(dearer.objects[0].changes[0].nodes, 0);

    // What has no known price may be cheaper.
    assert_eq!(going(&widened("m8g")), ["n000 Underutilized may"]);
}

#[test]
fn a_cheaper_type_that_no_pod_can_use_replaces_nothing() {
    let mut cluster = Cluster::running(1, LARGE);
    cluster.pods[0] = pod("Deployment/cart", Some(0), LARGE, ON_AMD64);
    let impact = cluster.change(&pool_of(&["m5"]), &pool_of(&["m5", "m7g"]));
    assert_eq!(impact.headline(), "Replaces no nodes");
}

#[test]
fn a_change_is_not_credited_with_what_consolidation_would_do_anyway() {
    // The pods of both nodes fit on one.
    let cluster = Cluster::running(2, 500);

    let widened = cluster.change(&pool_of(&["m5"]), &pool_of(&["m5", "m6a"]));
    let cost = &effect(&widened).cost;
    assert_eq!(
        json!([
            cost.change_per_hour,
            cost.anyway_per_hour,
            cost.afterwards_per_hour
        ]),
        json!(["-0.02", "-0.1", "0.08"])
    );
    let said_apart = "Consolidation would remove 1 node and change the cost by -$73.00 a month";
    assert!(cost.explanation()[1].starts_with(said_apart));

    let to_no_avail = cluster.change(&pool_of(&["m5"]), &pool_of(&["m5", "m7i"]));
    assert_eq!(effect(&to_no_avail).moved_pods, 0);

    let pool = pool_of(&["m5"]);
    let switched_on = cluster.change(&with(&pool, CONSOLIDATE_AFTER, json!("Never")), &pool);
    let summary = effect(&switched_on).cost.summary.as_deref();
    assert_eq!(summary, Some("-$73.00 a month (-50%)"));

    let unrelated = cluster.change(&pool, &with(&pool, "spec.weight", json!(5)));
    assert!(unrelated.plan.unwrap().removed.is_empty());
}

#[test]
fn without_types_or_pods_nothing_is_said_to_fit_or_not_to() {
    let without_types = Cluster {
        types: Vec::new(),
        ..Cluster::running(2, LARGE)
    };
    let without_pods = Cluster {
        pods: Vec::new(),
        pods_are_unknown: true,
        ..Cluster::running(2, LARGE)
    };
    let pool = pool_of(&["m5"]);

    for cluster in [without_types, without_pods] {
        let impact = cluster.change(&pool, &with(&pool, NODE_LABELS, json!({"tier": "gold"})));
        assert_eq!(
            impact.headline(),
            "Replaces 2 of 2 nodes, at most 1 at a time"
        );
        assert_eq!(impact.replaced[0].fate, Some(Fate::Unknown));
        assert_eq!(effect(&impact).cost.change_per_hour, None);
        assert!(impact.why_unchecked(Gate::Unschedulable).is_some());
        assert!(impact.not_checked[0].contains("pods fit elsewhere was not checked"));
        assert!(Prediction::of(&impact).is_none());
    }
}

#[test]
fn a_preview_is_outdated_by_a_problem_that_it_did_not_have() {
    let mut cluster = Cluster::running(1, LARGE);
    let previewed = cluster.change(&pool_of(&["m5"]), &pool_of(&["m7g"]));

    cluster
        .pods
        .push(pod("Deployment/cart", Some(0), 100, ON_AMD64));
    let now = cluster.change(&pool_of(&["m5"]), &pool_of(&["m7g"]));
    assert!(previewed.outdated_by(&now).unwrap().contains("shop/cart"));
    assert_eq!(now.outdated_by(&now), None);
}
