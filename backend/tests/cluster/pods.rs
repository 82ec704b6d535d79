//! Pods that the real scheduler and controller manager make.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{M5_LARGE, Rig, Server, assert_has, objects::node, until};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_deployment_is_charged_for_its_pods_and_a_short_one_leads_to_its_node() {
    let rig = Rig::start_with(&["--scheduler", "--controller-manager"]).await;
    let server = Server::watching(&rig, &[]).await;
    server.import_prices(M5_LARGE).await;
    let machine = rig.create(&node("a", json!({}))).await;
    let spec = |cpu: &str| {
        let container = json!({"name": "a", "image": "a", "resources": {"requests": {"cpu": cpu, "memory": "1Gi"}}});
        json!({"containers": [container], "tolerations": [{"operator": "Exists"}]})
    };
    let template = json!({"metadata": {"labels": {"app": "cart"}}, "spec": spec("500m")});
    rig.create(&json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cart", "namespace": "default"},
        "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "cart"}}, "template": template},
    }))
    .await;
    let receipt = server
        .await_node("a", |node| node["usage"]["requested_cpu_millis"] == 1_000)
        .await;
    assert_eq!(receipt["usage"]["allocatable_cpu_millis"], 2_000);

    let brief = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "brief", "namespace": "default"}, "spec": spec("100m")});
    let brief = rig.create(&brief).await;
    let run = async || {
        server
            .list("/pods?q=default/bri")
            .await
            .pop()
            .unwrap_or_default()
    };
    until(run, |run| run["scheduled_at"].is_string()).await;
    tokio::time::sleep(Duration::from_secs(5)).await;
    rig.delete(&brief).await;
    assert_has(
        &until(run, |run| run["ended_at"].is_string()).await,
        json!({"node_id": receipt["id"], "ended_with_node": false}),
    );

    rig.delete(&machine).await;
    let receipt = server
        .await_node("a", |node| node["ended_at"].is_string())
        .await;
    let cost = |item: &Value| {
        item["cost"]
            .as_str()
            .unwrap()
            .parse::<rust_decimal::Decimal>()
            .unwrap()
    };
    // The rest of its minimum billing period lies ahead.
    let items = server.list("/costs?group_by=workload&to=now%2B1h").await;
    let of = |workload: &str| {
        cost(
            items
                .iter()
                .find(|item| item["group"]["workload"] == workload)
                .unwrap(),
        )
    };
    assert!(
        of("default/Deployment/cart") > of("default/Pod/brief")
            && !of("default/Pod/brief").is_zero()
    );
    assert_eq!(
        items.iter().map(cost).sum::<rust_decimal::Decimal>(),
        cost(&receipt)
    );
    let killed = server
        .list("/pods?workload=default/Deployment/cart&last_on_node=true")
        .await;
    assert_eq!(
        killed
            .iter()
            .filter(|pod| pod["ended_with_node"] == true)
            .count(),
        2
    );
    assert!(
        server
            .page("/search?q=brief")
            .await
            .select("#pods a")
            .contains(&"a".to_owned())
    );
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_pod_may_ask_as_a_whole_and_an_eviction_leads_to_the_removal_that_follows() {
    let rig = Rig::start().await;
    let server = Server::watching(&rig, &[]).await;
    let machine = rig.create(&node("a", json!({}))).await;
    let spec = json!({"nodeName": "a", "resources": {"requests": {"cpu": "1500m"}}, "containers": [{"name": "a", "image": "a"}]});
    rig.create(
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job", "namespace": "default"}, "spec": spec}),
    )
    .await;
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "job"}, "deleteOptions": {"gracePeriodSeconds": 0}});
    rig.request(
        "POST",
        "/api/v1/namespaces/default/pods/job/eviction",
        &eviction,
    )
    .await
    .unwrap();
    tokio::time::sleep(Duration::from_secs(4)).await;
    rig.delete(&machine).await;
    let receipt = server
        .await_node("a", |node| node["ended_at"].is_string())
        .await;
    assert_has(
        &receipt["pods"][0],
        json!({"cpu_millis": 1_500, "disruption": "EvictionByEvictionAPI", "ended_with_node": true}),
    );
    assert_eq!(
        server.get("/costs/comparison").await["baseline_unwatched_hours"],
        168.0
    );
    assert!(
        server
            .page("/costs/churn")
            .await
            .text
            .contains("pods were not watched throughout")
    );
}
