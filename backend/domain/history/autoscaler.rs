//! Reads cluster-autoscaler: the causes that its events and taints give, and the back-offs in its
//! status ConfigMap.
//!
//! The autoscaler knows a *group* by the cloud's name for it, which is seldom the name of the pool.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use chrono::DateTime;
use regex::Regex;
use serde_json::Value;
use uuid::Uuid;

use crate::domain::base::text::{clean, count};
use crate::domain::base::time::{self, Time};
use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence, StartCause, StartKind};
use crate::domain::history::event::Event;
use crate::domain::history::node_evidence::{NodeEvidence, SCALE_UP_LEAD, SCALE_UP_SKEW};
use crate::domain::history::target::removed_node;
use crate::domain::kubernetes::snapshot::REMOVAL_TAINT;
use crate::domain::records::record::NodeRecord;

const MAX_GROUP_CHARACTERS: usize = 400;
const MAX_REASON_CHARACTERS: usize = 1_000;

/// How the `ScaleDown` events on a Node begin.
const SCALE_DOWN_OPENINGS: &[&str] = &[
    "marked the node as toBeDeleted",
    "nodes removed by cluster",
    "node removed by cluster",
];

/// Finds the group in a scale-up event: `{web 1->2` on a pod, `group web size` on the ConfigMap.
static GROWN_GROUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(?<on_pod>\S+) \d+->\d+|^Scale-up: (?:setting )?group (?<on_status>\S+) size")
        .expect("a valid pattern")
});

/// The cloud's names of the groups that an event says are growing.
pub fn grown_groups(event: &Event) -> Vec<&str> {
    if !event.has_reason(&["TriggeredScaleUp", "ScaledUpGroup"]) {
        return Vec::new();
    }
    GROWN_GROUP
        .captures_iter(&event.message)
        .filter_map(|found| found.name("on_pod").or(found.name("on_status")))
        .map(|group| group.as_str())
        .collect()
}

/// A group's name without the URL or namespace before it.
pub fn short_name(group: &str) -> &str {
    group.rsplit('/').next().unwrap_or(group)
}

/// The autoscaler grew the node's group shortly before it joined. No event names the new node.
pub fn scale_up(facts: &NodeEvidence) -> Option<StartCause> {
    let joined_at = facts.record.registered_at?;
    let window = joined_at - SCALE_UP_LEAD..=joined_at + SCALE_UP_SKEW;

    let mut pods = BTreeSet::new();
    let mut evidence = Vec::new();
    for recorded in facts.context.scale_ups {
        let event = &recorded.event;
        let is_in_time = window.contains(&event.at) || window.contains(&event.last_at);
        if !is_in_time || !grows_group_of(event, facts.record) {
            continue;
        }
        if event.subject.kind == "Pod" {
            pods.insert(event.subject.path());
        }
        evidence.push(Evidence::from(recorded));
    }
    if evidence.is_empty() {
        return None;
    }

    let mut summary = "The autoscaler had just grown its group".to_owned();
    if !pods.is_empty() {
        summary += &format!(" for {}", count(pods.len(), "pod"));
    }
    Some(Cause::inferred(StartKind::ScaleUp, summary, evidence))
}

fn grows_group_of(event: &Event, record: &NodeRecord) -> bool {
    let mut groups = grown_groups(event).into_iter();
    groups.any(|group| is_in_group(record, short_name(group)))
}

/// Whether a node is in a group. Each platform names its groups in its own way.
fn is_in_group(record: &NodeRecord, group: &str) -> bool {
    let node = &record.snapshot;

    // GKE starts the names of the group `STEM-grp` and of its nodes with the same stem.
    if let Some(stem) = group.strip_suffix("grp")
        && stem.ends_with('-')
        && node.name.starts_with(stem)
    {
        return true;
    }
    // On Azure the id of an instance has the name of its scale set.
    if let Some(instance_id) = &record.class.instance_id {
        let scale_set = format!("/virtualmachinescalesets/{}/", group.to_lowercase());
        if instance_id.contains(&scale_set) {
            return true;
        }
    }
    if node.label("doks.digitalocean.com/node-pool-id") == Some(group) {
        return true;
    }

    let Some(pool) = record.class.pool.as_deref() else {
        return false;
    };
    // On Cluster API the pool is a MachineSet, which is named after the group, its deployment.
    if node.annotation("cluster.x-k8s.io/machine").is_some()
        && let Some((deployment, _suffix)) = pool.rsplit_once('-')
        && deployment == group
    {
        return true;
    }
    is_named_after_pool(group, pool)
}

fn is_named_after_pool(group: &str, pool: &str) -> bool {
    let eks_suffix = group.strip_prefix(&format!("eks-{pool}-"));
    let is_eks_managed = eks_suffix.is_some_and(|suffix| Uuid::try_parse(suffix).is_ok());
    let is_eksctl = group.contains(&format!("-nodegroup-{pool}-NodeGroup"));
    let is_kops = group.starts_with(&format!("{pool}."));
    group == pool || is_eks_managed || is_eksctl || is_kops
}

/// The autoscaler said that it removes the node, or tainted it for removal.
pub fn scale_down(facts: &NodeEvidence) -> Option<EndCause> {
    let setbacks = facts.events_with(&["ScaleDownFailed", "ClusterAutoscalerCleanup"]);
    let abandoned_at = setbacks.iter().map(|recorded| recorded.event.last_at).max();

    let mut evidence = Vec::new();
    for recorded in facts.final_events() {
        let was_abandoned = abandoned_at.is_some_and(|at| recorded.event.last_at <= at);
        if announces_removal(&recorded.event) && !was_abandoned {
            evidence.push(Evidence::from(recorded));
        }
    }
    evidence.extend(facts.taint(REMOVAL_TAINT));
    if evidence.is_empty() {
        return None;
    }

    let was_empty = evidence.iter().any(|cited| cited.name == "ScaleDownEmpty");
    let summary = if was_empty {
        "The autoscaler removed it because it was empty"
    } else {
        "The autoscaler removed it because it was not needed"
    };
    Some(Cause::observed(EndKind::ScaledDown, summary, evidence))
}

fn announces_removal(event: &Event) -> bool {
    if !event.source.contains("autoscaler") {
        return false;
    }
    let is_on_node = event.reason == "ScaleDown" && event.starts_with_any(SCALE_DOWN_OPENINGS);
    is_on_node || removed_node(event).is_some()
}

/// A group that the autoscaler has stopped trying to grow for a while.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Backoff {
    pub group: String,
    pub since: Option<Time>,
    /// The cloud's error. The text form of the status gives none.
    pub reason: Option<String>,
}

/// Reads the status ConfigMap, which is text up to release 1.29 and YAML from 1.30. A status that
/// is neither has no back-offs.
pub fn backoffs(status: &str) -> Vec<Backoff> {
    if status.starts_with("Cluster-autoscaler status at") {
        return backoffs_in_text(status);
    }

    let status: Value = serde_saphyr::from_str(status).unwrap_or_default();
    let Some(groups) = status["nodeGroups"].as_array() else {
        return Vec::new();
    };
    groups.iter().filter_map(backoff_in_yaml).collect()
}

fn backoff_in_yaml(group: &Value) -> Option<Backoff> {
    let name = group["name"].as_str()?;
    let scale_up = &group["scaleUp"];
    if scale_up["status"] != "Backoff" {
        return None;
    }

    let mut error = Vec::new();
    error.extend(scale_up["backoffInfo"]["errorCode"].as_str());
    error.extend(scale_up["backoffInfo"]["errorMessage"].as_str());
    let reason = clean(&error.join(": "), MAX_REASON_CHARACTERS);

    Some(Backoff {
        group: clean(name, MAX_GROUP_CHARACTERS),
        since: scale_up["lastTransitionTime"].as_str().and_then(parse_time),
        reason: if reason.is_empty() {
            None
        } else {
            Some(reason)
        },
    })
}

/// The text has a `Name` line for each group, and under that a line for each of the group's
/// conditions, which is followed by the times of that condition.
fn backoffs_in_text(status: &str) -> Vec<Backoff> {
    let mut backoffs: Vec<Backoff> = Vec::new();
    let mut current_group = None;
    let mut is_under_backoff = false;

    for line in status.lines() {
        let Some((field, value)) = line.split_once(':') else {
            continue;
        };
        let value = value.trim();
        match field.trim() {
            "Name" => {
                current_group = Some(value);
                is_under_backoff = false;
            }
            "ScaleUp" if value.starts_with("Backoff") => {
                // The cluster-wide section comes first, and has no name.
                let Some(group) = current_group else {
                    continue;
                };
                backoffs.push(Backoff {
                    group: clean(group, MAX_GROUP_CHARACTERS),
                    ..Backoff::default()
                });
                is_under_backoff = true;
            }
            "LastProbeTime" => {}
            "LastTransitionTime" => {
                if is_under_backoff && let Some(backoff) = backoffs.last_mut() {
                    backoff.since = parse_time(value);
                }
            }
            _ => is_under_backoff = false,
        }
    }
    backoffs
}

/// Reads RFC 3339, or Go's default form, such as `2024-03-01 10:00:00.5 +0000 UTC m=+12.3`.
fn parse_time(text: &str) -> Option<Time> {
    if let Ok(stated) = DateTime::parse_from_rfc3339(text) {
        return time::plausible(stated.to_utc());
    }
    let (stated, _rest) = DateTime::parse_and_remainder(text, "%Y-%m-%d %H:%M:%S%.f %z").ok()?;
    time::plausible(stated.to_utc())
}
