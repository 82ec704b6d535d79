//! What the planner makes of a workload whose number of pods has been changed.

use crate::domain::kubernetes::cluster_objects::{PodAutoscaler, PodBudget};
use crate::domain::plans::change::Change;
use crate::domain::plans::replicas::Workload;
use crate::domain::plans::request::{Scale, add_scale};
use crate::domain::plans::scenario::Scenario;
use crate::domain::plans::solver::tests::support::*;
use crate::domain::plans::view::KeptKind;

fn scale(scenario: &mut Scenario, workload: &str, pods: u32) {
    let workload = workload.to_owned();
    let mut change = Change::default();
    add_scale(&mut change, &[Scale { workload, pods }], scenario).unwrap();
    change.apply_to(scenario);
}

fn three_web_pods() -> Scenario {
    let mut scenario = cluster(vec![]);
    scenario.nodes = vec![node("one", "amd64.8", "a")];
    scenario.pods = vec![pods("web", 3, 500).on("one")];
    scenario
}

#[test]
fn a_budget_that_allowed_evictions_holds_the_last_pod() {
    let mut scenario = three_web_pods();
    scenario.objects.pod_budgets.push(PodBudget {
        namespace: "shop".to_owned(),
        selector: app("web"),
        min_available: Some("1".to_owned()),
        disruptions_allowed: Some(2),
        ..PodBudget::default()
    });

    scale(&mut scenario, "shop/Deployment/web", 1);

    assert_eq!(consolidate(&scenario).kept[0].kind, KeptKind::PodBudget);
}

#[test]
fn a_manifest_takes_no_pods_from_a_workload_that_the_cluster_autoscales() {
    let mut scenario = three_web_pods();
    scenario.objects.pod_autoscalers.push(PodAutoscaler {
        target: "shop/Deployment/web".to_owned(),
        min_replicas: 1,
        max_replicas: 10,
        ..PodAutoscaler::default()
    });
    let mut change = Change::default();
    change.workloads.push(Workload {
        name: "shop/Deployment/web".to_owned(),
        replicas: Some(1),
        template: Some(pods("web", 1, 500)),
        ..Workload::default()
    });

    change.apply_to(&mut scenario);
    assert_eq!(scenario.pods[0].count, 3);
    scale(&mut scenario, "shop/Deployment/web", 1);
    assert_eq!(scenario.pods[0].count, 1);
}

#[test]
fn a_stateful_set_grows_into_the_zone_of_a_claim_that_it_kept() {
    let mut scenario = three_web_pods();
    add_volume(&mut scenario, "c");
    scenario.objects.volume_claims[0].name = "data-db-1".to_owned();
    let mut first = pods("db", 1, 500).on("one");
    first.workload = "shop/StatefulSet/db".to_owned();
    first.volume_claims = vec!["data-db-0".to_owned()];
    scenario.pods.push(first);

    scale(&mut scenario, "shop/StatefulSet/db", 2);

    assert_eq!(provision(&scenario).launches[0].zones_allowed, ["c"]);
}
