//! Tests what all routes of the API share: the OpenAPI document, errors, paging and export.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{M5_LARGE, PRICE_HEADER, Server, assert_has, project, sources};

#[tokio::test]
async fn the_committed_openapi_document_is_the_served_one() {
    let server = Server::start(&[]).await;
    let document = server.page("/api/openapi.json").await.json(200);
    let served = format!("{document:#}\n");

    let file = project("openapi/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(&file, &served).unwrap();
    }

    assert!(
        std::fs::read_to_string(file).unwrap() == served,
        "it is stale: run UPDATE_OPENAPI=1 cargo test openapi"
    );

    let capacity_types = &document["components"]["schemas"]["CapacityType"]["enum"];
    assert_eq!(capacity_types[0], "on-demand");

    for (path, item) in document["paths"].as_object().unwrap() {
        for operation in item.as_object().unwrap().values() {
            assert_is_described(&document, path, operation);
        }
    }

    for from_reference in served.split("\"$ref\": \"#").skip(1) {
        let reference = from_reference.split('"').next().unwrap();
        assert!(
            document.pointer(reference).is_some(),
            "{reference} leads nowhere"
        );
    }
}

/// Asserts that an operation has a summary, described parameters, and an example of its body.
fn assert_is_described(document: &Value, path: &str, operation: &Value) {
    assert!(operation["summary"].is_string(), "{path} has no summary");

    for parameter in operation["parameters"].as_array().into_iter().flatten() {
        assert!(
            parameter["description"].is_string(),
            "{path} does not describe {}",
            parameter["name"]
        );
    }

    let body_schema = &operation["requestBody"]["content"]["application/json"]["schema"];
    if let Some(reference) = body_schema["$ref"].as_str() {
        let pointer = reference.trim_start_matches('#');
        let schema = document.pointer(pointer).unwrap();
        assert!(schema["examples"].is_array(), "{reference} has no example");
    }
}

/// Of two schemas with one name, the document would silently keep one.
#[test]
fn no_two_schemas_have_the_same_name() {
    let derived = r"ToSchema\)\]\n(?:#.*\n| .*\n|\).*\n)*(?:pub )?(?:struct|enum) (\w+)";
    let from_macro = r"vocabulary! \{\n(?: +///.*\n)* +(\w+) \{";
    let schema = Regex::new(&format!("{derived}|{from_macro}")).unwrap();

    let mut names = BTreeSet::new();
    for (file, source) in ["domain", "service", "http"].into_iter().flat_map(sources) {
        for found in schema.captures_iter(&source) {
            let (_, [name]) = found.extract();
            assert!(names.insert(name.to_owned()), "{name} in {file}");
        }
    }

    assert!(names.contains("Node"));
    assert!(names.contains("Role"));
}

#[tokio::test]
async fn a_bad_request_names_its_field() {
    let server = Server::start(&[]).await;
    for query in [
        "clutser=a",
        "limit=0",
        "limit=1001",
        "limit=x",
        "cursor=x",
        "state=alive",
        "at=yesterday",
        "cluster=none",
        "format=xml",
    ] {
        let reply = server.page(&format!("/api/v1/nodes?{query}")).await;

        let (field, _) = query.split_once('=').unwrap();
        assert_eq!(reply.json(400)["errors"][0]["field"], field);
    }

    server
        .page("/api/v1/nodes?q=%00")
        .await
        .assert_problem(400, "NUL");
    server
        .page("/api/v1/nodes/1")
        .await
        .assert_problem(404, "no node");
    server
        .page("/api/v1/nods")
        .await
        .assert_problem(404, "no route");
    server
        .raw("PUT", "/api/v1/nodes", "")
        .await
        .assert_problem(405, "PUT");
    server
        .raw("POST", "/api/v1/tokens", "{")
        .await
        .assert_problem(400, "not JSON");

    for (body, field) in [
        (json!({"name": "a"}), "role"),
        (json!({"name": "a", "role": "king"}), "role"),
        (json!({"name": " ", "role": "admin"}), "name"),
    ] {
        let reply = server.post("/tokens", body).await;
        assert_eq!(reply.json(422)["errors"][0]["field"], field);
    }
}

#[tokio::test]
async fn a_price_file_is_stored_whole_or_not_at_all() {
    let server = Server::start(&[]).await;
    let bad_row = M5_LARGE.replace("0.096", "cheap");
    let file = format!("{PRICE_HEADER}\n{M5_LARGE}\n{bad_row}");

    let reply = server.raw("POST", "/api/v1/prices/import", file).await;

    let expected = json!({"line": 3, "field": "price_per_hour"});
    assert_has(&reply.json(422)["errors"][0], expected);
    assert!(server.list("/prices").await.is_empty());
    assert!(server.list("/prices/sources").await.is_empty());
}

#[tokio::test]
async fn pages_and_exports_hold_the_whole_list_and_text_stays_text() {
    let server = Server::start(&[]).await;
    let rows: Vec<_> = (0..2_100)
        .map(|number| M5_LARGE.replace("m5.large", &format!("=type{number}")))
        .collect();

    server.import_prices(&rows.join("\n")).await;
    assert_eq!(server.list("/prices?limit=700").await.len(), 2_100);

    let export = server.page("/api/v1/prices?format=csv").await.text;
    assert_eq!(export.lines().count(), 2_101);

    let last_row = export.lines().last().unwrap();
    let expected = "aws,us-east-1,,instance,'=type2099,linux,on-demand,0.096,hour,USD";
    assert!(last_row.starts_with(expected));
}
