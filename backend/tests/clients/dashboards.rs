//! The shipped dashboards, read with Grafana's own library.

use crate::support::{Server, node_script, output_of};

#[tokio::test]
#[ignore = "needs npm"]
async fn every_query_of_the_dashboards_gives_data_that_grafana_parses() {
    let server = Server::start(&["demo", "--nodes", "60", "--days", "20"]).await;
    let token = server
        .send(
            "POST",
            "/tokens",
            serde_json::json!({"name": "grafana", "role": "viewer"}),
        )
        .await
        .json(201);
    let mut node = node_script("dashboards.js");
    node.env("BASE", &server.base);
    output_of(node.env("TOKEN", token["token"].as_str().unwrap())).await;
}
