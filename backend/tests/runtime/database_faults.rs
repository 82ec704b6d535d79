//! Tests that a fault of the database is told as what it is, and loses nothing.

use serde_json::json;
use sqlx::{Connection, PgConnection};

use super::watching_postgres::{fail_writes, stop_failing};
use crate::support::objects::node;
use crate::support::{Rig, Server, assert_contains, assert_has, until};

const DISK_FULL: &str = "53100";
const DIVISION_BY_ZERO: &str = "22012";

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_full_disk_is_named_at_once_and_what_was_seen_meanwhile_is_stored_afterwards() {
    let rig = Rig::start().await;
    let server = Server::watching(&rig, &[]).await;
    fail_writes(&server, &["leases", "audit_entries"], DISK_FULL).await;

    // No list could ever find this node, since it is gone before anything can be stored again.
    let brief = rig.create(&node("brief", json!({}))).await;
    let cluster = server.await_status("degraded").await;
    rig.delete(&brief).await;

    assert_contains(cluster["problem"].as_str().unwrap(), "disk is full");
    assert_contains(&server.page("/").await.text, "disk is full");
    assert_contains(&server.log(), "disk is full");
    let write = server
        .post("/tokens", json!({"name": "a", "role": "viewer"}))
        .await;
    assert_eq!(write.json(503)["code"], "disk-full");

    stop_failing(&server).await;
    server.await_status("ok").await;
    assert_has(
        &server.await_end("brief").await,
        json!({"ended_after": null}),
    );
    assert_eq!(server.list("/gaps").await.len(), 0);
}

#[tokio::test]
async fn an_error_in_our_own_sql_is_a_500_that_the_log_has_under_the_requests_id() {
    let server = Server::start(&[]).await;
    fail_writes(&server, &["audit_entries"], DIVISION_BY_ZERO).await;

    let reply = server
        .post("/tokens", json!({"name": "a", "role": "viewer"}))
        .await;
    let problem = reply.json(500);
    assert_eq!(problem["code"], "internal-error");
    assert!(!reply.text.contains("planted"), "{}", reply.text);

    let log = server.log();
    let line = log
        .lines()
        .find(|line| line.contains("a planted fault"))
        .unwrap();
    assert_contains(line, "ERROR");
    assert_contains(line, problem["request_id"].as_str().unwrap());
}

#[tokio::test]
async fn a_postgres_that_takes_no_more_connections_is_called_overloaded() {
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let server = Server::start(&["--database-url", &url]).await;

    // A limit on connections does not hold for a superuser, so they are really used up.
    let mut taken = Vec::new();
    while let Ok(conn) = PgConnection::connect(&url).await {
        taken.push(conn);
    }

    // Nothing has used the pool of the readiness check yet, so it has to connect.
    let reply = server.page("/readyz").await;
    assert_eq!(reply.json(503)["code"], "database-overloaded");

    drop(taken);
    let readiness = async || server.page("/readyz").await.status;
    until(readiness, |status| *status == 200).await;
}
