//! Typhoon's modules, and the list of its variables at two releases.

use serde_json::{Value, json};

use super::{data, read};
use crate::support::Server;

#[tokio::test]
#[ignore = "needs test-data"]
async fn every_sample_is_imported_and_exported_unchanged() {
    let server = Server::start(&[]).await;
    let files: Vec<_> = std::fs::read_dir(data("provisioners/typhoon"))
        .unwrap()
        .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    assert_eq!(files.len(), 8);
    for source in files {
        let template = server
            .send("POST", "/templates", json!({"source": source}))
            .await
            .json(201);
        assert_eq!(
            server
                .page(&format!(
                    "/api/v1/templates/{}/export",
                    template["id"].as_str().unwrap()
                ))
                .await
                .text,
            source
        );
    }
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn each_module_has_exactly_the_variables_of_its_release() {
    let server = Server::start(&[]).await;
    let modules: Vec<Value> =
        serde_json::from_str(&read("provisioners/typhoon-variables.json")).unwrap();
    let variables = |module: &Value| module["variables"].as_array().unwrap().clone();
    let all: std::collections::BTreeSet<_> = modules
        .iter()
        .flat_map(variables)
        .map(|variable| variable["name"].as_str().unwrap().to_owned())
        .collect();
    for module in &modules {
        let [platform, os, kind, version] =
            ["platform", "os", "module", "version"].map(|field| module[field].as_str().unwrap());
        let refused = async |names: Vec<&String>| {
            let lines = String::from_iter(names.iter().map(|name| format!("{name} = var.x\n")));
            let source = format!(
                "module \"m\" {{\nsource = \"github.com/poseidon/typhoon//{platform}/{os}/kubernetes/{}?ref={version}\"\n{lines}}}",
                kind.replace("cluster", "")
            );
            let result = server
                .send("POST", "/templates/validate", json!({"source": source}))
                .await
                .json(200);
            Vec::from_iter(
                result["errors"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|error| error["field"].as_str().unwrap()[2..].to_owned()),
            )
        };
        let having = |test: &dyn Fn(Option<&Value>) -> bool| {
            Vec::from_iter(
                all.iter()
                    .filter(|name| {
                        test(
                            variables(module)
                                .iter()
                                .find(|variable| variable["name"] == **name),
                        )
                    })
                    .cloned(),
            )
        };
        let (mut required, place) = (
            refused(Vec::new()).await,
            format!("{platform} {os} {kind} {version}"),
        );
        required.sort();
        assert_eq!(
            required,
            having(&|variable| variable.is_some_and(|variable| variable["required"] == true)),
            "{place}"
        );
        assert_eq!(
            refused(all.iter().collect()).await,
            having(&|variable| variable.is_none()),
            "{place}"
        );
    }
}
