//! Recordings of a running Karpenter, against what its own log says that it did.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use super::replay::{self, Line, Stage};
use crate::support::{Server, assert_has, project};

#[derive(Deserialize)]
struct Recording {
    file: String,
    started_at: DateTime<Utc>,
    seconds: i64,
    actions: Vec<Action>,
    nodes: Vec<Truth>,
}

#[derive(Deserialize)]
struct Action {
    t: f64,
    pool: Option<String>,
    /// For an edit: Karpenter's reason for each claim that it drifted.
    drifted: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Truth {
    claim: String,
    start_cause: String,
    end_cause: Option<String>,
    replaces: BTreeSet<String>,
}

const FORCEFUL: &str = "forceful.jsonl.gz";

fn recordings() -> Vec<Recording> {
    serde_json::from_slice(&std::fs::read(project(replay::FOLDER).join("expected.json")).unwrap())
        .unwrap()
}

/// They follow one another in one cluster, as they did when they were made, and end in the present.
#[tokio::test]
#[ignore = "needs control-plane"]
async fn causes_replacements_and_previews_agree_with_a_running_karpenter() {
    let mut recordings = recordings();
    recordings.retain(|recording| recording.file != FORCEFUL);
    let last = recordings.last().unwrap();
    let shift = Utc::now().trunc_subsecs(0) - (last.started_at + TimeDelta::seconds(last.seconds));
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

    // Its events name 2 of the 4 pods that Karpenter's log gives for it. No event names the other node.
    let named = stage.server.await_node("batch-qpmk9", |_| true).await;
    let summary = "No existing node had room for about 4 pods";
    assert_has(
        &named["start_cause"],
        json!({"certainty": "observed", "summary": summary}),
    );
    let unnamed = stage.server.await_node("batch-gm7wb", |_| true).await;
    let summary = "It was launched while 4 pods waited for a node";
    assert_has(
        &unnamed["start_cause"],
        json!({"certainty": "inferred", "summary": summary}),
    );
    assert_eq!(unnamed["launched_for"].as_array().unwrap().len(), 4);
}

/// A pool does not say when it was deleted or shrunk, so nodeledger goes by its own clock. The stretch from the first
/// such change to the last therefore plays in real time.
#[tokio::test]
#[ignore = "needs control-plane"]
async fn removals_that_leave_no_event_agree_with_a_running_karpenter() {
    let recording = recordings()
        .into_iter()
        .find(|recording| recording.file == FORCEFUL)
        .unwrap();
    let lines = replay::read(FORCEFUL);
    let deletes_pool = |line: &&Line| line.object["kind"] == "NodePool" && line.is_deletion();
    let first = lines.iter().find(deletes_pool).unwrap().t;
    let last = lines.iter().rfind(deletes_pool).unwrap().t;
    let deletes_budget =
        |line: &Line| line.object["kind"] == "PodDisruptionBudget" && line.is_deletion();

    let mut stage = Stage::new().await;
    let time_to_get_there = TimeDelta::seconds(8);
    let started_at =
        Utc::now().trunc_subsecs(0) + time_to_get_there - TimeDelta::seconds(first as i64);
    let mut stuck = Value::Null;
    let mut fell_behind = false;
    for mut line in lines {
        replay::shift(&mut line.object, started_at - recording.started_at);
        if line.t == first {
            stage.catch_up().await;
        }
        let due_at = started_at + TimeDelta::milliseconds((line.t * 1_000.0) as i64);
        // A time more than a minute ahead would be taken for that of a wrong clock.
        replay::sleep_until(due_at - TimeDelta::seconds(55)).await;
        if (first..=last).contains(&line.t) {
            replay::sleep_until(due_at).await;
            fell_behind |= Utc::now() - due_at > TimeDelta::seconds(2);
        }
        if deletes_budget(&line) {
            stage.catch_up().await;
            stuck = stage.server.await_node("stuck-mllm2", |_| true).await;
        }
        stage.play(&line).await;
    }
    stage.catch_up().await;
    // On a busy machine the pools' changes come too late to be causes. They may then be unknown, but never wrong.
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
    assert_has(
        &stuck,
        json!({"ended_at": null, "end_cause": {"kind": "expired", "summary": summary}}),
    );
}

/// Whether a line changes the spec of a pool. `specs` holds each pool's last one.
fn is_edit(line: &Line, specs: &mut HashMap<Value, Value>) -> bool {
    if line.object["kind"] != "NodePool" {
        return false;
    }
    let before = specs.insert(
        line.object["metadata"]["name"].clone(),
        line.object["spec"].clone(),
    );
    before.is_some_and(|before| before != line.object["spec"])
}

/// Previews the edit that a line is about to make, and says how that differs from what Karpenter then did.
async fn check_preview(server: &Server, recording: &Recording, edit: &Line) -> Option<String> {
    let pool = edit.object["metadata"]["name"].as_str().unwrap();
    let is_this_edit =
        |action: &&Action| action.pool.as_deref() == Some(pool) && (action.t - edit.t).abs() < 1.0;
    let action = recording.actions.iter().find(is_this_edit).unwrap();
    let drifted = action.drifted.clone().unwrap_or_default();

    let manifest = json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": pool}, "spec": edit.object["spec"],
    });
    let request = json!({"cluster": "rig", "source": manifest.to_string()});
    let preview = server.send("POST", "/previews", request).await.json(201);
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
            let earlier_edits = recording
                .actions
                .iter()
                .filter(|earlier| earlier.t < action.t);
            let mut drifted_earlier = earlier_edits.filter_map(|earlier| earlier.drifted.as_ref());
            assert!(
                drifted_earlier.any(|claims| claims.contains_key(&claim)),
                "{replaced}"
            );
        } else {
            predicted.insert(claim, reason);
        }
    }
    (predicted != drifted).then(|| {
        format!(
            "the edit of {pool} at {} s drifted {drifted:?}, not {predicted:?}",
            edit.t
        )
    })
}

/// Says how each claim's record differs from the truth.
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
        let end_cause = match truth.end_cause.as_deref() {
            // It leaves nothing in the cluster that says so.
            Some("deleted-by-hand") => Some("unknown"),
            Some(cause)
                if may_be_unknown.contains(&cause) && node["end_cause"]["kind"] == "unknown" =>
            {
                Some("unknown")
            }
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
        let found = json!({"start": node["start_cause"]["kind"], "end": node["end_cause"]["kind"], "replaces": replaces});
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
