//! Tests what is kept for the planner: pods' specs, and the objects of the optional resources.

use serde_json::{Value, json};

use crate::support::objects::node;
use crate::support::{Rig, Server, assert_contains, assert_has, project, until};

/// One object of each optional resource, and two equal pods. Every secret contains `hunter2`.
const OBJECTS: &str = include_str!("constraints.yaml");

/// The bodies of a table's rows that meet a condition.
async fn bodies(server: &Server, rows: &str) -> Vec<Value> {
    let query = format!("SELECT coalesce(jsonb_agg(body), '[]')::text FROM {rows}");
    serde_json::from_str(&server.query_text(&query).await).unwrap()
}

/// Waits until the stored object of a resource that is named `shop` meets a condition. It is null
/// if there is none.
async fn await_object(server: &Server, resource: &str, is_met: fn(&Value) -> bool) -> Value {
    let rows = format!("cluster_objects WHERE resource = '{resource}' AND path LIKE '%shop'");
    let read = async || bodies(server, &rows).await.pop().unwrap_or_default();
    until(read, is_met).await
}

fn state_of<'a>(cluster: &'a Value, resource: &str) -> &'a Value {
    let mut watches = cluster["watches"].as_array().unwrap().iter();
    &watches.find(|watch| watch["resource"] == resource).unwrap()["state"]
}

async fn connect_with_shipped_account(rig: &Rig) -> Server {
    let server = Server::start(&[]).await;
    let cluster = json!({"name": "rig", "kubeconfig": rig.shipped_role_kubeconfig()});
    server.post("/clusters", cluster).await.json(201);
    server
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn specs_and_objects_are_stored_changed_and_deleted_and_hold_no_secret() {
    let rig = Rig::start().await;
    rig.apply_shipped_role();
    rig.create(&node("a", json!({}))).await;
    rig.apply(OBJECTS);
    let server = connect_with_shipped_account(&rig).await;
    server.await_status("ok").await;

    let [spec] = bodies(&server, "pod_specs").await.try_into().unwrap();
    let constraints = json!({
        "requests": {"cpu": 500, "ephemeral-storage": 1 << 30, "example.com/fpga": 1},
        "node_selector": {"kubernetes.io/arch": "amd64"},
        "host_ports": [{"port": 8080, "protocol": "TCP", "address": null}],
    });
    assert_has(&spec["constraints"], constraints);
    assert_eq!(spec["constraints"]["spreads"][0]["max_skew"], 2);
    assert_eq!(spec["containers"][0]["limits"]["cpu"], 2_000);
    assert_eq!(
        spec["volume_kinds"],
        json!(["emptyDir:Memory", "ephemeral"])
    );
    let own = "SELECT concat(own_labels, volume_claims) FROM pods WHERE name = 'web-1'";
    assert_eq!(
        server.query_text(own).await,
        r#"{"pod-template-hash": "7c"}["web-1-scratch"]"#
    );

    let in_zone =
        json!([[{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["a"]}]]);
    for (resource, expected) in [
        ("daemonsets", json!({"labels": {"app": "agent"}})),
        ("poddisruptionbudgets", json!({"min_available": "50%"})),
        ("namespaces", json!({"name": "shop"})),
        (
            "persistentvolumeclaims",
            json!({"volume": "shop", "storage_class": "shop"}),
        ),
        (
            "persistentvolumes",
            json!({"handle": "vol-1", "size_bytes": 1 << 30, "required_nodes": in_zone}),
        ),
        (
            "storageclasses",
            json!({"disk_type": "gp3", "required_nodes": in_zone}),
        ),
        (
            "horizontalpodautoscalers",
            json!({"target": "shop/Deployment/web", "max_replicas": 9}),
        ),
        ("services", json!({"service_type": "LoadBalancer"})),
    ] {
        assert_has(
            &await_object(&server, resource, Value::is_object).await,
            expected,
        );
    }
    let daemon_set = await_object(&server, "daemonsets", Value::is_object).await;
    assert_eq!(daemon_set["constraints"]["requests"], json!({"cpu": 100}));
    let gate = "SELECT consolidates_spot::text FROM installs";
    assert_eq!(server.query_text(gate).await, "true");
    let [machine] = bodies(&server, "objects").await.try_into().unwrap();
    assert_eq!(machine["latest"]["allocatable_list"]["pods"], 29);

    for table in ["pods", "owners", "pod_specs", "cluster_objects", "installs"] {
        let query = format!("SELECT string_agg(stored::text, '') FROM {table} stored");
        assert!(
            !server.query_text(&query).await.contains("hunter2"),
            "{table}"
        );
    }

    rig.kubectl(&["label", "namespace", "shop", "team=web"]);
    await_object(&server, "namespaces", |shop| {
        shop["labels"]["team"] == "web"
    })
    .await;
    rig.kubectl(&["-n", "shop", "delete", "daemonset", "shop"]);
    await_object(&server, "daemonsets", Value::is_null).await;
    rig.kubectl(&[
        "-n",
        "shop",
        "delete",
        "pods",
        "--all",
        "--force",
        "--grace-period=0",
    ]);
    until(async || bodies(&server, "pod_specs").await, Vec::is_empty).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn with_the_role_of_an_earlier_release_a_cluster_stays_ok_and_budgets_are_polled() {
    let rig = Rig::start().await;
    let role = std::fs::read_to_string(project("deploy/rbac.yaml")).unwrap();
    let (required, rest) = role
        .split_once("  # The rules from here on are optional")
        .unwrap();
    let (_, binding) = rest.split_once("---").unwrap();
    let budgets = "  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}";
    rig.apply(&format!("{required}{budgets}\n---{binding}"));
    rig.apply(OBJECTS);
    let server = connect_with_shipped_account(&rig).await;

    server.await_status("ok").await;
    let read_cluster = async || server.get("/clusters/rig").await;
    let is_polled = |cluster: &Value| state_of(cluster, "poddisruptionbudgets") == "polled";
    let cluster = until(read_cluster, is_polled).await;
    assert_eq!(cluster["status"], "ok");
    assert_eq!(state_of(&cluster, "daemonsets"), "forbidden");
    let advice = server
        .page("/clusters/rig")
        .await
        .select("#not-granted")
        .concat();
    assert_contains(&advice, "DaemonSets, Namespaces,");
    assert_contains(&advice, "deploy/rbac.yaml");

    await_object(&server, "poddisruptionbudgets", Value::is_object).await;
    rig.kubectl(&["-n", "shop", "delete", "poddisruptionbudget", "shop"]);
    await_object(&server, "poddisruptionbudgets", Value::is_null).await;
    let findings = Value::from(server.list("/findings").await).to_string();
    assert!(!findings.contains("Cannot read"), "{findings}");

    rig.apply_shipped_role();
    await_object(&server, "daemonsets", Value::is_object).await;
    until(read_cluster, |cluster| {
        state_of(cluster, "poddisruptionbudgets") == "ok"
    })
    .await;
}
