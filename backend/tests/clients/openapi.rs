//! Tests the OpenAPI document with two programs that read it: a fuzzer and a generator of clients.

use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Server, output_of, project, tool};

const DEMO: &[&str] = &["demo", "--nodes", "20", "--days", "2"];

#[tokio::test]
#[ignore = "needs schemathesis"]
async fn schemathesis_finds_no_server_error_and_no_reply_that_departs_from_the_document() {
    let server = Server::start(DEMO).await;

    // With made-up ids it would see only 404s.
    let template = &server.list("/templates?kind=NodePool").await[0];
    let preview = server
        .post("/previews", json!({"template": template["id"]}))
        .await
        .json(201);
    let node = &server.list("/nodes?state=ended").await[0];
    let pool = &server.list("/pools").await[0];
    let known = [
        ("nodes", &node["id"]),
        ("pools", &pool["id"]),
        ("clusters", &pool["cluster_id"]),
        ("templates", &template["id"]),
        ("previews", &preview["id"]),
    ];

    let mut settings = String::new();
    for (list, id) in known {
        settings += &format!(
            "[[operations]]\n\
             include-path-regex = '^/api/v1/{list}/[{{]id'\n\
             exclude-method = 'DELETE'\n\
             parameters = {{ 'path.id' = {id} }}\n"
        );
    }
    std::fs::write(server.home.path().join("schemathesis.toml"), settings).unwrap();

    let examples = std::env::var("FUZZ_EXAMPLES").unwrap_or("8".to_owned());
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,\
                  response_schema_conformance";
    let mut run = tool("schemathesis");
    run.current_dir(server.home.path())
        .args(["run", &format!("{}/api/openapi.json", server.base)])
        .args(["-H", &format!("Authorization: Bearer {ADMIN_TOKEN}")])
        .args(["--phases", "examples,fuzzing"])
        .args(["--seed", "1"])
        .args(["--max-examples", &examples])
        .args(["--suppress-health-check", "all"])
        .args(["--checks", checks]);
    output_of(&mut run).await;
}

#[tokio::test]
#[ignore = "needs openapi-python-client"]
async fn a_generated_client_lists_nodes_and_previews_a_template() {
    let server = Server::start(DEMO).await;

    // The generator warns of CSV bodies, which it cannot send. Each of those routes also takes
    // bytes.
    let mut document = server.page("/api/openapi.json").await.json(200);
    for item in document["paths"].as_object_mut().unwrap().values_mut() {
        if let Some(Value::Object(bodies)) = item.pointer_mut("/post/requestBody/content") {
            bodies.remove("text/csv");
        }
    }

    let file = server.home.path().join("openapi.json");
    std::fs::write(&file, document.to_string()).unwrap();

    let mut generate = tool("openapi-python-client");
    generate
        .arg("generate")
        .args(["--meta", "none"])
        .arg("--fail-on-warning")
        .arg("--path")
        .arg(&file)
        .arg("--output-path")
        .arg(server.home.path().join("ledger"));
    output_of(&mut generate).await;

    let mut python = tool("python");
    python
        .arg(project("backend/tests/clients/generated.py"))
        .args([&server.base, ADMIN_TOKEN]);
    output_of(python.env("PYTHONPATH", server.home.path())).await;
}
