//! What cluster-autoscaler's events, taints and status say.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use chrono::DateTime;
use regex::Regex;
use serde_json::Value;

use crate::domain::base::text::{clean, count};
use crate::domain::base::time::{self, Time};
use crate::domain::history::cause::{Cause, EndCause, EndKind, Evidence, StartCause, StartKind};
use crate::domain::history::event::Event;
use crate::domain::history::node_evidence::{NodeEvidence, SCALE_UP_LEAD, SCALE_UP_SKEW};
use crate::domain::history::target::removed_node;
use crate::domain::kubernetes::snapshot::REMOVAL_TAINT;
use crate::domain::records::record::NodeRecord;

static GROWN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(\S+) \d+->\d+|^Scale-up: (?:setting )?group (\S+) size")
        .expect("a valid pattern")
});

/// The cloud's names of the groups that an event says are growing.
pub fn grown_groups(event: &Event) -> Vec<&str> {
    if !event.is(&["TriggeredScaleUp", "ScaledUpGroup"]) {
        return Vec::new();
    }
    GROWN
        .captures_iter(&event.message)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
        .collect()
}

/// A group's name without the URL or namespace before it.
pub fn short_name(group: &str) -> &str {
    group.rsplit('/').next().unwrap_or(group)
}

/// Whether a node is in a group, which goes by the cloud's name and not the pool's.
fn is_in(record: &NodeRecord, group: &str) -> bool {
    let (group, node) = (short_name(group), &record.snapshot);
    let by_pool = record.class.pool.as_deref().is_some_and(|pool| {
        let is_uuid = |rest: &str| uuid::Uuid::try_parse(rest).is_ok();
        group == pool
            || group.strip_prefix(&format!("eks-{pool}-")).is_some_and(is_uuid)
            || group.contains(&format!("-nodegroup-{pool}-NodeGroup"))
            || group.starts_with(&format!("{pool}."))
            // A Cluster API MachineSet is named after its deployment.
            || node.annotation("cluster.x-k8s.io/machine").is_some() && pool.rsplit_once('-').is_some_and(|(owner, _)| owner == group)
    });
    by_pool
        || group
            .strip_suffix("grp")
            .is_some_and(|stem| stem.ends_with('-') && node.name.starts_with(stem))
        || record.class.instance_id.as_ref().is_some_and(|id| {
            id.contains(&format!(
                "/virtualmachinescalesets/{}/",
                group.to_lowercase()
            ))
        })
        || node.label("doks.digitalocean.com/node-pool-id") == Some(group)
}

/// No event names the new node, so this goes by group and time.
pub fn scale_up(case: &NodeEvidence) -> Option<StartCause> {
    let joined = case.record.registered_at?;
    let in_time = |at: Time| (joined - SCALE_UP_LEAD..=joined + SCALE_UP_SKEW).contains(&at);
    let events = case
        .context
        .scale_ups
        .iter()
        .filter(|recorded| in_time(recorded.event.at) || in_time(recorded.event.last_at));
    let events: Vec<_> = events
        .filter(|recorded| {
            grown_groups(&recorded.event)
                .iter()
                .any(|group| is_in(case.record, group))
        })
        .collect();
    let pods = events
        .iter()
        .map(|recorded| &recorded.event.subject)
        .filter(|subject| subject.kind == "Pod");
    let summary = match pods.map(|pod| pod.path()).collect::<BTreeSet<_>>().len() {
        0 => "The autoscaler had just grown its group".to_owned(),
        pods => format!(
            "The autoscaler had just grown its group for {}",
            count(pods, "pod")
        ),
    };
    (!events.is_empty()).then(|| {
        Cause::inferred(
            StartKind::ScaleUp,
            summary,
            events.into_iter().map(Evidence::from),
        )
    })
}

pub fn scale_down(case: &NodeEvidence) -> Option<EndCause> {
    let abandoned_at = case
        .all(&["ScaleDownFailed", "ClusterAutoscalerCleanup"])
        .iter()
        .map(|recorded| recorded.event.last_at)
        .max();
    let says_removal = |event: &Event| {
        let words = [
            "marked the node as toBeDeleted",
            "nodes removed by cluster",
            "node removed by cluster",
        ];
        removed_node(event).is_some()
            || event.is(&["ScaleDown"])
                && words.iter().any(|words| event.message.starts_with(words))
    };
    let events = case.last_events().filter(|recorded| {
        recorded.event.source.contains("autoscaler") && says_removal(&recorded.event)
    });
    let standing =
        events.filter(|recorded| abandoned_at.is_none_or(|at| recorded.event.last_at > at));
    let evidence: Vec<_> = standing
        .map(Evidence::from)
        .chain(case.taint(REMOVAL_TAINT))
        .collect();
    let summary = match evidence
        .iter()
        .any(|evidence| evidence.name == "ScaleDownEmpty")
    {
        true => "The autoscaler removed it because it was empty",
        false => "The autoscaler removed it because it was not needed",
    };
    (!evidence.is_empty()).then(|| Cause::observed(EndKind::ScaledDown, summary, evidence))
}

/// A group that the autoscaler has stopped trying to grow for a while.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Backoff {
    pub group: String,
    pub since: Option<Time>,
    /// The text form of the status gives none.
    pub reason: Option<String>,
}

/// Reads the status ConfigMap: text up to 1.29, YAML from 1.30. What is neither has no back-offs.
pub fn backoffs(status: &str) -> Vec<Backoff> {
    if status.starts_with("Cluster-autoscaler status at") {
        return backoffs_in_text(status);
    }
    let status: Value = serde_saphyr::from_str(status).unwrap_or_default();
    let groups = status["nodeGroups"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|group| group["scaleUp"]["status"] == "Backoff");
    let read = |group: &Value| {
        let reason = ["errorCode", "errorMessage"]
            .map(|field| group["scaleUp"]["backoffInfo"][field].as_str());
        Some(Backoff {
            group: clean(group["name"].as_str()?, 400),
            since: group["scaleUp"]["lastTransitionTime"]
                .as_str()
                .and_then(go_time),
            reason: Some(clean(
                &reason.into_iter().flatten().collect::<Vec<_>>().join(": "),
                1_000,
            ))
            .filter(|reason| !reason.is_empty()),
        })
    };
    groups.filter_map(read).collect()
}

fn backoffs_in_text(status: &str) -> Vec<Backoff> {
    let (mut backoffs, mut group, mut in_backoff) = (Vec::<Backoff>::new(), None, false);
    for (field, value) in status.lines().filter_map(|line| line.split_once(':')) {
        match (field.trim(), value.trim(), backoffs.last_mut()) {
            ("Name", name, _) => (group, in_backoff) = (Some(name), false),
            ("ScaleUp", state, _) if state.starts_with("Backoff") && group.is_some() => {
                backoffs.extend(group.map(|group| Backoff {
                    group: clean(group, 400),
                    ..Backoff::default()
                }));
                in_backoff = true;
            }
            ("LastTransitionTime", since, Some(backoff)) if in_backoff => {
                backoff.since = go_time(since)
            }
            ("LastProbeTime", ..) => {}
            _ => in_backoff = false,
        }
    }
    backoffs
}

/// RFC 3339, or Go's default form, such as `2024-03-01 10:00:00.5 +0000 UTC m=+12.3`.
fn go_time(text: &str) -> Option<Time> {
    let go =
        || DateTime::parse_and_remainder(text, "%Y-%m-%d %H:%M:%S%.f %z").map(|(time, _)| time);
    time::plausible(
        DateTime::parse_from_rfc3339(text)
            .or_else(|_| go())
            .ok()?
            .to_utc(),
    )
}
