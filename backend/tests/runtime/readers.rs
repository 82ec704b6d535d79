//! Tests that readers and imports, however many and however slow, hold up no other work.

use futures::future::join_all;
use serde_json::json;
use tokio::task::{JoinHandle, JoinSet};

use super::watching_postgres::{await_blocked, lock_table};
use crate::support::objects::node;
use crate::support::{Client, Reply, Rig, Server, assert_contains, sign_in, until};

/// How many connections readers have.
const READ_CONNECTIONS: i64 = 8;
/// How many connections imports have.
const IMPORT_CONNECTIONS: i64 = 3;

fn start_reader(client: &Client, path: &'static str) -> JoinHandle<Reply> {
    let client = client.clone();
    tokio::spawn(async move { client.page(path).await })
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn with_forty_readers_stuck_a_node_is_stored_and_the_server_is_ready() {
    let rig = Rig::start().await;
    let server = Server::watching(&rig, &[]).await;
    let lock = lock_table(&server, "audit_entries").await;
    let readers: Vec<_> = (0..40)
        .map(|_| start_reader(&server, "/api/v1/audit"))
        .collect();
    await_blocked(&server, READ_CONNECTIONS).await;

    // The API is of no use for looking, since its connections are all taken.
    rig.create(&node("new", json!({}))).await;
    let mut database = server.database().await;
    let count_nodes = async || {
        let query = sqlx::query_scalar("SELECT count(*) FROM nodes WHERE name = 'new'");
        query.fetch_one(&mut database).await.unwrap()
    };
    until(count_nodes, |nodes: &i64| *nodes == 1).await;
    assert_eq!(server.page("/readyz").await.status, 200);
    assert_eq!(server.page("/healthz").await.status, 200);
    assert_eq!(server.page("/metrics").await.status, 200);
    assert_eq!(server.stranger().page("/sign-in").await.status, 200);

    // The readers that found no connection are refused, while the others are still stuck.
    let count_answered = async || readers.iter().filter(|reader| reader.is_finished()).count();
    until(count_answered, |answered| *answered == 32).await;
    drop(lock);

    let mut served = 0;
    for reply in join_all(readers).await {
        let reply = reply.unwrap();
        if reply.status == 200 {
            served += 1;
            continue;
        }
        reply.assert_problem(503, "at most 8 reads at once");
        assert_eq!(reply.json(503)["code"], "database-busy");
        assert_eq!(reply.headers["retry-after"], "5");
        let request_id = reply.headers["x-request-id"].to_str().unwrap();
        assert_contains(&server.log(), request_id);
    }
    assert_eq!(served, READ_CONNECTIONS);
}

#[tokio::test]
async fn a_write_is_served_while_all_readers_are_stuck() {
    let server = Server::start(&[]).await;
    let _lock = lock_table(&server, "bills").await;
    let _readers: Vec<_> = (0..12)
        .map(|_| start_reader(&server, "/api/v1/bills"))
        .collect();

    let count_stuck_readers = async || {
        let query = sqlx::query_scalar("SELECT count(*) FROM pg_locks WHERE NOT granted");
        query.fetch_one(&mut server.database().await).await.unwrap()
    };
    until(count_stuck_readers, |stuck: &i64| {
        *stuck >= READ_CONNECTIONS
    })
    .await;

    let token = json!({"name": "grafana", "role": "viewer"});
    server.post("/tokens", token).await.json(201);
}

#[tokio::test]
async fn a_read_stops_in_postgres_when_its_client_leaves() {
    let server = Server::start(&[]).await;
    let _lock = lock_table(&server, "audit_entries").await;
    let reader = start_reader(&server, "/api/v1/audit");
    await_blocked(&server, 1).await;

    reader.abort();
    await_blocked(&server, 0).await;

    // Postgres says why it ended the statement, which was not its time limit.
    let log = server.home.path().join("data/postgres.log");
    let read_log = async || std::fs::read_to_string(&log).unwrap();
    until(read_log, |log| log.contains("connection to client lost")).await;
}

#[tokio::test]
async fn a_read_that_takes_too_long_is_stopped_and_names_the_limit() {
    let server = Server::start(&[]).await;
    let _lock = lock_table(&server, "audit_entries").await;

    let reply = server.page("/api/v1/audit").await;
    reply.assert_problem(503, "at most 30 seconds");
    assert_eq!(reply.json(503)["code"], "database-timeout");
}

#[tokio::test]
async fn few_heavy_reads_run_at_once_and_light_ones_pass_them() {
    let server = Server::start(&[]).await;
    // Only the heavy reads need this table, so they stay in Postgres while it is locked.
    let lock = lock_table(&server, "churn_rollups").await;
    let mut readers = JoinSet::new();
    for _ in 0..40 {
        let client = Client::clone(&server);
        readers.spawn(async move { client.page("/api/v1/costs/churn").await });
    }

    // Three run and 24 wait. The other 13 are refused without waiting.
    for _ in 0..13 {
        let refusal = readers.join_next().await.unwrap().unwrap().json(503);
        assert_eq!(refusal["code"], "too-many-heavy-reads");
        assert_contains(refusal["detail"].as_str().unwrap(), "at most 3");
    }
    server.get("/costs?group_by=pool").await;

    drop(lock);
    for reply in readers.join_all().await {
        reply.json(200);
    }
}

#[tokio::test]
async fn a_user_signs_in_while_imports_are_stuck() {
    let server = Server::start(&[]).await;
    let _lock = lock_table(&server, "instance_types").await;
    let mut imports = JoinSet::new();
    for _ in 0..5 {
        let client = Client::clone(&server);
        let file = "cloud,instance_type,vcpus,memory_mib\naws,m5.large,2,8192\n";
        let path = "/api/v1/instance-types/import";
        imports.spawn(async move { client.raw("POST", path, file).await });
    }
    await_blocked(&server, IMPORT_CONNECTIONS).await;

    let browser = sign_in(&server, "ops", "viewer").await;
    assert_eq!(browser.page("/api/v1/bills").await.status, 200);
}
