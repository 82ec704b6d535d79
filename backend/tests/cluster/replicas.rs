//! Several processes on one Postgres.

use chrono::{DateTime, TimeDelta};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use super::churn::Churn;
use crate::support::{Rig, Server, until};

/// The holder of each lease.
async fn holders(url: &str) -> Vec<Option<i64>> {
    let leases = "SELECT holder FROM leases JOIN clusters ON id = cluster_id ORDER BY name";
    sqlx::query_scalar(leases)
        .fetch_all(&mut PgConnection::connect(url).await.unwrap())
        .await
        .unwrap()
}

fn longest(gaps: &[Value]) -> TimeDelta {
    let time = |value: &Value| DateTime::parse_from_rfc3339(value.as_str().unwrap()).unwrap();
    gaps.iter()
        .map(|gap| time(&gap["to"]) - time(&gap["from"]))
        .max()
        .unwrap()
}

#[tokio::test]
async fn replicas_share_the_clusters_and_take_over_those_of_one_that_stops() {
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let contexts = ["a", "b", "c", "d"]
        .map(|name| json!({"name": name, "context": {"cluster": "silent", "user": "u"}}));
    let cluster = json!({"name": "silent", "cluster": {"server": format!("http://{}", silent.local_addr().unwrap())}});
    let file = host.home.path().join("kubeconfig");
    std::fs::write(
        &file,
        json!({"contexts": contexts, "clusters": [cluster], "users": [{"name": "u", "user": {}}]})
            .to_string(),
    )
    .unwrap();
    let flags = [
        "--database-url",
        &url,
        "--all-contexts",
        "--kubeconfig",
        file.to_str().unwrap(),
    ];
    let held_by = async |holder| {
        holders(&url)
            .await
            .iter()
            .filter(|found| **found == holder)
            .count()
    };
    let all_are_held = async || {
        until(
            async || holders(&url).await,
            |all| all.iter().all(Option::is_some),
        )
        .await
    };

    let mut first = Server::start(&flags).await;
    let first_holder = all_are_held().await[0];
    // With other flags it cannot reach them, and must not count.
    let _other = Server::start(&flags[..2]).await;
    let _second = Server::start(&flags).await;
    until(
        async || (held_by(first_holder).await, held_by(None).await),
        |counts| *counts == (2, 0),
    )
    .await;
    first.stop(Signal::SIGKILL).await;
    until(
        async || (held_by(first_holder).await, held_by(None).await),
        |counts| *counts == (0, 0),
    )
    .await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_frozen_or_killed_replica_loses_its_cluster_and_writes_nothing_when_it_wakes() {
    let (rig, host) = tokio::join!(Rig::start(), Server::start(&[]));
    let (url, mut churn) = (host.lend_database().await, Churn::new(&rig));
    let flags = ["--database-url", &url];
    let first = Server::watching(&rig, &flags).await;
    let mut second = Server::watching(&rig, &flags).await;
    churn.run(12).await;
    churn.check(&second).await;

    let before = holders(&url).await;
    let frozen = async || {
        // Again and again, since job control may wake every process of a group.
        first.signal(Signal::SIGSTOP);
        holders(&url).await
    };
    tokio::join!(churn.run(5), until(frozen, |now| *now != before));
    churn.check(&second).await;
    second.await_status("ok").await;
    assert!(!second.list("/gaps").await.is_empty());
    let (ended, holder) = (second.list("/nodes?state=ended").await, holders(&url).await);
    let gaps = second.list("/gaps").await;

    // It still has the removals in its sockets, and would record them with the time of waking.
    first.signal(Signal::SIGCONT);
    until(
        async || first.log(),
        |log| log.contains("has passed to another process"),
    )
    .await;
    assert_eq!(
        (first.list("/nodes?state=ended").await, holders(&url).await),
        (ended, holder)
    );
    assert_eq!(first.list("/gaps").await, gaps);

    second.stop(Signal::SIGKILL).await;
    churn.run(3).await;
    churn.finish(&first).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_lone_process_that_was_frozen_records_a_gap_and_not_the_time_of_waking() {
    let rig = Rig::start().await;
    let (server, mut churn) = (Server::watching(&rig, &[]).await, Churn::new(&rig));
    churn.run(10).await;
    churn.check(&server).await;
    server.signal(Signal::SIGSTOP);
    churn.run(1).await;
    tokio::time::sleep(std::time::Duration::from_secs(14)).await; // longer than a stall may be
    server.signal(Signal::SIGCONT);
    assert!(
        server
            .await_node("n1", |node| node["ended_at"].is_string())
            .await["ended_after"]
            .is_string()
    );
    assert!(longest(&server.list("/gaps").await) >= TimeDelta::seconds(14));
}
