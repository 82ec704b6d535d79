//! Tests `nodeledger template validate` and `convert` on files, against the verdicts of Karpenter's
//! own tools and of a real API server.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::conformance::data::{data, install, read};
use crate::support::{Rig, assert_contains, program, project};

/// What a run of `nodeledger template` gave.
struct Run {
    exit_code: Option<i32>,
    output: String,
    errors: String,
}

async fn template(args: &[&str]) -> Run {
    let output = program(&project(""))
        .arg("template")
        .args(args)
        .output()
        .await
        .unwrap();
    Run {
        exit_code: output.status.code(),
        output: String::from_utf8(output.stdout).unwrap(),
        errors: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Validates files in one run, and returns the result for each of them, in the same order.
async fn validate(files: &[PathBuf], flags: &[&str]) -> Vec<Value> {
    let mut args = vec!["validate", "--output", "json"];
    args.extend(flags);
    args.extend(files.iter().map(|file| file.to_str().unwrap()));
    let run = template(&args).await;

    let result: Value = serde_json::from_str(&run.output).expect(&run.errors);
    let expected_code = if result["valid"] == true { 0 } else { 1 };
    assert_eq!(run.exit_code, Some(expected_code));
    result["files"].as_array().unwrap().clone()
}

/// Returns the real manifests whose names have this prefix, sorted.
fn manifests(prefix: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in std::fs::read_dir(data("karpenter/templates")).unwrap() {
        for entry in std::fs::read_dir(folder.unwrap().path()).unwrap() {
            let file = entry.unwrap().path();
            if name(&file).starts_with(prefix) {
                files.push(file);
            }
        }
    }
    files.sort();
    files
}

fn name(file: &Path) -> &str {
    file.file_name().unwrap().to_str().unwrap()
}

/// Returns the objects of a YAML text, which has none if it does not parse.
fn documents(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple::<Value>(text)
        .unwrap_or_default()
        .into_iter()
        .filter(Value::is_object)
        .collect()
}

fn is_pool_or_class(object: &Value) -> bool {
    ["NodePool", "EC2NodeClass"].contains(&object["kind"].as_str().unwrap())
}

/// Returns why the API server refuses an object, if it does.
async fn refusal(rig: &Rig, object: &Value) -> Option<String> {
    rig.try_create(object)
        .await
        .err()
        .map(|error| error.to_string())
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn every_case_gets_its_verdict_in_both_alpha_releases() {
    let cases: Vec<Value> = serde_json::from_str(&read("karpenter/cases.json")).unwrap();
    let folder = TempDir::new().unwrap();
    let write = |case: &Value| {
        let file = folder.path().join(case["name"].as_str().unwrap());
        std::fs::write(&file, format!("{:#}", case["manifest"])).unwrap();
        file
    };

    let files: Vec<_> = cases.iter().map(write).collect();
    assert!(files.len() > 100);

    for (release, verdict) in [("0.27.0", "valid"), ("0.31.5", "valid_v0_31")] {
        let results = validate(&files, &["--karpenter-version", release]).await;
        for (case, result) in cases.iter().zip(results) {
            // Karpenter's webhook saw this value as it is, while a file's placeholder is yet to be
            // filled in.
            if case["name"] == "subnet-id-placeholder" {
                assert_eq!(result["valid"], true);
                assert!(result["warnings"].to_string().contains("${SUBNET_IDS}"));

                continue;
            }

            assert_eq!(
                result["valid"], case[verdict],
                "{} on {release}: {result}",
                case["name"]
            );

            let errors = result["errors"].as_array().unwrap();
            let names_the_field = errors
                .iter()
                .any(|error| error["field"] == case["field"] && error["line"].is_u64());
            assert!(
                errors.is_empty() || names_the_field,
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
    let results = validate(&files, &["--karpenter-version", "0.27.0"]).await;
    let mut reasons = BTreeMap::new();
    for (file, result) in files.iter().zip(results) {
        if result["valid"] != true {
            reasons.insert(name(file), result["errors"].to_string());
        }
    }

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

    for (file, words) in expected {
        assert_contains(&reasons[file], words);
    }
}

/// Mistakes to make in manifests, each as a text and its replacement. The first is no mistake.
const FAULTS: [(&str, &str); 9] = [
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

/// Returns the pools and node classes of a manifest, both as they are and with each fault that
/// changes them.
fn with_each_fault(text: &str) -> Vec<Value> {
    let originals = documents(text);
    let mut variants = Vec::new();
    for (from, to) in FAULTS {
        for object in documents(&text.replacen(from, to, 1)) {
            let is_new = from.is_empty() || !originals.contains(&object);
            if is_pool_or_class(&object) && is_new {
                variants.push(object);
            }
        }
    }
    variants
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn offline_validation_agrees_with_an_api_server_with_the_crds_and_without() {
    for version in ["v1", "v1beta1"] {
        let rig = Rig::start().await;
        let folder = TempDir::new().unwrap();
        install(&rig, version);

        let mut files = Vec::new();
        let mut refusals = Vec::new();
        for manifest in manifests(&format!("{version}-")) {
            let text = std::fs::read_to_string(&manifest).unwrap();
            for object in with_each_fault(&text) {
                let file_name = format!("{}-{}", files.len(), name(&manifest));
                let file = folder.path().join(file_name);
                std::fs::write(&file, object.to_string()).unwrap();
                files.push(file);
                refusals.push(refusal(&rig, &object).await);
            }
        }

        assert!(refusals.iter().flatten().count() > 20);
        assert!(refusals.iter().filter(|refusal| refusal.is_none()).count() > 15);

        let crds = data("karpenter/crds").join(version).display().to_string();
        for flags in [&["--crd", &crds][..], &[]] {
            let results = validate(&files, flags).await;
            for (result, refusal) in results.iter().zip(&refusals) {
                assert_eq!(
                    result["valid"],
                    refusal.is_none(),
                    "{flags:?}: {result:#} against {refusal:?}"
                );
                let warnings = result["warnings"].to_string();
                assert!(
                    !warnings.contains("only the cluster can check"),
                    "{result:#}"
                );
            }
        }
    }
}

/// Returns the JSON pointer of every scalar in a value, which is itself at `pointer`.
fn scalar_pointers(value: &Value, pointer: &str) -> Vec<String> {
    let mut pointers = Vec::new();
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                let step = key.replace('/', "~1");
                pointers.extend(scalar_pointers(field, &format!("{pointer}/{step}")));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                pointers.extend(scalar_pointers(item, &format!("{pointer}/{index}")));
            }
        }
        _ => pointers.push(pointer.to_owned()),
    }
    pointers
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn a_placeholder_in_any_value_of_a_real_manifest_breaks_no_rule_of_its_crd() {
    let crds = data("karpenter/crds/v1").display().to_string();
    let originals = manifests("v1-");
    let results = validate(&originals, &["--crd", &crds]).await;
    let mut objects = Vec::new();
    for (original, result) in originals.iter().zip(results) {
        if result["valid"] == true {
            objects.extend(documents(&std::fs::read_to_string(original).unwrap()));
        }
    }
    objects.retain(is_pool_or_class);

    // Each field gets one file, whatever its index in a list.
    let folder = TempDir::new().unwrap();
    let mut fields = BTreeSet::new();
    let mut files = Vec::new();
    for object in &objects {
        for pointer in scalar_pointers(&object["spec"], "/spec") {
            if fields.insert(pointer.replace(char::is_numeric, "")) {
                let mut changed = object.clone();
                *changed.pointer_mut(&pointer).unwrap() = json!("${X}");
                let file = folder.path().join(pointer.replace('/', "."));
                std::fs::write(&file, changed.to_string()).unwrap();
                files.push(file);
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
        assert!(errors.is_empty(), "{flags:?}: {errors:?}");
    }
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn alpha_and_beta_manifests_convert_to_what_the_v1_crds_accept_or_say_what_is_missing() {
    let rig = Rig::start().await;
    install(&rig, "v1");
    install(&rig, "azure/karpenter.azure.com_aksnodeclasses.yaml");
    let files = [manifests("v1alpha-"), manifests("v1beta1-")].concat();
    let results = validate(&files, &[]).await;

    let mut converted = 0;
    for (file, result) in files.iter().zip(results) {
        if result["valid"] != true {
            continue;
        }

        let path = file.to_str().unwrap();
        let run = template(&["convert", path, "--to", "v1", "--role", "nodes"]).await;
        if run.exit_code != Some(0) {
            for line in run.errors.lines() {
                assert_contains(line, "Supply ");
            }
            continue;
        }

        converted += 1;
        let output = run.output;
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

/// Returns the paths of the fields in which two objects differ. An empty map or list of theirs is
/// no difference.
fn differences(path: &str, ours: &Value, theirs: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    if let Some(our_fields) = ours.as_object()
        && let Some(their_fields) = theirs.as_object()
    {
        for name in our_fields.keys().chain(their_fields.keys()) {
            let field_path = format!("{path}.{name}");
            paths.extend(differences(&field_path, &ours[name], &theirs[name]));
        }
    } else if ours != theirs && *theirs != json!({}) && *theirs != json!([]) {
        paths.push(path.to_owned());
    }
    paths
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn conversions_differ_from_upstreams_only_as_documented() {
    let manual = std::fs::read_to_string(project("docs/templates.md")).unwrap();
    let table = manual.split("karpenter-convert").nth(1).unwrap();

    let mut compared = 0;
    for entry in std::fs::read_dir(data("karpenter/convert")).unwrap() {
        let input = entry.unwrap().path().display().to_string();
        let Some(stem) = input.strip_suffix(".in.yaml") else {
            continue;
        };
        if stem.ends_with("ignore-defaults") {
            continue;
        }

        let role = "$KARPENTER_NODE_ROLE";
        let run = template(&["convert", &input, "--to", "v1beta1", "--role", role]).await;
        assert_eq!(run.exit_code, Some(0), "{}", run.errors);
        let output = run.output;

        for theirs in documents(&std::fs::read_to_string(format!("{stem}.out.yaml")).unwrap()) {
            let ours = documents(&output)
                .into_iter()
                .find(|ours| ours["kind"] == theirs["kind"])
                .unwrap();
            for path in differences("", &ours, &theirs) {
                let is_documented = path
                    .split('.')
                    .any(|name| table.contains(&format!("`{name}`")));
                assert!(is_documented, "{stem}: {path} is not documented:\n{output}");
            }

            compared += 1;
        }
    }

    assert!(compared >= 10);
}
