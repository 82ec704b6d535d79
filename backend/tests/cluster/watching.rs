//! Tests API servers that are busy or slow, and connections that are dropped on the way.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::objects::{node, now};
use crate::support::{Client, Gateway, Rig, Server, until};

const PROBES: &[&str] = &["/api/v1/namespaces/kube-system$"];
const NODE_LISTS: &[&str] = &["/api/v1/nodes?", "limit=500"];
const NODE_WATCHES: &[&str] = &["/api/v1/nodes?", "watch=true"];

async fn watch_through(gateway: &Gateway) -> Server {
    Server::start(&["--kubeconfig", &gateway.kubeconfig]).await
}

/// Waits for the request after a refused one, and returns how long after it that came. `refused` is
/// the index of the refused request among those that the words choose.
async fn next_try(gateway: &Gateway, words: &'static [&'static str], refused: usize) -> Duration {
    let times = until(
        async || gateway.times(words),
        |times| times.len() > refused + 1,
    )
    .await;
    times[refused + 1] - times[refused]
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_busy_cluster_is_waited_for_and_neither_lost_nor_listed_again() {
    let rig = Rig::start().await;
    rig.create(&node("a", json!({}))).await;
    let gateway = Gateway::start(&rig).await;
    let wait = Duration::from_secs(2);
    gateway.refuse_once(&["/version"], 429, Some(wait));
    gateway.refuse_once(NODE_LISTS, 503, Some(wait));

    let started = Instant::now();
    let server = watch_through(&gateway).await;
    server.await_status("ok").await;
    assert!(next_try(&gateway, &["/version"], 0).await >= wait);
    assert!(next_try(&gateway, NODE_LISTS, 0).await >= wait);

    // Longer than the time between two probes.
    let long_wait = Duration::from_secs(5);
    let probes = gateway.times(PROBES).len();
    gateway.refuse_once(PROBES, 429, Some(long_wait));
    gateway.refuse_once(PROBES, 500, None);
    assert!(next_try(&gateway, PROBES, probes).await >= long_wait);

    next_try(&gateway, PROBES, probes + 1).await;

    let watches = gateway.times(NODE_WATCHES).len();
    gateway.refuse_once(NODE_WATCHES, 429, Some(wait));
    gateway.cut(NODE_WATCHES);
    rig.create(&node("b", json!({}))).await;
    assert!(next_try(&gateway, NODE_WATCHES, watches).await >= wait);

    server.await_count("/nodes", 2).await;

    assert_eq!(server.get("/clusters/rig").await["status"], "ok");
    assert_eq!(server.list("/gaps").await, Vec::<Value>::new());
    assert_eq!(
        gateway.times(NODE_LISTS).len(),
        2,
        "the refused list and its repeat"
    );
    assert!(!server.log().contains("unreachable"), "{}", server.log());

    // No CRD is installed, and one request in 10 s looks for them all.
    let discoveries = gateway.times(&["/apis$"]).len() + gateway.times(&["/apis/karpenter"]).len();
    assert!(
        discoveries as u64 <= 1 + started.elapsed().as_secs() / 10,
        "{discoveries} requests"
    );
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_end_that_a_silently_dropped_watch_missed_gets_a_range_and_a_gap() {
    let rig = Rig::start().await;
    let unseen = rig.create(&node("unseen", json!({}))).await;
    let seen = rig.create(&node("seen", json!({}))).await;
    let gateway = Gateway::start(&rig).await;
    let server = watch_through(&gateway).await;
    server.await_status("ok").await;

    gateway.silence(NODE_WATCHES);
    let silenced = Instant::now();
    rig.delete(&unseen).await;
    let deleted_at = now();
    let ended = server.await_end("unseen").await;
    assert!(silenced.elapsed() < Duration::from_secs(40));
    assert!(
        text(&ended["ended_after"]) <= deleted_at.as_str(),
        "{ended}"
    );
    assert!(text(&ended["ended_at"]) >= deleted_at.as_str(), "{ended}");

    let gaps = server.await_count("/gaps", 1).await;
    assert_eq!(gaps[0]["from"], ended["ended_after"]);
    assert!(text(&gaps[0]["to"]) >= deleted_at.as_str());

    rig.delete(&seen).await;
    let ended = server.await_end("seen").await;
    assert_eq!(ended["ended_after"], Value::Null);
    assert_eq!(server.list("/gaps").await, gaps);
    assert_eq!(gateway.times(NODE_LISTS).len(), 1);
}

/// Makes etcd forget every version so far, as it does after five minutes.
async fn compact(rig: &Rig) {
    let filler = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"generateName": "filler-", "namespace": "default"},
    });
    let written = rig.create(&filler).await;
    let etcd = Client::stranger(&format!("http://127.0.0.1:{}", rig.port(1)));
    let revision = json!({"revision": written["metadata"]["resourceVersion"]});
    etcd.raw("POST", "/v3/kv/compaction", revision.to_string())
        .await
        .json(200);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_list_that_outlives_its_token_stores_everything_ends_nothing_and_says_why() {
    let rig = Rig::start_with(&["--", "--watch-cache=false"]).await;
    let gone = rig.create(&node("gone", json!({}))).await;
    let gateway = Gateway::start(&rig).await;
    let mut server = watch_through(&gateway).await;
    server.await_status("ok").await;

    server.stop(Signal::SIGTERM).await;
    rig.delete(&gone).await;
    rig.create(&node("first", json!({}))).await;
    rig.create(&node("second", json!({}))).await;

    gateway.set_page_size(1);
    let mut later_pages = gateway.hold(&["/api/v1/nodes?", "continue="]);
    let expire_every_token = async {
        while let Some(_ticket) = later_pages.recv().await {
            compact(&rig).await;
        }
    };
    server.start_again().await;

    let nodes_are_failing = |cluster: &Value| {
        let mut watches = cluster["watches"].as_array().unwrap().iter();
        watches.any(|watch| {
            watch["resource"] == "nodes" && watch["detail"].to_string().contains("410 Gone")
        })
    };

    tokio::select! {
        () = expire_every_token => unreachable!(),
        cluster = until(async || server.get("/clusters/rig").await, nodes_are_failing) => {
            assert_eq!(cluster["status"], "degraded");
        }
    }

    let nodes = server.list("/nodes").await;
    assert_eq!(
        nodes.len(),
        3,
        "both pages are stored, and nothing is ended"
    );

    drop(later_pages);
    let ended = server.await_end("gone").await;
    assert!(ended["ended_after"].is_string());

    server.await_status("ok").await;
    assert_eq!(server.list("/nodes").await.len(), 2);
}
