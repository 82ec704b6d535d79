//! What users have stored with a release, and the flags that it had, go on working.

use std::{collections::BTreeMap, fs::File, path::PathBuf};

use flate2::read::GzDecoder;
use regex::Regex;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Server, output_of, program, project, until};

fn format_1(file: &str) -> PathBuf {
    project("backend/tests/fixtures/released/format-1").join(file)
}

/// Starts a server on the backup. Nothing in it may expire, however old it has become.
async fn restore(backup: PathBuf) -> Server {
    let home = TempDir::new().unwrap();
    output_of(program(home.path()).arg("restore").arg(backup)).await;
    Server::start_in(
        home,
        &[
            "--event-retention-days",
            "60000",
            "--pod-retention-days",
            "60000",
        ],
        &[],
    )
    .await
}

/// The chosen fields of each item of a list, in the form in which the release's replies are kept.
async fn rows(server: &Server, path: &str, pointers: &[&str]) -> Vec<Value> {
    let mut rows = Vec::new();
    for item in server.list(path).await {
        let fields = pointers
            .iter()
            .map(|pointer| item.pointer(pointer).cloned().unwrap_or_default());
        rows.push(Value::from_iter(fields));
    }
    rows
}

/// Asserts that two lists have the same rows in any order, and shows only those that differ.
#[track_caller]
fn assert_same_rows(actual: &[Value], expected: &Value) {
    let mut surplus: BTreeMap<String, i32> = BTreeMap::new();
    for row in actual {
        *surplus.entry(row.to_string()).or_default() += 1;
    }
    for row in expected.as_array().unwrap() {
        *surplus.entry(row.to_string()).or_default() -= 1;
    }
    surplus.retain(|_, count| *count != 0);
    assert!(
        surplus.is_empty(),
        "1 marks a row that is new, and -1 one that is lost: {surplus:#?}"
    );
}

/// The range that the release's replies are about, as parameters.
fn range_of(replies: &Value) -> String {
    let from = replies["from"].as_str().unwrap();
    let to = replies["to"].as_str().unwrap();
    format!("from={from}&to={to}")
}

async fn assert_namespaces_as_released(server: &Server, replies: &Value) {
    let by_namespace = format!("/costs?{}&group_by=namespace", range_of(replies));
    assert_same_rows(
        &rows(server, &by_namespace, &["/group", "/cost"]).await,
        &replies["stored"]["namespaces"],
    );
}

/// Format 1 kept no labels of pods. It did keep their requests.
async fn assert_unrecorded_is_unknown(server: &Server, replies: &Value) {
    let labels = json!({"pod_keys": ["team"]});
    server.put("/costs/labels", labels).await.json(200);
    let range = range_of(replies);
    let path = format!("/costs?{range}&namespace=shop&group_by=pod_label:team&step=day");
    let days = server.list(&path).await;

    assert!(days.iter().all(|day| day["unallocated"] == "no-label-data"));
    assert!(days[0]["cpu_core_hours"].as_f64() > Some(0.0));
}

async fn assert_answers_as_released(server: &Server, replies: &Value) {
    let stored = &replies["stored"];
    let range = range_of(replies);

    let node_fields = [
        "/id",
        "/name",
        "/cluster",
        "/pool",
        "/started_at",
        "/ended_at",
        "/cost",
        "/end_cause/kind",
    ];
    assert_same_rows(
        &rows(server, "/nodes?state=ended&limit=1000", &node_fields).await,
        &stored["nodes"],
    );

    let by_pool = format!("/costs?{range}&step=day&group_by=cluster,pool");
    let mut costs = rows(
        server,
        &by_pool,
        &["/start", "/group", "/cost", "/billed_cost"],
    )
    .await;
    // GKE's and AKS's cluster fees were left out. They now show, and this backup has no price for
    // them.
    let is_new_fee = |row: &mut Value| {
        let [_, group, cost, _] = row.as_array().unwrap().as_slice() else {
            panic!("four fields")
        };
        let is_on_gke_or_aks = group["cluster"] == "analytics" || group["cluster"] == "shop-aks";
        is_on_gke_or_aks && group["pool"].is_null() && cost.is_null()
    };
    assert_eq!(
        costs.extract_if(.., is_new_fee).count(),
        2 * 43,
        "two clusters, on each day of the range"
    );
    assert_same_rows(&costs, &stored["costs"]);
    assert_namespaces_as_released(server, replies).await;

    assert_same_rows(
        &rows(server, "/templates", &["/id", "/kind", "/name", "/source"]).await,
        &stored["templates"],
    );
    let mut revision_counts = Vec::new();
    for template in server.list("/templates").await {
        let id = template["id"].as_str().unwrap();
        let revisions = server.list(&format!("/templates/{id}/revisions")).await;
        revision_counts.push(json!([id, revisions.len()]));
    }
    assert_same_rows(&revision_counts, &stored["revisions"]);

    assert_same_rows(
        &rows(server, "/users", &["/name", "/role"]).await,
        &stored["users"],
    );
    assert_same_rows(
        &rows(server, "/tokens", &["/name", "/role"]).await,
        &stored["tokens"],
    );
    assert_same_rows(&rows(server, "/bills", &["/id"]).await, &stored["bills"]);
}

/// The corrections that the changelog lists, as far as this backup has cases of them.
async fn assert_corrected(server: &Server) {
    let mut inferred_launches_of_luna = 0;
    let mut pod_counts_that_are_lower_bounds = 0;
    let mut causes_of_draining_nodes = Vec::new();
    for node in server.list("/nodes?state=all&limit=1000").await {
        let start = &node["start_cause"];
        if node["provisioner"] == "luna"
            && start["kind"] == "pending-pods"
            && start["certainty"] == "inferred"
        {
            inferred_launches_of_luna += 1;
        }
        if start["summary"]
            .as_str()
            .unwrap()
            .contains("room for at least")
        {
            pod_counts_that_are_lower_bounds += 1;
        }
        if node["ended_at"].is_null() && !node["end_cause"].is_null() {
            causes_of_draining_nodes.push(node["end_cause"]["kind"].clone());
        }
    }
    assert_eq!(inferred_launches_of_luna, 82, "these were unknown");
    assert_eq!(
        pod_counts_that_are_lower_bounds, 836,
        "these counted events as if they were all the pods"
    );
    assert_eq!(causes_of_draining_nodes, ["empty"], "this had no cause yet");
}

#[tokio::test]
async fn a_backup_of_format_1_restores_whole_and_answers_as_it_did() {
    let packed_replies = File::open(format_1("replies.json.gz")).unwrap();
    let replies: Value = serde_json::from_reader(GzDecoder::new(packed_replies)).unwrap();
    let server = restore(format_1("backup.gz")).await;
    assert_namespaces_as_released(&server, &replies).await;

    let has_derived = |job: &Value| job["kind"] == "derivation" && !job["succeeded_at"].is_null();
    until(
        async || server.list("/jobs").await,
        |jobs| jobs.iter().any(has_derived),
    )
    .await;

    assert_answers_as_released(&server, &replies).await;
    assert_corrected(&server).await;

    let read_progress = async || server.get("/costs/rebuild").await;
    until(read_progress, |progress| progress["days_to_sum"] == 0).await;
    assert_namespaces_as_released(&server, &replies).await;
    assert_unrecorded_is_unknown(&server, &replies).await;
}

#[tokio::test]
async fn every_flag_and_variable_of_format_1_is_still_in_the_help() {
    let home = TempDir::new().unwrap();
    let mut helps: BTreeMap<String, String> = BTreeMap::new();
    for line in std::fs::read_to_string(format_1("flags.txt"))
        .unwrap()
        .lines()
    {
        let (command, name) = line.rsplit_once(' ').unwrap_or(("", line));
        if !helps.contains_key(command) {
            let help = output_of(
                program(home.path())
                    .args(command.split_whitespace())
                    .arg("--help"),
            )
            .await;
            helps.insert(command.to_owned(), help);
        }
        let whole_name = Regex::new(&format!(r"{name}[^\w-]")).unwrap();
        assert!(
            whole_name.is_match(&helps[command]),
            "`nodeledger {command} --help` has lost {name}"
        );
    }
}
