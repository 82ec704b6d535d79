//! What all routes share: the document, errors, paging and export.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{M5_LARGE, PRICE_HEADER, Server, assert_has, project, sources};

#[tokio::test]
async fn the_committed_openapi_document_is_the_served_one() {
    let served = format!(
        "{:#}\n",
        Server::start(&[])
            .await
            .page("/api/openapi.json")
            .await
            .json(200)
    );
    let file = project("openapi/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(&file, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == served,
        "it is stale: run UPDATE_OPENAPI=1 cargo test openapi"
    );
    let document: Value = serde_json::from_str(&served).unwrap();
    assert_eq!(
        document["components"]["schemas"]["CapacityType"]["enum"][0],
        "on-demand"
    );
    for (path, item) in document["paths"].as_object().unwrap() {
        for operation in item.as_object().unwrap().values() {
            assert!(operation["summary"].is_string(), "{path} has no summary");
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                assert!(
                    parameter["description"].is_string(),
                    "{path} does not describe {}",
                    parameter["name"]
                );
            }
            if let Some(body) =
                operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].as_str()
            {
                assert!(
                    document.pointer(&body[1..]).unwrap()["examples"].is_array(),
                    "{body} has no example"
                );
            }
        }
    }
    for reference in served
        .split("\"$ref\": \"#")
        .skip(1)
        .filter_map(|rest| rest.split('"').next())
    {
        assert!(
            document.pointer(reference).is_some(),
            "{reference} leads nowhere"
        );
    }
}

/// Of two schemas with one name, the document would silently keep one.
#[test]
fn no_two_schemas_have_the_same_name() {
    let schema = Regex::new(
        r"ToSchema\)\]\n(?:#.*\n| .*\n|\).*\n)*(?:pub )?(?:struct|enum) (\w+)|vocabulary! \{\n(?: +///.*\n)* +(\w+) \{",
    )
    .unwrap();
    let mut names = BTreeSet::new();
    for (file, source) in ["domain", "service", "http"].into_iter().flat_map(sources) {
        for (_, [name]) in schema.captures_iter(&source).map(|found| found.extract()) {
            assert!(names.insert(name.to_owned()), "{name} in {file}");
        }
    }
    assert!(names.contains("Node") && names.contains("Role"));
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
        let problem = server
            .page(&format!("/api/v1/nodes?{query}"))
            .await
            .json(400);
        assert_eq!(
            problem["errors"][0]["field"],
            query.split('=').next().unwrap()
        );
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
        assert_eq!(
            server.send("POST", "/tokens", body).await.json(422)["errors"][0]["field"],
            field
        );
    }
}

#[tokio::test]
async fn a_price_file_is_stored_whole_or_not_at_all() {
    let server = Server::start(&[]).await;
    let file = format!(
        "{PRICE_HEADER}\n{M5_LARGE}\n{}",
        M5_LARGE.replace("0.096", "cheap")
    );
    let problem = server
        .raw("POST", "/api/v1/prices/import", file)
        .await
        .json(422);
    assert_has(
        &problem["errors"][0],
        json!({"line": 3, "field": "price_per_hour"}),
    );
    assert!(
        server.list("/prices").await.is_empty() && server.list("/prices/sources").await.is_empty()
    );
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
    assert!(
        export
            .lines()
            .last()
            .unwrap()
            .starts_with("aws,us-east-1,,instance,'=type2099,linux,on-demand,0.096,hour,USD")
    );
}
