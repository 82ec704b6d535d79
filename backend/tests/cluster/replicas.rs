//! Tests several processes on one Postgres. Each cluster is watched by the process that holds its
//! lease.

use chrono::{DateTime, TimeDelta};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use super::churn::Churn;
use crate::support::{Rig, Server, until};

/// Returns the holder of each lease, in the order of the clusters' names.
async fn holders(url: &str) -> Vec<Option<i64>> {
    let leases = "SELECT holder FROM leases JOIN clusters ON id = cluster_id ORDER BY name";
    sqlx::query_scalar(leases)
        .fetch_all(&mut PgConnection::connect(url).await.unwrap())
        .await
        .unwrap()
}

/// Waits until every lease is held, and exactly `count` of them by this holder.
async fn await_share(url: &str, holder: Option<i64>, count: usize) {
    let is_settled = |holders: &Vec<Option<i64>>| {
        let share = holders.iter().filter(|found| **found == holder).count();
        share == count && holders.iter().all(Option::is_some)
    };
    until(async || holders(url).await, is_settled).await;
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
    let contexts = ["a", "b", "c", "d"].map(|name| {
        json!({
            "name": name,
            "context": {"cluster": "silent", "user": "u"},
        })
    });
    let cluster = json!({
        "name": "silent",
        "cluster": {"server": format!("http://{}", silent.local_addr().unwrap())},
    });
    let file = host.home.path().join("kubeconfig");
    let kubeconfig = json!({
        "contexts": contexts,
        "clusters": [cluster],
        "users": [{"name": "u", "user": {}}],
    });
    std::fs::write(&file, kubeconfig.to_string()).unwrap();
    let flags = [
        "--database-url",
        &url,
        "--all-contexts",
        "--kubeconfig",
        file.to_str().unwrap(),
    ];

    let mut first = Server::start(&flags).await;
    let first_holders = until(
        async || holders(&url).await,
        |all| all.iter().all(Option::is_some),
    )
    .await;
    let first_holder = first_holders[0];

    // A replica without the kubeconfig cannot reach the clusters, and must not count.
    let _other = Server::start(&["--database-url", &url]).await;
    let _second = Server::start(&flags).await;
    await_share(&url, first_holder, 2).await;

    first.stop(Signal::SIGKILL).await;
    await_share(&url, first_holder, 0).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_frozen_or_killed_replica_loses_its_cluster_and_writes_nothing_when_it_wakes() {
    let (rig, host) = tokio::join!(Rig::start(), Server::start(&[]));
    let url = host.lend_database().await;
    let mut churn = Churn::new(&rig);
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

    let ended = second.list("/nodes?state=ended").await;
    let holder = holders(&url).await;
    let gaps = second.list("/gaps").await;

    // The first replica still has the removals in its sockets, and would record them with the time
    // of waking.
    first.signal(Signal::SIGCONT);
    until(
        async || first.log(),
        |log| log.contains("has passed to another process"),
    )
    .await;
    assert_eq!(first.list("/nodes?state=ended").await, ended);
    assert_eq!(holders(&url).await, holder);
    assert_eq!(first.list("/gaps").await, gaps);

    second.stop(Signal::SIGKILL).await;
    churn.run(3).await;
    churn.finish(&first).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_lone_process_that_was_frozen_records_a_gap_and_not_the_time_of_waking() {
    let rig = Rig::start().await;
    let server = Server::watching(&rig, &[]).await;
    let mut churn = Churn::new(&rig);
    churn.run(10).await;
    churn.check(&server).await;

    // It is frozen for longer than a stall may be.
    server.signal(Signal::SIGSTOP);
    churn.run(1).await;
    tokio::time::sleep(std::time::Duration::from_secs(14)).await;
    server.signal(Signal::SIGCONT);

    let receipt = server.await_end("n1").await;
    assert!(receipt["ended_after"].is_string());
    assert!(longest(&server.list("/gaps").await) >= TimeDelta::seconds(14));
}
