//! Tests that the server gives the run rate that the rules give without a database.
//!
//! `backend/offline_tests.rs` reads the same files, and works the figures out by hand.

use serde_json::{Value, json};

use crate::support::{Rig, Server, assert_has, until};

const CLUSTER: &str = include_str!("../fixtures/run_rate/cluster.json");
const PRICES: &str = include_str!("../fixtures/run_rate/prices.csv");

/// Creates the fixture's Nodes and Pods. The API server gives each its own UID and creation time.
async fn create_objects(rig: &Rig) {
    let mut list: Value = serde_json::from_str(CLUSTER).unwrap();
    for object in list["items"].as_array_mut().unwrap() {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.remove("uid");
        metadata.remove("creationTimestamp");
        rig.create(object).await;
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn the_server_gives_the_run_rate_that_the_same_files_give_without_a_database() {
    let rig = Rig::start().await;
    create_objects(&rig).await;
    let server = Server::watching(&rig, &[]).await;
    let import = server.raw("POST", "/api/v1/prices/import", PRICES).await;
    import.json(201);

    // The nodes and the fee are priced in the background.
    let run_rate = json!([{"amount": "1.1597", "currency": "USD"}]);
    let read_summary = async || server.get("/costs/summary").await;
    let summary = until(read_summary, |summary| summary["run_rate"] == run_rate).await;

    // One machine and one disk have no price.
    let unpriced = json!({
        "guessed_run_rate": [],
        "unpriced_now": 2,
        "unpriced_nodes_now": 1,
    });
    assert_has(&summary, unpriced);

    let web = server.receipt("aks-web-21436587-vmss000000").await;
    let requests = json!({
        "requested_cpu_millis": 600,
        "requested_memory_bytes": (1_024 + 256) << 20,
    });
    assert_has(&web["usage"], requests);
}
