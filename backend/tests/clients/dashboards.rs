//! Tests the queries of the shipped dashboards, whose answers Grafana's own library must parse.

use serde_json::json;

use crate::support::{Server, node_script, output_of};

#[tokio::test]
#[ignore = "needs npm"]
async fn every_query_of_the_dashboards_gives_data_that_grafana_parses() {
    let server = Server::start(&["demo", "--nodes", "60", "--days", "20"]).await;
    let body = json!({"name": "grafana", "role": "viewer"});
    let token = server.post("/tokens", body).await.json(201);

    let mut script = node_script("dashboards.js");
    script.env("BASE", &server.base);
    script.env("TOKEN", token["token"].as_str().unwrap());
    output_of(&mut script).await;
}
