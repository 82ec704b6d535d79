//! Consolidation, in the cases that no recording covers.

use serde_json::json;

use crate::domain::base::version::Version;
use crate::domain::kubernetes::cluster_objects::PodBudget;
use crate::domain::plans::scenario::Scenario;
use crate::domain::plans::solver::tests::support::*;
use crate::domain::plans::view::KeptKind;

/// Two large nodes with one small pod each.
fn underused() -> Scenario {
    let mut scenario = cluster(vec![]);
    scenario.nodes = vec![node("one", "amd64.8", "a"), node("two", "amd64.8", "b")];
    scenario.pods = vec![pods("web", 1, 500).on("one"), pods("web", 1, 500).on("two")];
    scenario
}

#[test]
fn a_budget_of_one_node_reaches_the_same_end_in_more_steps() {
    let mut scenario = underused();
    assert_eq!(consolidate(&scenario).steps.len(), 1);

    scenario.pools[0].manifest["spec"]["disruption"]["budgets"] = json!([{"nodes": "1"}]);
    let plan = consolidate(&scenario);
    assert_eq!(plan.steps.len(), 2);
    assert_eq!(launched_types(&plan), ["arm64.2"]);
}

#[test]
fn a_node_that_is_not_ready_uses_up_the_budget() {
    let mut scenario = underused();
    scenario.pools[0].manifest["spec"]["disruption"]["budgets"] = json!([{"nodes": "1"}]);
    scenario.nodes[1].is_unready = true;

    let plan = consolidate(&scenario);

    assert_eq!(plan.steps, []);
    assert_eq!(plan.kept[0].kind, KeptKind::Budget);
}

#[test]
fn a_pod_budget_without_a_status_is_worked_out_from_its_pods() {
    let plan_with = |min_available: &str| {
        let mut scenario = underused();
        scenario.objects.pod_budgets.push(PodBudget {
            namespace: "shop".to_owned(),
            name: "web".to_owned(),
            selector: app("web"),
            min_available: Some(min_available.to_owned()),
            ..PodBudget::default()
        });
        consolidate(&scenario)
    };

    assert_eq!(plan_with("50%").removed.len(), 2);
    assert_eq!(plan_with("51%").kept[0].object.as_deref(), Some("shop/web"));
    assert_eq!(plan_with("2").removed.len(), 0);
}

#[test]
fn with_the_gate_on_two_spot_nodes_merge_but_one_needs_15_cheaper_types() {
    let mut scenario = underused();
    scenario.pools = vec![pool("general", vec![one_of(CAPACITY_TYPE, &["spot"])])];
    scenario.consolidates_spot = true;
    for node in &mut scenario.nodes {
        node.labels.extend(labels(&[(CAPACITY_TYPE, "spot")]));
    }
    assert_eq!(launched_types(&consolidate(&scenario)), ["arm64.2"]);

    scenario.nodes.truncate(1);
    scenario.pods.truncate(1);
    let plan = consolidate(&scenario);
    assert_eq!(plan.kept[0].kind, KeptKind::SpotToSpot);
    assert!(plan.kept[0].summary.ends_with("and it finds 5."));
}

#[test]
fn a_balanced_pool_passes_up_a_small_saving() {
    let mut scenario = cluster(vec![]);
    scenario.nodes = vec![node("one", "amd64.4", "a")];
    scenario.pods = vec![pods("web", 3, 1_200).on("one")];
    assert_eq!(launched_types(&consolidate(&scenario)), ["arm64.4"]);

    scenario.pools[0].manifest["spec"]["disruption"]["consolidationPolicy"] = json!("Balanced");
    assert_eq!(consolidate(&scenario).kept[0].kind, KeptKind::Policy);
    scenario.pods[0].count = 1;
    assert_eq!(launched_types(&consolidate(&scenario)), ["arm64.2"]);
}

#[test]
fn from_1_14_the_dearest_node_goes_first_and_before_that_the_one_with_fewest_pods() {
    let mut scenario = cluster(vec![one_of(ARCH, &["amd64"])]);
    scenario.pools[0].manifest["spec"]["disruption"]["budgets"] = json!([{"nodes": "1"}]);
    scenario.nodes = vec![
        node("large", "amd64.16", "a"),
        node("small", "amd64.2", "a"),
    ];
    scenario.pods = vec![
        pods("web", 2, 100).on("large"),
        pods("db", 1, 100).on("small"),
    ];

    assert_eq!(consolidate(&scenario).steps[0].removed, ["large"]);
    scenario.version = Some(Version(1, 13, 0));
    assert_eq!(consolidate(&scenario).steps[0].removed, ["small"]);
}

#[test]
fn a_node_whose_pods_cost_nothing_to_evict_goes_as_empty_and_they_get_another() {
    let mut scenario = underused();
    scenario.pools[0].manifest["spec"]["disruption"]["consolidationPolicy"] = json!("WhenEmpty");
    let expendable = pods("web", 1, 500).with(|pod| pod.deletion_cost = i32::MIN);
    scenario.pods = vec![expendable.on("one")];

    let plan = consolidate(&scenario);

    assert_eq!(plan.removed, ["one", "two"]);
    assert_eq!(launched_types(&plan), ["arm64.2"]);
}

#[test]
fn nodes_of_a_pool_that_is_not_known_stay_with_a_note() {
    let mut scenario = underused();
    scenario.pools = vec![pool("other", vec![])];

    let plan = consolidate(&scenario);

    assert_eq!(plan.steps, []);
    assert!(has_note(&plan, "nor consolidates them: general."));
}
