//! Tests the count and the cost of GPUs that several pods share.

use rust_decimal::{Decimal, dec};
use serde_json::{Value, json};

use super::setup::{import, machine};
use crate::support::{Rig, Server, assert_has, until};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_shared_gpu_is_counted_and_paid_for_once() {
    let rig = Rig::start().await;
    let time_shared = json!({
        "node.kubernetes.io/instance-type": "n1-standard-4",
        "cloud.google.com/gke-nodepool": "notebooks",
        "cloud.google.com/gke-accelerator": "nvidia-tesla-t4",
        "cloud.google.com/gke-max-shared-clients-per-gpu": "8",
    });
    let shares = json!({"nvidia.com/gpu": "8"});
    let gke = machine("gke", "gce://lab/us-central1-a/gke", time_shared, shares);
    rig.create(&gke).await;

    let unlabelled = json!({"node.kubernetes.io/instance-type": "g4dn.xlarge"});
    let shares = json!({"nvidia.com/gpu": "4"});
    rig.create(&machine("eks", "aws:///us-east-1a/i-1", unlabelled, shares))
        .await;

    let server = Server::watching(&rig, &[]).await;
    let prices = [
        "gcp,us-central1,n1-standard-4,linux,on-demand,0.189999,USD,2026-01-01,,",
        "gcp,us-central1,t4,linux,on-demand,0.35,USD,2026-01-01,gpu,",
    ];
    import(&server, "list", &prices).await;
    let gke = server
        .await_node("gke", |node| node["price_per_hour"].is_string())
        .await;
    assert_has(&gke, json!({"gpus": 1, "price_per_hour": "0.539999"}));

    // Nothing on this Node says that its GPU is shared, so only its type can.
    let facts = "instance_type,vcpus,memory_mib,gpus\ng4dn.xlarge,4,16384,1";
    server
        .raw("POST", "/api/v1/instance-types/import?cloud=aws", facts)
        .await
        .json(200);
    server.run_jobs().await;
    server.await_node("eks", |node| node["gpus"] == 1).await;
}

fn pod(name: &str, node: &str, resource: &str) -> Value {
    let container = json!({
        "name": "main",
        "image": "train",
        "resources": {"limits": {resource: "1"}},
    });
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"nodeName": node, "containers": [container]},
    })
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_pod_pays_for_its_fraction_under_whatever_name_it_asks() {
    let rig = Rig::start().await;
    let labels = |cards: &str| json!({"nvidia.com/gpu.count": cards});
    let renamed = json!({"nvidia.com/gpu": "0", "nvidia.com/gpu.shared": "4"});
    let renamed = machine("renamed", "aws:///us-east-1a/i-1", labels("1"), renamed);
    rig.create(&renamed).await;
    let mixed =
        json!({"nvidia.com/gpu": "1", "nvidia.com/mig-3g.20gb": "1", "nvidia.com/mig-1g.5gb": "4"});
    let mixed = machine("mixed", "aws:///us-east-1a/i-2", labels("2"), mixed);
    rig.create(&mixed).await;

    rig.create(&pod("quarter", "renamed", "nvidia.com/gpu.shared"))
        .await;
    rig.create(&pod("whole", "mixed", "nvidia.com/gpu")).await;
    rig.create(&pod("three-sevenths", "mixed", "nvidia.com/mig-3g.20gb"))
        .await;
    let server = Server::watching(&rig, &[]).await;

    // At these rates, which are those by which a node is divided, a card costs 0.95 an hour.
    let rates = json!({
        "cloud": "aws",
        "per_core": "0.031611",
        "per_gib": "0.004237",
        "per_gpu": "0.95",
        "currency": "USD",
        "valid_from": "2026-01-01",
    });
    server.post("/prices/rules", rates).await.json(201);

    // The costs are those of one second.
    let from = chrono::Utc::now().timestamp() + 1;
    let path = format!(
        "/costs?group_by=workload&kind=compute&from={from}000&to={}000",
        from + 1
    );
    let is_watched = |items: &Vec<Value>| items.iter().any(|item| item["cost"].is_string());
    let items = until(async || server.list(&path).await, is_watched).await;

    for (pod, cards) in [
        ("quarter", dec!(0.25)),
        ("whole", dec!(1)),
        ("three-sevenths", dec!(3) / dec!(7)),
    ] {
        let item = items
            .iter()
            .find(|item| item["group"]["workload"] == format!("default/Pod/{pod}"))
            .unwrap();
        let hourly = item["cost"].as_str().unwrap().parse::<Decimal>().unwrap() * dec!(3600);
        assert_eq!(
            hourly.round_dp(5),
            (cards * dec!(0.95)).round_dp(5),
            "{pod}"
        );
    }
}
