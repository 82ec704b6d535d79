//! The OpenAPI document, as a fuzzer and a generator of clients read it.

use serde_json::json;

use crate::support::{ADMIN_TOKEN, Server, output_of, project, tool};

const DEMO: &[&str] = &["demo", "--nodes", "20", "--days", "2"];

#[tokio::test]
#[ignore = "needs schemathesis"]
async fn schemathesis_finds_no_server_error_and_no_reply_that_departs_from_the_document() {
    let server = Server::start(DEMO).await;
    // With made-up ids it would see only 404s.
    let template = &server.list("/templates?kind=NodePool").await[0];
    let preview = server
        .send("POST", "/previews", json!({"template": template["id"]}))
        .await
        .json(201);
    let (node, pool) = (
        &server.list("/nodes?state=ended").await[0],
        &server.list("/pools").await[0],
    );
    let known = [
        ("nodes", &node["id"]),
        ("pools", &pool["id"]),
        ("clusters", &pool["cluster_id"]),
        ("templates", &template["id"]),
        ("previews", &preview["id"]),
    ];
    let settings = known.map(|(list, id)| {
        format!("[[operations]]\ninclude-path-regex = '^/api/v1/{list}/[{{]id'\nexclude-method = 'DELETE'\nparameters = {{ 'path.id' = {id} }}\n")
    });
    std::fs::write(
        server.home.path().join("schemathesis.toml"),
        settings.concat(),
    )
    .unwrap();

    let mut run = tool("schemathesis");
    run.current_dir(server.home.path())
        .args(["run", &format!("{}/api/openapi.json", server.base)]);
    run.args([
        "-H",
        &format!("Authorization: Bearer {ADMIN_TOKEN}"),
        "--phases",
        "examples,fuzzing",
        "--seed",
        "1",
    ]);
    run.args([
        "--max-examples",
        &std::env::var("FUZZ_EXAMPLES").unwrap_or("8".to_owned()),
        "--suppress-health-check",
        "all",
    ]);
    run.args([
        "--checks",
        "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
    ]);
    output_of(&mut run).await;
}

#[tokio::test]
#[ignore = "needs openapi-python-client"]
async fn a_generated_client_lists_nodes_and_previews_a_template() {
    let server = Server::start(DEMO).await;
    // It warns of CSV bodies, which it cannot send; each of those routes also takes bytes.
    let mut document = server.page("/api/openapi.json").await.json(200);
    for item in document["paths"].as_object_mut().unwrap().values_mut() {
        if let Some(bodies) = item
            .pointer_mut("/post/requestBody/content")
            .and_then(|bodies| bodies.as_object_mut())
        {
            bodies.remove("text/csv");
        }
    }
    let file = server.home.path().join("openapi.json");
    std::fs::write(&file, document.to_string()).unwrap();
    let mut generate = tool("openapi-python-client");
    generate.args([
        "generate",
        "--meta",
        "none",
        "--fail-on-warning",
        "--path",
        file.to_str().unwrap(),
        "--output-path",
    ]);
    output_of(generate.arg(server.home.path().join("ledger"))).await;
    let mut python = tool("python");
    python
        .arg(project("backend/tests/clients/generated.py"))
        .args([&server.base, ADMIN_TOKEN]);
    output_of(python.env("PYTHONPATH", server.home.path())).await;
}
