//! Nodes that go without having drifted.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::domain::base::money::Amount;
use crate::domain::base::time::at;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::previews::assess::assess;
use crate::domain::previews::step::Step;
use crate::domain::previews::tests::{deletion, edit, fleet, going, priced, starter, step, with};
use crate::domain::previews::verdict::Gate;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::resolved::Resolved;

const WAIT: &str = "spec.disruption.consolidateAfter";
const POLICY: &str = "spec.disruption.consolidationPolicy";
const BUDGETS: &str = "spec.disruption.budgets";
const REQUIREMENTS: &str = "spec.template.spec.requirements";

fn static_pool(replicas: i64) -> Value {
    with(
        &with(&starter("NodePool"), "spec.limits", json!({})),
        "spec.replicas",
        json!(replicas),
    )
}

/// `n000` is empty, and `n001` runs pods.
fn empty_and_used() -> Fleet {
    let mut fleet = fleet(2);
    fleet.nodes[1].pods = 3;
    fleet
}

fn consolidating(policy: &str, wait: &str) -> Value {
    with(
        &with(&starter("NodePool"), POLICY, json!(policy)),
        WAIT,
        json!(wait),
    )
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
    assert!(
        none_left.blockers.is_empty() && none_left.replaced.iter().all(|node| !node.held_by_budget)
    );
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
    assert_eq!(halved.gate(1), Gate::TooMany);
    assert_eq!(halved.gate(2), Gate::Passed);

    assert_eq!(
        edit(&pool, "spec.replicas", json!(9), &fleet).headline(),
        "Replaces no nodes"
    );
    fleet.nodes[0].is_leaving = true;
    assert_eq!(
        edit(&pool, "spec.replicas", json!(3), &fleet).headline(),
        "Replaces no nodes"
    );
}

#[test]
fn the_surplus_is_counted_on_top_of_the_nodes_that_drift() {
    let mut fleet = fleet(4);
    fleet.nodes[0].labels.insert(
        "topology.kubernetes.io/zone".to_owned(),
        "us-east-1b".to_owned(),
    );
    let zone =
        json!([{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["us-east-1a"]}]);
    let after = with(&static_pool(2), REQUIREMENTS, zone);
    let impact = assess(
        &[step(&static_pool(4), &after, &Resolved::default())],
        &fleet,
    );
    assert_eq!(
        impact.headline(),
        "Replaces 1 of 4 nodes and maybe 2 more, at most 3 at a time"
    );
}

#[test]
fn consolidation_that_comes_sooner_or_reaches_further_may_remove_nodes() {
    const EMPTY: &str = "WhenEmpty";
    const ALL: &str = "WhenEmptyOrUnderutilized";
    let empty = "n000 Empty may";
    let used = "n001 Underutilized may";
    for (before, after, expected) in [
        (
            consolidating(ALL, "Never"),
            consolidating(ALL, "0s"),
            vec![empty, used],
        ),
        (
            consolidating(ALL, "1h"),
            consolidating(ALL, "5m"),
            vec![empty, used],
        ),
        (
            consolidating(EMPTY, "Never"),
            consolidating(EMPTY, "5m"),
            vec![empty],
        ),
        (
            consolidating(EMPTY, "5m"),
            consolidating(ALL, "1h"),
            vec![used],
        ),
        (
            consolidating("Balanced", "5m"),
            consolidating(ALL, "5m"),
            vec![used],
        ),
        (consolidating(ALL, "5m"), consolidating(ALL, "1h"), vec![]),
        (consolidating(ALL, "5m"), consolidating(ALL, "300s"), vec![]),
        (consolidating(ALL, "5m"), consolidating(EMPTY, "5m"), vec![]),
        (
            consolidating(EMPTY, "Never"),
            consolidating(ALL, "Never"),
            vec![],
        ),
        (
            with(&static_pool(2), WAIT, json!("Never")),
            static_pool(2),
            vec![],
        ),
    ] {
        let impact = assess(
            &[step(&before, &after, &Resolved::default())],
            &empty_and_used(),
        );
        assert_eq!(
            going(&impact),
            expected,
            "{} to {}",
            before["spec"]["disruption"],
            after["spec"]["disruption"]
        );
    }
    let switched_on = edit(
        &consolidating(ALL, "Never"),
        WAIT,
        json!("0s"),
        &empty_and_used(),
    );
    assert_eq!(
        switched_on.headline(),
        "May remove 2 of 2 nodes, at most 1 at a time"
    );
}

#[test]
fn where_pods_cannot_be_seen_any_node_may_be_empty() {
    let fleet = Fleet {
        pods_are_unknown: true,
        ..empty_and_used()
    };
    assert_eq!(
        edit(
            &consolidating("WhenEmpty", "Never"),
            WAIT,
            json!("0s"),
            &fleet
        )
        .replaced
        .len(),
        2
    );
}

#[test]
fn opening_a_budget_counts_the_nodes_that_go_for_its_reasons() {
    let closed = |reason: &str| {
        with(
            &starter("NodePool"),
            BUDGETS,
            json!([{"nodes": "0", "reasons": [reason]}]),
        )
    };
    let open = json!([{"nodes": "1"}]);
    assert_eq!(
        going(&edit(
            &closed("Empty"),
            BUDGETS,
            open.clone(),
            &empty_and_used()
        )),
        ["n000 Empty may"]
    );
    assert!(
        edit(&closed("Drifted"), BUDGETS, open, &empty_and_used())
            .replaced
            .is_empty()
    );

    // Closed now, and open from 17:00.
    let by_day = json!([{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}]);
    let later = edit(&closed("Underutilized"), BUDGETS, by_day, &empty_and_used());
    assert_eq!(going(&later), ["n001 Underutilized may"]);
    assert_eq!(later.pools[0].starts_at, Some(at("17:00")));
}

#[test]
fn allowing_spot_may_replace_on_demand_nodes_only_where_the_pool_consolidates() {
    let bought = |ways: Value| json!([{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ways}]);
    let mut fleet = empty_and_used();
    for node in &mut fleet.nodes {
        node.labels.insert(
            "karpenter.sh/capacity-type".to_owned(),
            "on-demand".to_owned(),
        );
    }
    let pool = with(
        &starter("NodePool"),
        REQUIREMENTS,
        bought(json!(["on-demand"])),
    );
    let both = bought(json!(["on-demand", "spot"]));
    assert_eq!(
        going(&edit(&pool, REQUIREMENTS, both.clone(), &fleet)),
        ["n001 Underutilized may"]
    );
    assert!(
        edit(
            &with(&pool, WAIT, json!("Never")),
            REQUIREMENTS,
            both,
            &fleet
        )
        .replaced
        .is_empty()
    );
}

#[test]
fn allowing_another_type_may_replace_a_node_unless_that_type_is_known_to_cost_more() {
    let mut fleet = priced(
        empty_and_used(),
        &[
            ("m5.large", 2, "0.096"),
            ("m6a.large", 2, "0.08"),
            ("m7i.large", 2, "0.11"),
        ],
    );
    fleet.nodes[1].price = Some(Amount {
        amount: fleet.prices[0].price.rate,
        currency: "USD".into(),
    });
    let on_demand =
        json!({"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]});
    let family = |names: Value| json!({"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": names});
    let families = |names: Value| json!([on_demand, family(names)]);
    let pool = with(&starter("NodePool"), REQUIREMENTS, families(json!(["m5"])));
    let with_family = |name: &str| {
        going(&edit(
            &pool,
            REQUIREMENTS,
            families(json!(["m5", name])),
            &fleet,
        ))
    };
    assert_eq!(with_family("m6a"), ["n001 Underutilized may"]);
    assert!(with_family("m7i").is_empty());
    assert_eq!(
        with_family("m8g"),
        ["n001 Underutilized may"],
        "nothing is known of that family"
    );

    let with_spot = with(&pool, REQUIREMENTS, json!([family(json!(["m5"]))]));
    let widened = edit(
        &with_spot,
        REQUIREMENTS,
        json!([family(json!(["m5", "m7i"]))]),
        &fleet,
    );
    assert_eq!(
        going(&widened),
        ["n001 Underutilized may"],
        "its spot price is not known"
    );

    fleet.prices.pop();
    let without_price = edit(&pool, REQUIREMENTS, families(json!(["m5", "m7i"])), &fleet);
    assert_eq!(going(&without_price), ["n001 Underutilized may"]);
}

#[test]
fn a_shorter_expiry_before_v1_counts_every_node_by_its_age() {
    let mut fleet = fleet(3);
    fleet.nodes[0].created_at = fleet.now - TimeDelta::days(25);
    fleet.nodes[1].created_at = fleet.now - TimeDelta::days(15);
    let class = json!({"nodeClassRef": {"name": "default"}, "requirements": []});
    let beta = json!({
        "apiVersion": "karpenter.sh/v1beta1", "kind": "NodePool", "metadata": {"name": "general"},
        "spec": {"template": {"spec": class}, "disruption": {"expireAfter": "720h"}},
    });
    let expected = ["n000 Expired will", "n001 Expired will", "n002 Expired may"];
    assert_eq!(
        going(&edit(
            &beta,
            "spec.disruption.expireAfter",
            json!("480h"),
            &fleet
        )),
        expected
    );
    assert!(
        edit(&beta, "spec.disruption.expireAfter", json!("Never"), &fleet)
            .replaced
            .is_empty()
    );

    for node in &mut fleet.nodes {
        node.templates = vec![Reference::new("Provisioner", "general")];
    }
    let alpha = starter("Provisioner");
    assert_eq!(
        going(&edit(
            &alpha,
            "spec.ttlSecondsUntilExpired",
            json!(480 * 3_600),
            &fleet
        )),
        expected
    );
    assert_eq!(
        edit(&alpha, "spec.providerRef.name", json!("other"), &fleet)
            .replaced
            .len(),
        3
    );
    let idle = with(&alpha, "spec.consolidation.enabled", json!(false));
    assert_eq!(
        edit(&idle, "spec.ttlSecondsAfterEmpty", json!(30), &fleet)
            .replaced
            .len(),
        3
    );
}

#[test]
fn deleting_a_pool_removes_even_a_node_that_is_not_to_be_disrupted() {
    let mut fleet = fleet(2);
    fleet.nodes[0].is_held = true;
    let impact = assess(&[deletion(&starter("NodePool"))], &fleet);
    assert_eq!(
        impact.headline(),
        "Removes 2 of 2 nodes, at most 2 at a time"
    );
    assert!(impact.blockers.is_empty());
}

#[test]
fn a_pool_that_is_created_over_older_claims_may_replace_them() {
    let pool = starter("NodePool");
    let creation = Step {
        before: None,
        ..step(&pool, &pool, &Resolved::default())
    };
    assert_eq!(
        going(&assess(std::slice::from_ref(&creation), &fleet(1))),
        ["n000 NodePoolDrifted may"]
    );
    assert_eq!(
        assess(&[creation], &fleet(0)).headline(),
        "Replaces no nodes"
    );
}
