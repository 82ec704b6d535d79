//! How a node's cost is split among the namespaces and workloads of its pods.

use rust_decimal::{Decimal, dec};

use crate::domain::base::time::{Range, at};
use crate::domain::costs::query::{Attribute, CostQuery};
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::observations::observation::{Observation, Sighting};
use crate::store::costs::tests::support::{GIB, node, pod, pod_seen, query, size};
use crate::store::example::Ledger;

/// A pod in a namespace of its own, which runs on the node `a` from 10:00 on.
fn pod_in(namespace: &str, requests: Resources) -> Sighting {
    pod_seen(pod(namespace, namespace, "a", requests, at("10:00")))
}

fn first_hour_by(attribute: Attribute) -> CostQuery {
    let hour = Range {
        from: at("10:00"),
        to: at("11:00"),
    };
    query(hour, None, &[attribute])
}

/// Each namespace with its cost in the hour from 10:00, or else with its unpriced hours.
async fn by_namespace(ledger: &Ledger) -> Vec<String> {
    let mut lines = Vec::new();
    for item in ledger.costs(&first_hour_by(Attribute::Namespace)).await {
        let namespace = item.group["namespace"].as_deref().unwrap_or("null");
        lines.push(match item.cost {
            Some(cost) => format!("{namespace} {}", cost.decimal().round_dp(6).normalize()),
            None => format!("{namespace} unpriced {}", item.unpriced_hours),
        });
    }
    lines
}

#[tokio::test]
async fn a_time_sliced_gpu_is_priced_once_and_the_parts_sum_to_the_price() {
    let ledger = Ledger::new().await;
    ledger
        .set_price("g4dn.xlarge", dec!(0.526), at("00:00"))
        .await;
    let one_card_in_four_slots =
        node("a", "g4dn.xlarge", size(4_000, 16 * GIB, 4)).labelled("nvidia.com/gpu.count", "1");
    let sightings = [
        pod_in("cores", size(4_000, 0, 0)),
        pod_in("memory", size(0, 16 * GIB, 0)),
        pod_in("slice", size(0, 0, 1)),
        one_card_in_four_slots.seen("10:00"),
    ];
    ledger.see(sightings).await;
    ledger.watch_until(at("11:00")).await;

    // k = 0.526 / (4 × 0.031611 + 16 × 0.004237 + 0.95), and the GPU costs 0.95 k = 0.436711.
    assert_eq!(
        by_namespace(&ledger).await,
        [
            "(unrequested) 0.327533",
            "cores 0.058126",
            "memory 0.031164",
            "slice 0.109178"
        ]
    );
    let items = ledger.costs(&first_hour_by(Attribute::Workload)).await;
    let total: Decimal = items.iter().map(|item| item.cost.unwrap().decimal()).sum();
    assert_eq!(total, dec!(0.526));
}

#[tokio::test]
async fn requests_above_capacity_leave_nothing_and_an_unpriced_node_stays_unknown() {
    let priced = ["(unrequested) 0", "large 0.072", "small 0.024"];
    let unpriced = [
        "(unrequested) unpriced 0",
        "large unpriced 0.75",
        "small unpriced 0.25",
    ];
    for (instance_type, expected) in [("m5.large", priced), ("x9.new", unpriced)] {
        let ledger = Ledger::new().await;
        let sightings = [
            pod_in("large", size(3_000, 12 * GIB, 0)),
            pod_in("small", size(1_000, 4 * GIB, 0)),
            node("a", instance_type, size(2_000, 8 * GIB, 0)).seen("10:00"),
        ];
        ledger.see(sightings).await;
        ledger.watch_until(at("11:00")).await;
        assert_eq!(by_namespace(&ledger).await, expected);
    }
}

#[tokio::test]
async fn time_in_which_pods_were_not_watched_is_not_called_unrequested() {
    let ledger = Ledger::new().await;
    let sightings = [
        node("a", "m5.large", size(2_000, 8 * GIB, 0)).seen("10:00"),
        pod_in("shop", size(1_000, 4 * GIB, 0)),
    ];
    ledger.see(sightings).await;

    let refused_from_half_past = [
        Observation::Alive { at: at("10:30") },
        Observation::Interrupted {
            resource: Resource::Pods,
            state: WatchState::Forbidden,
            detail: None,
        },
        Observation::Alive { at: at("11:00") },
    ];
    ledger.write(&refused_from_half_past).await;
    assert_eq!(
        by_namespace(&ledger).await,
        ["null 0.048", "(unrequested) 0.024", "shop 0.024"]
    );
}

#[tokio::test]
async fn a_fargate_pod_pays_for_its_whole_node_although_it_requests_nothing() {
    let ledger = Ledger::new().await;
    let fargate = node("a", "m5.large", size(2_000, 8 * GIB, 0))
        .labelled("eks.amazonaws.com/compute-type", "fargate");
    ledger
        .see([fargate.seen("10:00"), pod_in("shop", size(0, 0, 0))])
        .await;
    ledger.watch_until(at("11:00")).await;
    assert_eq!(
        by_namespace(&ledger).await,
        ["(unrequested) unpriced 0", "shop unpriced 1"]
    );
}
