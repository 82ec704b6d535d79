//! Tests the codes and request ids of problem documents, and input that Postgres would refuse.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::support::{Client, Server, assert_has};

#[tokio::test]
async fn a_problem_has_a_code_and_the_id_of_its_request() {
    let server = Server::start(&[]).await;

    let reply = server.page("/api/v1/clusters/nowhere").await;
    let problem = reply.json(404);
    assert_eq!(problem["code"], "cluster-not-found");
    assert_eq!(
        problem["request_id"],
        reply.headers["x-request-id"].to_str().unwrap()
    );

    let again = server.page("/api/v1/clusters/nowhere").await.json(404);
    assert_ne!(again["request_id"], problem["request_id"]);

    let stranger = server.stranger().page("/api/v1/nodes").await.json(401);
    assert_eq!(stranger["code"], "not-signed-in");
}

#[tokio::test]
async fn the_error_page_shows_the_id_of_its_request() {
    let server = Server::start(&[]).await;

    let page = server.page("/nowhere").await;
    assert_eq!(page.status, 404);
    let id = page.headers["x-request-id"].to_str().unwrap();
    assert_eq!(page.select("#request-id"), [id]);
}

#[tokio::test]
async fn a_proxys_request_id_is_kept_unless_it_could_forge_a_line_of_the_log() {
    let server = Server::start(&[]).await;
    let id_after_sending = async |id: &str| {
        let client = Client::clone(&server).with("x-request-id", id);
        client.page("/api/v1/nowhere").await.json(404)["request_id"].clone()
    };

    assert_eq!(id_after_sending("edge-42").await, "edge-42");
    let replaced = id_after_sending("x}: ERROR forged").await;
    assert!(uuid::Uuid::try_parse(replaced.as_str().unwrap()).is_ok());
}

#[tokio::test]
async fn what_postgres_cannot_take_is_refused_with_its_field() {
    let server = Server::start(&[]).await;
    let cursor = |key: Value| BASE64_URL_SAFE_NO_PAD.encode(key.to_string());
    let id = uuid::Uuid::nil();
    let with_nul = cursor(json!(["a\0", id]));
    let before_all_time = cursor(json!(["-200000-01-01T00:00:00Z", id]));

    let cases = [
        ("/nodes?q=%00".to_owned(), "q"),
        ("/events?pool=a%00".to_owned(), "pool"),
        (format!("/pools?cursor={with_nul}"), "cursor"),
        (format!("/nodes?cursor={before_all_time}"), "cursor"),
    ];
    for (path, field) in cases {
        let problem = server.page(&format!("/api/v1{path}")).await.json(400);
        assert_has(&problem["errors"][0], json!({"field": field}));
    }

    let dismissal = json!({"cluster": "a", "component": "luna", "id": "a", "reason": "a\0"});
    let problem = server
        .put("/advisories/dismissals", dismissal)
        .await
        .json(400);
    assert_has(&problem["errors"][0], json!({"field": "reason"}));

    server
        .page("/api/v1/clusters/a%00")
        .await
        .assert_problem(400, "NUL");
}
