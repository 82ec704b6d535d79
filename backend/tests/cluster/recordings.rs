//! Replays recordings of a running Karpenter, and compares what nodeledger concludes with what
//! Karpenter's own log says that it did.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use super::replay::{self, Line, Stage};
use crate::support::{Server, assert_has, project};

/// An entry of `expected.json`, which tells what happened in one recording.
#[derive(Deserialize)]
struct Recording {
    file: String,
    started_at: DateTime<Utc>,
    seconds: i64,
    actions: Vec<Action>,
    nodes: Vec<Truth>,
}

/// Something that was done to the cluster during a recording.
#[derive(Deserialize)]
struct Action {
    /// The seconds since the recording began.
    #[serde(rename = "t")]
    seconds: f64,
    pool: Option<String>,
    /// For an edit: Karpenter's reason for each claim that it drifted.
    drifted: Option<BTreeMap<String, String>>,
}

/// Why a claim started and ended, according to Karpenter's log.
#[derive(Deserialize)]
struct Truth {
    claim: String,
    start_cause: String,
    end_cause: Option<String>,
    replaces: BTreeSet<String>,
}

const FORCEFUL: &str = "forceful.jsonl.gz";

fn recordings() -> Vec<Recording> {
    let file = std::fs::read(project(replay::FOLDER).join("expected.json")).unwrap();
    serde_json::from_slice(&file).unwrap()
}

/// The recordings follow one another in one cluster, as they did when they were made, and end in
/// the present.
#[tokio::test]
#[ignore = "needs control-plane"]
async fn causes_replacements_and_previews_agree_with_a_running_karpenter() {
    let mut recordings = recordings();
    recordings.retain(|recording| recording.file != FORCEFUL);
    let last = recordings.last().unwrap();
    let ended_at = last.started_at + TimeDelta::seconds(last.seconds);
    let shift = Utc::now().trunc_subsecs(0) - ended_at;

    let mut stage = Stage::new().await;
    let mut faults = Vec::new();
    let mut previews = 0;
    for recording in &recordings {
        let mut specs = HashMap::new();
        for mut line in replay::read(&recording.file) {
            replay::shift(&mut line.object, shift);
            if is_edit(&line, &mut specs) {
                stage.catch_up().await;
                faults.extend(check_preview(&stage.server, recording, &line).await);
                previews += 1;
            }

            stage.play(&line).await;
        }

        stage.catch_up().await;
        faults.extend(check_history(&stage.server, recording, &[]).await);
    }

    assert!(faults.is_empty(), "{faults:#?}");
    assert_eq!(
        previews, 14,
        "9 edits, a raised limit and 4 changes of consolidateAfter"
    );

    // Events name 2 of the 4 pods that Karpenter's log gives for the first node. No event names the
    // second node.
    let named = stage.server.receipt("batch-qpmk9").await;
    let summary = "No existing node had room for about 4 pods";
    let expected = json!({"certainty": "observed", "summary": summary});
    assert_has(&named["start_cause"], expected);

    let unnamed = stage.server.receipt("batch-gm7wb").await;
    let summary = "It was launched while 4 pods waited for a node";
    let expected = json!({"certainty": "inferred", "summary": summary});
    assert_has(&unnamed["start_cause"], expected);
    assert_eq!(unnamed["launched_for"].as_array().unwrap().len(), 4);
}

/// A pool does not say when it was deleted or shrunk, so nodeledger goes by its own clock. The
/// stretch from the first such change to the last therefore plays in real time.
#[tokio::test]
#[ignore = "needs control-plane"]
async fn removals_that_leave_no_event_agree_with_a_running_karpenter() {
    let recording = recordings()
        .into_iter()
        .find(|recording| recording.file == FORCEFUL)
        .unwrap();
    let lines = replay::read(FORCEFUL);
    let deletes_pool = |line: &&Line| line.object["kind"] == "NodePool" && line.is_deletion();
    let first_deletion = lines.iter().find(deletes_pool).unwrap().seconds;
    let last_deletion = lines.iter().rfind(deletes_pool).unwrap().seconds;
    let deletes_budget =
        |line: &Line| line.object["kind"] == "PodDisruptionBudget" && line.is_deletion();

    let mut stage = Stage::new().await;
    let time_to_get_there = TimeDelta::seconds(8);
    let started_at =
        Utc::now().trunc_subsecs(0) + time_to_get_there - TimeDelta::seconds(first_deletion as i64);
    let mut stuck = Value::Null;
    let mut fell_behind = false;

    for mut line in lines {
        replay::shift(&mut line.object, started_at - recording.started_at);
        if line.seconds == first_deletion {
            stage.catch_up().await;
        }

        let due_at = started_at + TimeDelta::milliseconds((line.seconds * 1_000.0) as i64);

        // A time more than a minute ahead would be taken for that of a wrong clock.
        replay::sleep_until(due_at - TimeDelta::seconds(55)).await;
        if (first_deletion..=last_deletion).contains(&line.seconds) {
            replay::sleep_until(due_at).await;
            fell_behind |= Utc::now() - due_at > TimeDelta::seconds(2);
        }

        if deletes_budget(&line) {
            stage.catch_up().await;
            stuck = stage.server.receipt("stuck-mllm2").await;
        }

        stage.play(&line).await;
    }

    stage.catch_up().await;

    // On a busy machine the pools' changes come too late to be causes. They may then be unknown,
    // but never wrong.
    let may_be_unknown: &[&str] = if fell_behind {
        &["pool-deleted", "scaled-down"]
    } else {
        &[]
    };
    println!("end causes that may be unknown: {may_be_unknown:?}");
    let faults = check_history(&stage.server, &recording, may_be_unknown).await;
    assert!(faults.is_empty(), "{faults:#?}");

    let summary =
        "Its age matched its expireAfter of 40s; the drain waits on shop/stuck-56b66b8496-pl8cl";
    let expected = json!({
        "ended_at": null,
        "end_cause": {"kind": "expired", "summary": summary},
    });
    assert_has(&stuck, expected);
}

/// Karpenter drifted both nodes of the pool `stranded`, and kept them because their pods do not
/// tolerate its new taint.
#[tokio::test]
#[ignore = "needs control-plane"]
async fn nodes_whose_pods_fit_no_pool_stay_as_they_did_under_karpenter() {
    let file = "blockers.jsonl.gz";
    let recording = recordings().into_iter().find(|found| found.file == file);
    let shift = Utc::now().trunc_subsecs(0) - TimeDelta::minutes(1) - recording.unwrap().started_at;

    let mut stage = Stage::new().await;
    let mut specs = HashMap::new();
    let mut edit = None;
    for mut line in replay::read(file) {
        replay::shift(&mut line.object, shift);
        if is_edit(&line, &mut specs) && line.object["metadata"]["name"] == "stranded" {
            edit = Some(line);
            break;
        }
        stage.play(&line).await;
    }
    stage.catch_up().await;

    let preview = preview_of(&stage.server, &edit.unwrap()).await;
    assert_eq!(
        preview["summary"],
        "2 pods of shop/stranded would fit no pool"
    );
    let reasons = preview["plan"]["unschedulable"][0]["reasons"]
        .as_array()
        .unwrap();
    let own_reason = reasons.iter().find(|reason| reason["pool"] == "stranded");
    assert_eq!(own_reason.unwrap()["kind"], "taint");
    assert_eq!(preview["blockers"][0]["kind"], "no-room");
    assert_eq!(preview["pools"][0]["estimated_seconds"], Value::Null);

    let replaced = preview["replaced"].as_array().unwrap();
    let fates: Vec<_> = replaced.iter().map(|node| &node["fate"]).collect();
    assert_eq!(fates, ["cannot-move", "cannot-move"]);
}

/// Previews the edit of a pool that a line is about to make.
async fn preview_of(server: &Server, edit: &Line) -> Value {
    let manifest = json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": edit.object["metadata"]["name"]},
        "spec": edit.object["spec"],
    });
    let request = json!({"cluster": "rig", "source": manifest.to_string()});
    server.post("/previews", request).await.json(201)
}

/// Whether a line changes the spec of a pool. `specs` holds each pool's last one.
fn is_edit(line: &Line, specs: &mut HashMap<Value, Value>) -> bool {
    if line.object["kind"] != "NodePool" {
        return false;
    }

    let name = line.object["metadata"]["name"].clone();
    let before = specs.insert(name, line.object["spec"].clone());
    before.is_some_and(|before| before != line.object["spec"])
}

/// Previews the edit that a line is about to make, and says how that differs from what Karpenter
/// then did.
async fn check_preview(server: &Server, recording: &Recording, edit: &Line) -> Option<String> {
    let pool = edit.object["metadata"]["name"].as_str().unwrap();
    let is_this_edit = |action: &&Action| {
        action.pool.as_deref() == Some(pool) && (action.seconds - edit.seconds).abs() < 1.0
    };

    let action = recording.actions.iter().find(is_this_edit).unwrap();
    let drifted = action.drifted.clone().unwrap_or_default();

    let preview = preview_of(server, edit).await;
    assert_has(&preview, json!({"valid": true}));
    assert_eq!(preview["objects"][0]["action"], "update");

    let mut predicted = BTreeMap::new();
    for replaced in preview["replaced"].as_array().unwrap() {
        let node = server
            .get(&format!("/nodes/{}", text(&replaced["node_id"])))
            .await;
        let claim = text(&node["claim_name"]);
        let reason = text(&replaced["reason"]);
        if action.drifted.is_none() && !reason.contains("Drift") {
            // A change of `consolidateAfter` or of a limit may remove nodes in other ways.
            continue;
        }

        assert_eq!(replaced["certainty"], "will", "{replaced}");
        if replaced["field"] == "spec.disruption.budgets" {
            // Opening a budget drifts nothing, but lets the claims go that an earlier edit drifted.
            assert!(was_drifted_before(recording, action, &claim), "{replaced}");
        } else {
            predicted.insert(claim, reason);
        }
    }

    if predicted == drifted {
        return None;
    }
    let seconds = edit.seconds;
    Some(format!(
        "the edit of {pool} at {seconds} s drifted {drifted:?}, not {predicted:?}"
    ))
}

fn was_drifted_before(recording: &Recording, action: &Action, claim: &str) -> bool {
    recording
        .actions
        .iter()
        .filter(|earlier| earlier.seconds < action.seconds)
        .filter_map(|earlier| earlier.drifted.as_ref())
        .any(|claims| claims.contains_key(claim))
}

/// Says how each claim's record differs from the truth. The end causes in `may_be_unknown` need not
/// have been found out.
async fn check_history(
    server: &Server,
    recording: &Recording,
    may_be_unknown: &[&str],
) -> Vec<String> {
    let nodes = server.list("/nodes?state=all&limit=1000").await;
    let mut faults = Vec::new();
    for truth in &recording.nodes {
        let records: Vec<_> = nodes
            .iter()
            .filter(|node| node["claim_name"] == truth.claim)
            .collect();
        let [node] = records[..] else {
            panic!("{} has {} records", truth.claim, records.len())
        };

        let is_unknown = node["end_cause"]["kind"] == "unknown";
        let end_cause = match truth.end_cause.as_deref() {
            // It leaves nothing in the cluster that says so.
            Some("deleted-by-hand") => Some("unknown"),
            Some(cause) if is_unknown && may_be_unknown.contains(&cause) => Some("unknown"),
            cause => cause,
        };
        let expected =
            json!({"start": truth.start_cause, "end": end_cause, "replaces": truth.replaces});

        let replaces: BTreeSet<_> = node["replaces"]
            .as_array()
            .unwrap()
            .iter()
            .map(|old| text(&old["name"]))
            .collect();
        let found = json!({
            "start": node["start_cause"]["kind"],
            "end": node["end_cause"]["kind"],
            "replaces": replaces,
        });
        if found != expected {
            faults.push(format!(
                "{} is {found}, and should be {expected}",
                truth.claim
            ));
        }
    }

    faults
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
