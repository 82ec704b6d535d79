//! Validating and converting files, against the verdicts of upstream and of a real API server.

use std::{collections::BTreeMap, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    conformance::{data, install, read},
    support::{Rig, program, project},
};

/// The exit code, standard output and standard error of `nodeledger template`.
async fn template(args: &[&str]) -> (Option<i32>, String, String) {
    let output = program(&project(""))
        .arg("template")
        .args(args)
        .output()
        .await
        .unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

async fn validate(files: &[PathBuf], flags: &[&str]) -> Vec<Value> {
    let files: Vec<_> = files.iter().map(|file| file.to_str().unwrap()).collect();
    let (code, output, errors) =
        template(&[&["validate", "--output", "json"], flags, &files].concat()).await;
    let result: Value = serde_json::from_str(&output).expect(&errors);
    assert_eq!(code, Some(i32::from(result["valid"] != true)));
    result["files"].as_array().unwrap().clone()
}

fn manifests(prefix: &str) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| {
        std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let mut files: Vec<_> = entries(data("karpenter/templates"))
        .flat_map(entries)
        .filter(|file| name(file).starts_with(prefix))
        .collect();
    files.sort();
    files
}

fn name(file: &std::path::Path) -> &str {
    file.file_name().unwrap().to_str().unwrap()
}

fn documents(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple::<Value>(text)
        .unwrap_or_default()
        .into_iter()
        .filter(Value::is_object)
        .collect()
}

/// What the API server says to an object of a group that it serves.
async fn refusal(rig: &Rig, object: &Value) -> Option<String> {
    rig.try_create(object)
        .await
        .err()
        .map(|error| error.to_string())
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn every_case_gets_its_verdict_in_both_alpha_releases() {
    let (cases, folder): (Vec<Value>, _) = (
        serde_json::from_str(&read("karpenter/cases.json")).unwrap(),
        TempDir::new().unwrap(),
    );
    let write = |case: &Value| {
        let file = folder.path().join(case["name"].as_str().unwrap());
        std::fs::write(&file, format!("{:#}", case["manifest"])).unwrap();
        file
    };
    let files: Vec<_> = cases.iter().map(write).collect();
    assert!(files.len() > 100);
    for (release, verdict) in [("0.27.0", "valid"), ("0.31.5", "valid_v0_31")] {
        for (case, result) in cases
            .iter()
            .zip(validate(&files, &["--karpenter-version", release]).await)
        {
            // The webhook saw it as it is, while a file's placeholder is yet to be filled in.
            if case["name"] == "subnet-id-placeholder" {
                assert!(
                    result["valid"] == true
                        && result["warnings"].to_string().contains("${SUBNET_IDS}")
                );
                continue;
            }
            assert_eq!(
                result["valid"], case[verdict],
                "{} on {release}: {result}",
                case["name"]
            );
            let errors = result["errors"].as_array().unwrap();
            let names_it = errors
                .iter()
                .any(|error| error["field"] == case["field"] && error["line"].is_u64());
            assert!(
                errors.is_empty() || names_it,
                "{} on {release}: {result}",
                case["name"]
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn real_alpha_manifests_are_refused_only_for_true_reasons() {
    let files = manifests("v1alpha-");
    let refused = validate(&files, &["--karpenter-version", "0.27.0"])
        .await
        .into_iter()
        .zip(&files)
        .filter(|(result, _)| result["valid"] != true);
    let reasons: BTreeMap<_, _> = refused
        .map(|(result, file)| (name(file), result["errors"].to_string()))
        .collect();
    let expected = [
        ("v1alpha-doeks-karpenter-default.yaml", "placeholder"),
        (
            "v1alpha-doeks-ubuntu-gpu-provisioner-spark.yaml",
            "placeholder",
        ),
        ("v1alpha-upstream-al2-custom-ami.yaml", "ami456"),
        ("v1alpha-upstream-custom-family.yaml", "ami456"),
        ("v1alpha-upstream-windows-custom-userdata.yaml", "amiFamily"),
        ("v1alpha-upstream-windows2019.yaml", "amiFamily"),
        ("v1alpha-workshop-consolidation-patch.yaml", "providerRef"),
    ];
    assert_eq!(
        Vec::from_iter(reasons.keys().copied()),
        expected.map(|(file, _)| file),
        "{reasons:#?}"
    );
    expected
        .iter()
        .for_each(|(file, words)| assert!(reasons[file].contains(words), "{}", reasons[file]));
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn offline_validation_agrees_with_an_api_server_with_the_crds_and_without() {
    // Each text is replaced in every manifest that has it.
    let faults = [
        ("", ""),
        ("operator: In", "operator: Among"),
        ("  role:", "  instanceProfile: p\n  role:"),
        ("volumeSize: ", "volumeSize: 1."),
        ("alias: ", "alias: x"),
        ("kubernetes.io/arch", "karpenter.sh/arch"),
        ("- tags:", "- id: subnet-1\n      tags:"),
        ("nodes: \"", "nodes: \"x"),
        ("consolidateAfter: ", "consolidateAfter: x"),
    ];
    for version in ["v1", "v1beta1"] {
        let (rig, folder) = (Rig::start().await, TempDir::new().unwrap());
        install(&rig, version);
        let (mut files, mut refusals) = (Vec::new(), Vec::new());
        for (file, (from, to)) in manifests(&format!("{version}-"))
            .iter()
            .flat_map(|file| faults.map(|fault| (file, fault)))
        {
            let text = std::fs::read_to_string(file).unwrap();
            let (whole, changed) = (documents(&text), documents(&text.replacen(from, to, 1)));
            let is_served = |object: &&Value| {
                ["NodePool", "EC2NodeClass"].contains(&object["kind"].as_str().unwrap())
            };
            for object in changed
                .iter()
                .filter(is_served)
                .filter(|object| from.is_empty() || !whole.contains(object))
            {
                files.push(
                    folder
                        .path()
                        .join(format!("{}-{}", files.len(), name(file))),
                );
                std::fs::write(files.last().unwrap(), object.to_string()).unwrap();
                refusals.push(refusal(&rig, object).await);
            }
        }
        assert!(
            refusals.iter().flatten().count() > 20
                && refusals.iter().filter(|refusal| refusal.is_none()).count() > 15
        );
        let crds = data("karpenter/crds").join(version).display().to_string();
        for flags in [&["--crd", &crds][..], &[]] {
            for (result, refusal) in validate(&files, flags).await.iter().zip(&refusals) {
                assert_eq!(
                    result["valid"],
                    refusal.is_none(),
                    "{flags:?}: {result:#} against {refusal:?}"
                );
                assert!(
                    !result["warnings"]
                        .to_string()
                        .contains("only the cluster can check"),
                    "{result:#}"
                );
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn a_placeholder_in_any_value_of_a_real_manifest_breaks_no_rule_of_its_crd() {
    fn texts(value: &Value, pointer: String) -> Vec<String> {
        let below =
            |step: String, inner| texts(inner, format!("{pointer}/{}", step.replace('/', "~1")));
        match value {
            Value::Object(fields) => fields
                .iter()
                .flat_map(|(key, field)| below(key.clone(), field))
                .collect(),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .flat_map(|(at, item)| below(at.to_string(), item))
                .collect(),
            _ => vec![pointer.clone()],
        }
    }
    let crds = data("karpenter/crds/v1").display().to_string();
    let originals = manifests("v1-");
    let folder = TempDir::new().unwrap();
    let mut fields = std::collections::BTreeSet::new();
    let mut files = Vec::new();
    for (original, result) in originals
        .iter()
        .zip(validate(&originals, &["--crd", &crds]).await)
    {
        for object in documents(&std::fs::read_to_string(original).unwrap()) {
            if result["valid"] != true
                || !["NodePool", "EC2NodeClass"].contains(&object["kind"].as_str().unwrap())
            {
                continue;
            }
            for pointer in texts(&object["spec"], "/spec".to_owned()) {
                if fields.insert(pointer.replace(char::is_numeric, "")) {
                    let mut changed = object.clone();
                    *changed.pointer_mut(&pointer).unwrap() = json!("${X}");
                    files.push(folder.path().join(pointer.replace('/', ".")));
                    std::fs::write(files.last().unwrap(), changed.to_string()).unwrap();
                }
            }
        }
    }
    assert!(files.len() > 30);
    for flags in [&["--crd", &crds][..], &[]] {
        let mut results = validate(&files, flags).await;
        results.retain(|result| result["valid"] != true);
        let errors: Vec<_> = results
            .iter()
            .map(|result| format!("{} {}", result["file"], result["errors"]))
            .collect();
        assert_eq!(errors, [""; 0], "{flags:?}");
    }
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn alpha_and_beta_manifests_convert_to_what_the_v1_crds_accept_or_say_what_is_missing() {
    let rig = Rig::start().await;
    install(&rig, "v1");
    install(&rig, "azure/karpenter.azure.com_aksnodeclasses.yaml");
    let files = [manifests("v1alpha-"), manifests("v1beta1-")].concat();
    let mut converted = 0;
    for (file, _) in files
        .iter()
        .zip(validate(&files, &[]).await)
        .filter(|(_, result)| result["valid"] == true)
    {
        let (code, output, errors) = template(&[
            "convert",
            file.to_str().unwrap(),
            "--to",
            "v1",
            "--role",
            "nodes",
        ])
        .await;
        if code != Some(0) {
            assert!(
                errors.lines().all(|line| line.contains("Supply ")),
                "{errors}"
            );
            continue;
        }
        converted += 1;
        for object in documents(&output.replace("${AIML_SUBNETS}", "subnet-1")) {
            assert_eq!(
                refusal(&rig, &object).await,
                None,
                "{}:\n{output}",
                name(file)
            );
        }
    }
    assert!(converted >= 25, "only {converted} were converted");
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn conversions_differ_from_upstreams_only_as_documented() {
    fn differences(path: String, ours: &Value, theirs: &Value) -> Vec<String> {
        let names = [ours, theirs]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(|fields| fields.keys());
        match ours.is_object() && theirs.is_object() {
            true => names
                .flat_map(|name| differences(format!("{path}.{name}"), &ours[name], &theirs[name]))
                .collect(),
            false => Vec::from_iter(
                (ours != theirs && ![json!({}), json!([])].contains(theirs)).then_some(path),
            ),
        }
    }
    let manual = std::fs::read_to_string(project("docs/templates.md")).unwrap();
    let table = manual.split("karpenter-convert").nth(1).unwrap();
    let mut compared = 0;
    for entry in std::fs::read_dir(data("karpenter/convert")).unwrap() {
        let input = entry.unwrap().path().display().to_string();
        let Some(stem) = input
            .strip_suffix(".in.yaml")
            .filter(|stem| !stem.ends_with("ignore-defaults"))
        else {
            continue;
        };
        let (code, output, errors) = template(&[
            "convert",
            &input,
            "--to",
            "v1beta1",
            "--role",
            "$KARPENTER_NODE_ROLE",
        ])
        .await;
        assert_eq!(code, Some(0), "{errors}");
        for theirs in documents(&std::fs::read_to_string(format!("{stem}.out.yaml")).unwrap()) {
            let ours = documents(&output)
                .into_iter()
                .find(|ours| ours["kind"] == theirs["kind"])
                .unwrap();
            for path in differences(String::new(), &ours, &theirs) {
                assert!(
                    path.split('.')
                        .any(|name| table.contains(&format!("`{name}`"))),
                    "{stem}: {path} is not documented:\n{output}"
                );
            }
            compared += 1;
        }
    }
    assert!(compared >= 10);
}
