//! Where pending pods go, in the cases that no recording covers.

use std::sync::Arc;

use serde_json::json;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::version::Version;
use crate::domain::kubernetes::cluster_objects::{DaemonSet, Namespace};
use crate::domain::kubernetes::constraints::PodTerm;
use crate::domain::kubernetes::selector::{Expression, Operator, Selector};
use crate::domain::plans::gate::problems;
use crate::domain::plans::machine_type::HourlyPrice;
use crate::domain::plans::solver::tests::support::*;
use crate::domain::plans::view::ReasonKind;

#[test]
fn a_pod_launches_in_the_zone_of_its_volume_or_is_told_why_not() {
    let mut scenario = cluster(vec![one_of(ZONE, &["a", "b"])]);
    for zone in ["b", "c"] {
        let mut database = pods(&format!("db-{zone}"), 1, 500);
        database.volume_claims = vec![add_volume(&mut scenario, zone)];
        scenario.pods.push(database);
    }

    let plan = provision(&scenario);

    assert_eq!(plan.launches[0].zones_allowed, ["b"]);
    assert_eq!(reason_kinds(&plan), [ReasonKind::Volume]);
    assert_eq!(
        plan.unschedulable[0].reasons[0].summary,
        "The pod's volume needs `topology.kubernetes.io/zone=c`, but pool general has \
         `topology.kubernetes.io/zone In a, b`."
    );
}

#[test]
fn two_volumes_in_different_zones_fit_nowhere_and_a_missing_one_is_noted() {
    let mut scenario = cluster(vec![]);
    let mut torn = pods("torn", 1, 500);
    torn.volume_claims = vec![
        add_volume(&mut scenario, "a"),
        add_volume(&mut scenario, "b"),
    ];
    let mut unknown = pods("unknown", 1, 500);
    unknown.volume_claims = vec!["elsewhere".to_owned()];
    scenario.pods = vec![torn, unknown];

    let plan = provision(&scenario);

    assert_eq!(reason_kinds(&plan), [ReasonKind::Volume]);
    assert_eq!(plan.launches.len(), 1);
    assert!(has_note(
        &plan,
        "volumes of shop/Deployment/unknown were not"
    ));
}

#[test]
fn a_daemon_for_one_architecture_counts_on_the_other_only_before_1_14() {
    let mut scenario = cluster(vec![]);
    let agent = pods("agent", 1, 1_000).selecting(ARCH, "amd64");
    scenario.objects.daemon_sets.push(DaemonSet {
        constraints: (*agent.constraints).clone(),
        ..DaemonSet::default()
    });
    scenario.pods = vec![pods("web", 1, 1_500)];

    assert_eq!(launched_types(&provision(&scenario)), ["arm64.2"]);
    scenario.version = Some(Version(1, 13, 0));
    assert_eq!(launched_types(&provision(&scenario)), ["arm64.4"]);
}

#[test]
fn a_pool_at_its_limit_of_nodes_launches_one_more_before_1_11() {
    let mut scenario = cluster(vec![]);
    scenario.pools[0].manifest["spec"]["limits"] = json!({"nodes": 1});
    scenario.nodes = vec![node("old", "amd64.2", "a")];
    scenario.pods = vec![pods("web", 1, 3_000)];

    assert_eq!(reason_kinds(&provision(&scenario)), [ReasonKind::Limit]);
    scenario.version = Some(Version(1, 10, 0));
    assert_eq!(launched_types(&provision(&scenario)), ["arm64.4"]);
}

#[test]
fn kube_scheduler_binds_against_a_preference_before_karpenter_can_buy_a_node_for_it() {
    let mut scenario = cluster(vec![]);
    let apart = PodTerm {
        weight: Some(100),
        ..term("web", HOSTNAME)
    };
    scenario.pods = vec![pods("web", 3, 500).with(|pod| pod.anti_affinity.push(apart))];
    assert_eq!(provision(&scenario).launches.len(), 3);

    scenario.nodes = vec![node("old", "amd64.4", "a")];
    let plan = provision(&scenario);
    assert_eq!(plan.launches.len(), 0);
    assert_eq!(plan.placements[0].pods, 3);
}

#[test]
fn the_anti_affinity_of_a_running_pod_keeps_pods_of_selected_namespaces_away() {
    let mut scenario = cluster(vec![]);
    scenario.nodes = vec![node("old", "amd64.4", "a")];
    let against_team = PodTerm {
        namespace_selector: Some(Selector(vec![Expression::equals("team", "data")])),
        ..term("batch", ZONE)
    };
    let guard = pods("guard", 1, 100).with(|pod| pod.anti_affinity.push(against_team));
    let mut batch = pods("batch", 1, 100);
    batch.namespace = "jobs".to_owned();
    scenario.pods = vec![guard.on("old"), batch];
    assert_eq!(provision(&scenario).placements.len(), 1);

    scenario.objects.namespaces.push(Namespace {
        name: "jobs".to_owned(),
        labels: labels(&[("team", "data")]),
    });
    assert_eq!(provision(&scenario).launches[0].zones_allowed, ["b", "c"]);
}

#[test]
fn bounds_of_the_pool_and_of_the_pod_are_intersected() {
    let mut scenario = cluster(vec![
        json!({"key": "cpus", "operator": "Gt", "values": ["2"]}),
    ]);
    let below = |bound: &str| {
        let expression = Expression {
            operator: Operator::Lt,
            ..Expression::equals("cpus", bound)
        };
        pods("web", 2, 3_000).with(|pod| pod.required_nodes.push(Selector(vec![expression])))
    };

    scenario.pods = vec![below("8")];
    assert_eq!(
        launched_types(&provision(&scenario)),
        ["arm64.4", "arm64.4"]
    );
    scenario.pods = vec![below("3")];
    assert_eq!(reason_kinds(&provision(&scenario)), [ReasonKind::Selector]);
}

#[test]
fn a_pool_with_a_label_of_any_value_launches_a_node_for_each_value_that_pods_ask_for() {
    let mut scenario = cluster(vec![json!({"key": "team", "operator": "Exists"})]);
    scenario.pods = vec![
        pods("one", 1, 100).selecting("team", "red"),
        pods("two", 1, 100).selecting("team", "blue"),
        pods("three", 1, 100).selecting("team", "red"),
    ];

    let plan = provision(&scenario);

    let pod_counts: Vec<u32> = plan.launches.iter().map(|launch| launch.pods).collect();
    assert_eq!(pod_counts, [2, 1]);
}

#[test]
fn an_unknown_spot_price_stays_unknown() {
    let mut scenario = cluster(vec![one_of(CAPACITY_TYPE, &["spot", "on-demand"])]);
    let types = &mut Arc::make_mut(&mut scenario.pools[0].types).types;
    for offering in types.iter_mut().flat_map(|known| &mut known.offerings) {
        if offering.capacity_type == CapacityType::Spot {
            offering.price = HourlyPrice::default();
        }
    }
    scenario.pods = vec![pods("web", 1, 500)];

    let plan = provision(&scenario);

    assert_eq!(plan.launches[0].capacity_type, CapacityType::Spot);
    assert_eq!(plan.launches[0].price_per_hour, None);
    assert_eq!(plan.price_per_hour_after, None);
    assert_eq!(plan.change_per_hour, None);
    assert!(has_note(&plan, "No price is known for spot arm64.2"));
}

#[test]
fn the_type_is_chosen_by_its_list_price_and_costs_what_the_user_pays() {
    let mut scenario = cluster(vec![]);
    for known in &mut Arc::make_mut(&mut scenario.pools[0].types).types {
        let paid = if known.name == "arm64.2" {
            "0.07"
        } else {
            "0.01"
        };
        for offering in &mut known.offerings {
            offering.price.paid = money(paid);
        }
    }
    scenario.pods = vec![pods("web", 1, 500)];

    let plan = provision(&scenario);

    assert_eq!(launched_types(&plan), ["arm64.2"]);
    assert_eq!(plan.change_per_hour, money("0.07"));
}

#[test]
fn a_label_that_the_catalogue_does_not_know_is_taken_as_met_and_noted() {
    let hypervisor = "karpenter.k8s.aws/instance-hypervisor";
    let mut scenario = cluster(vec![one_of(hypervisor, &["nitro"])]);
    scenario.pods = vec![pods("web", 1, 500)];
    assert_eq!(
        reason_kinds(&provision(&scenario)),
        [ReasonKind::NoCapacity]
    );

    let types = Arc::make_mut(&mut scenario.pools[0].types);
    types.unknown_labels.insert(hypervisor.to_owned());
    let plan = provision(&scenario);
    assert_eq!(plan.launches.len(), 1);
    assert!(has_note(&plan, hypervisor));
}

#[test]
fn pods_that_a_later_batch_places_are_told_from_those_that_fit_nowhere() {
    let mut scenario = cluster(vec![]);
    let one_per_zone = pods("db", 3, 500).with(|pod| pod.anti_affinity.push(term("db", ZONE)));
    scenario.pods = vec![one_per_zone];

    let plan = provision(&scenario);
    assert_eq!(plan.unschedulable[0].pods, 2);
    assert_eq!(problems(&plan), []);
    let later = plan.later.unwrap();
    assert_eq!(later.launches, 2);
    assert_eq!(later.price_per_hour, money("0.16"));

    scenario.pods[0].count = 4;
    let found = problems(&provision(&scenario));
    assert_eq!(found[0].summary, "1 pod of shop/db would fit no pool");
}

#[test]
fn each_pool_gives_its_own_reason_and_a_static_pool_is_filled_up() {
    let mut scenario = cluster(vec![one_of(ARCH, &["arm64"])]);
    let mut broken = pool("broken", vec![]);
    broken.unready_because = Some("its class is missing".to_owned());
    let mut fixed = pool("fixed", vec![]);
    fixed.manifest["spec"]["replicas"] = json!(2);
    scenario.pools.extend([broken, fixed]);
    scenario.pods = vec![pods("web", 1, 500).selecting(ARCH, "amd64")];

    let plan = provision(&scenario);

    let expected = [ReasonKind::Selector, ReasonKind::NoPool, ReasonKind::NoPool];
    assert_eq!(reason_kinds(&plan), expected);
    assert_eq!(launched_types(&plan), ["arm64.2", "arm64.2"]);
}

#[test]
fn gated_and_fargate_pods_are_left_out_and_one_that_claims_devices_gets_no_node() {
    let mut scenario = cluster(vec![]);
    scenario.pods = vec![
        pods("gated", 1, 500).with(|pod| pod.is_gated = true),
        pods("trainer", 1, 500).with(|pod| pod.claims_devices = true),
        pods("serverless", 1, 500),
    ];
    scenario.pods[2].labels = Arc::new(labels(&[("eks.amazonaws.com/fargate-profile", "shop")]));

    let plan = provision(&scenario);

    assert_eq!(plan.launches.len(), 0);
    assert_eq!(plan.unschedulable[0].workload, "shop/Deployment/trainer");
    assert!(has_note(
        &plan,
        "shop/Deployment/gated have a scheduling gate"
    ));
}

#[test]
fn absurd_requests_are_too_large_and_do_not_overflow() {
    let mut scenario = cluster(vec![]);
    scenario.nodes = vec![node("old", "amd64.2", "a")];
    scenario.pods = vec![pods("old", 3, i64::MAX).on("old"), pods("new", 3, i64::MAX)];

    assert_eq!(reason_kinds(&provision(&scenario)), [ReasonKind::TooLarge]);
}

#[test]
fn kube_scheduler_fills_the_hosts_of_a_spread_in_turn_before_karpenter_adds_one() {
    let mut scenario = cluster(vec![]);
    scenario.nodes = vec![node("one", "amd64.4", "a"), node("two", "amd64.2", "a")];
    let web = |count| pods("web", count, 600).with(|pod| pod.spreads.push(spread("web", HOSTNAME)));
    scenario.pods = vec![web(1).on("one"), web(1).on("two"), web(6)];

    let plan = provision(&scenario);

    // The smaller node is full at three pods, so the larger one may have four.
    let placed: Vec<u32> = plan.placements.iter().map(|own| own.pods).collect();
    assert_eq!(placed, [3, 2]);
    assert_eq!(plan.launches.len(), 1);
}
