//! The provisioning history, with Karpenter's own CRDs.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::install;
use crate::support::{
    Rig, Server, assert_has,
    objects::{claim, event, node, now},
    project, until,
};

async fn with_claims() -> Rig {
    let rig = Rig::start().await;
    install(&rig, "v1/karpenter.sh_nodeclaims.yaml");
    rig
}

async fn restart(server: &mut Server, signal: Signal) {
    server.stop(signal).await;
    server.start_again().await;
    // The status is the last process's until this one has taken the lease.
    let started = json!(now());
    until(
        async || server.get("/clusters/rig").await,
        |cluster| cluster["status"] == "ok" && cluster["watched_until"].as_str() > started.as_str(),
    )
    .await;
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_machine_seen_as_claim_then_node_then_in_a_relist_is_one_record_in_every_generation() {
    let rig = Rig::start().await;
    let mut server = Server::watching(&rig, &[]).await;
    let generations = [
        ("v1alpha5", "v1alpha/karpenter.sh_machines.yaml"),
        ("v1beta1", "v1beta1/karpenter.sh_nodeclaims.yaml"),
    ];
    for (version, file) in generations {
        install(&rig, file);
        let (claim_name, node_name) = (format!("claim-{version}"), format!("node-{version}"));
        rig.create(&claim(version, &claim_name, &node_name, &[]))
            .await;
        let launched = server
            .await_node(&claim_name, |node| node["launched_at"].is_string())
            .await;
        rig.create(&node(&node_name, json!({}))).await;
        assert_has(
            &server.await_node(&node_name, |_| true).await,
            json!({"id": launched["id"], "claim_name": claim_name, "pool": "web"}),
        );
    }
    // The other order: the Node's own id is merged away, and still resolves.
    rig.create(&node("early", json!({}))).await;
    let alone = server.await_node("early", |_| true).await["id"].clone();
    rig.create(&claim("v1beta1", "late", "early", &[])).await;
    let merged = server
        .await_node("early", |node| node["claim_name"] == "late")
        .await;
    assert_eq!(
        server
            .get(&format!("/nodes/{}", alone.as_str().unwrap()))
            .await["id"],
        merged["id"]
    );

    restart(&mut server, Signal::SIGTERM).await;
    assert_eq!(server.list("/nodes?state=all").await.len(), 3);
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn causes_and_their_evidence_outlast_the_objects_the_events_and_a_restart() {
    let rig = with_claims().await;
    let mut server = Server::watching(&rig, &[]).await;
    for why in ["Empty", "Underutilized", "Drifted"] {
        let name = why.to_lowercase();
        let claim = rig
            .create(&claim(
                "v1",
                &format!("{name}-claim"),
                &name,
                &[("Initialized", "Initialized"), ("DisruptionReason", why)],
            ))
            .await;
        let node = rig.create(&node(&name, json!({}))).await;
        let event = rig
            .create(&event(
                &node,
                "DisruptionTerminating",
                &format!("Disrupting Node: {why}"),
            ))
            .await;
        for object in [node, claim, event] {
            rig.delete(&object).await;
        }
    }
    rig.delete(&rig.create(&node("silent", json!({}))).await)
        .await;
    server.await_count("/nodes?state=ended", 4).await;
    server.await_count("/events", 3).await;
    restart(&mut server, Signal::SIGKILL).await;

    for why in ["Empty", "Underutilized", "Drifted"] {
        let cause = &server.await_node(&why.to_lowercase(), |_| true).await["end_cause"];
        assert_has(
            cause,
            json!({"kind": why.to_lowercase(), "certainty": "observed"}),
        );
        let evidence = cause["evidence"].to_string();
        assert!(
            evidence.contains("DisruptionReason")
                && evidence.contains(&format!("Disrupting Node: {why}")),
            "{evidence}"
        );
    }
    let silent = server.await_node("silent", |_| true).await;
    assert_eq!(
        silent["end_cause"],
        json!({"kind": "unknown", "certainty": "unknown", "summary": "Cause not recorded", "evidence": []})
    );
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_repeated_and_replayed_event_is_one_entry() {
    let rig = with_claims().await;
    let mut server = Server::watching(&rig, &[]).await;
    let claim = rig.create(&claim("v1", "a", "a", &[])).await;
    let event = rig
        .create(&event(
            &claim,
            "DisruptionBlocked",
            "Node isn't initialized",
        ))
        .await;
    for count in [2, 7] {
        rig.patch(&event, json!({"count": count})).await;
    }
    until(
        async || server.list("/events").await,
        |events| events.first().is_some_and(|event| event["count"] == 7),
    )
    .await;
    restart(&mut server, Signal::SIGTERM).await;
    let events = server.list("/events?q=INITIALIZED").await;
    assert_eq!(
        events
            .iter()
            .map(|event| json!([event["count"], event["node"]]))
            .collect::<Vec<_>>(),
        [json!([7, "a"])]
    );
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_node_that_went_while_nodeledger_was_down_ends_within_the_gap() {
    let rig = with_claims().await;
    let objects = [
        rig.create(&node("a", json!({}))).await,
        rig.create(&claim("v1", "claim", "a", &[])).await,
    ];
    let mut server = Server::watching(&rig, &[]).await;
    // A Node cannot be made older, but what nodeledger knew can: it has been down for 20 minutes.
    server.stop(Signal::SIGKILL).await;
    let rewind = "UPDATE watches SET watched_until = watched_until - interval '20 minutes'";
    sqlx::query(rewind)
        .execute(&mut server.database().await)
        .await
        .unwrap();
    for object in &objects {
        rig.delete(object).await;
    }
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    server.start_again().await;

    let node = server
        .await_node("a", |node| node["ended_at"].is_string())
        .await;
    let gap = &server.await_count("/gaps", 1).await[0];
    let time = |value: &Value| {
        value
            .as_str()
            .unwrap()
            .parse::<chrono::DateTime<chrono::Utc>>()
            .unwrap()
    };
    assert!(time(&gap["to"]) - time(&gap["from"]) >= chrono::TimeDelta::minutes(20));
    assert!(
        time(&gap["from"]) <= time(&node["ended_after"])
            && time(&node["ended_after"]) < time(&node["ended_at"]),
        "{node}"
    );
    assert_eq!(node["cost_lines"][0]["to"], node["ended_after"]);
    let history = server.page("/history").await;
    assert!(history.select("td small").concat().contains("Gone between"));
    assert!(history.select("#gaps li")[0].starts_with("rig was not watched from"));
    assert!(!history.select("rect.band").is_empty(), "the gap is drawn");
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_failing_list_of_claims_degrades_the_cluster_and_ends_nothing() {
    let rig = with_claims().await;
    rig.create(&claim("v1", "alone", "a", &[])).await;
    rig.kubectl(&[
        "apply",
        "-f",
        &project("deploy/rbac.yaml").display().to_string(),
    ]);
    let kubeconfig =
        rig.kubeconfig_with(&rig.kubectl(&["-n", "nodeledger", "create", "token", "nodeledger"]));
    let mut server = Server::start(&[]).await;
    server
        .send("POST", "/clusters", json!({"kubeconfig": kubeconfig}))
        .await
        .json(201);
    server.await_status("ok").await;

    server.stop(Signal::SIGTERM).await;
    let role = std::fs::read_to_string(project("deploy/rbac.yaml"))
        .unwrap()
        .replace("nodeclaims,", "");
    rig.run(&rig.path().join("kubectl"), &["apply", "-f", "-"], &role);
    server.start_again().await;
    server.await_status("degraded").await;
    rig.create(&node("b", json!({}))).await;
    server.await_node("b", |_| true).await;
    assert_eq!(
        server.await_node("alone", |_| true).await["ended_at"],
        Value::Null
    );
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn after_a_kill_in_the_middle_of_a_scale_up_each_node_is_there_once() {
    let rig = with_claims().await;
    let mut server = Server::watching(&rig, &[]).await;
    let scale_up = async |numbers: std::ops::Range<u32>| {
        for number in numbers {
            rig.create(&claim(
                "v1",
                &format!("claim-{number}"),
                &format!("n{number}"),
                &[],
            ))
            .await;
            rig.create(&node(&format!("n{number}"), json!({}))).await;
        }
    };
    let kill = async {
        until(
            async || server.list("/nodes").await.len(),
            |nodes| *nodes >= 10,
        )
        .await;
        server.stop(Signal::SIGKILL).await;
    };
    tokio::join!(scale_up(0..60), kill);
    tokio::join!(scale_up(60..120), server.start_again());
    let whole = |node: &Value| {
        node["name"].as_str().unwrap()[1..] == node["claim_name"].as_str().unwrap_or("claim-")[6..]
    };
    let nodes = until(
        async || server.list("/nodes?state=all").await,
        |nodes| nodes.iter().filter(|node| whole(node)).count() == 120,
    )
    .await;
    assert!(nodes.len() == 120 && nodes.iter().all(|node| node["ended_at"].is_null()));
}
