//! Explains a launch by the pods that were waiting for a node.
//!
//! Karpenter names a pod and its new claim in a `Nominated` event. It sends only about ten of them
//! in a burst, and one for each pod in two minutes, so most launches have to be explained by the
//! pods themselves.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use crate::domain::base::ids::ObjectId;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::history::cause::{Cause, Evidence, StartCause, StartKind};
use crate::domain::history::event::Recorded;
use crate::domain::history::node_evidence::{NodeEvidence, Nomination, WaitedPod};
use crate::domain::history::target::nominee;
use crate::domain::records::record::NodeRecord;

/// The claims for one batch of pods are created this close together.
pub const SAME_BATCH: TimeDelta = TimeDelta::seconds(2);
/// How long after a failed claim its retry can be created. Karpenter gives up within 15 minutes.
pub const RETRY_REACH: TimeDelta = TimeDelta::minutes(20);
/// For this long after a Node's start, a pod that is nominated for it counts as its cause.
const NEW_NODE_AGE: TimeDelta = TimeDelta::seconds(30);
/// What a cause cites is kept for ever, so it cites no more pods than this.
const MAX_CITED_PODS: usize = 10;

/// When a node was asked for, if its provisioner launches nodes for pending pods.
///
/// A node group also grows by hand and in a rollout, and takes whatever pods are pending then.
pub fn asked_at(record: &NodeRecord) -> Option<Time> {
    use Provisioner::{AksNap, EksAuto, Fargate, Karpenter, Luna};

    match record.class.provisioner? {
        Karpenter | EksAuto | AksNap | Luna | Fargate => {
            record.requested_at.or(record.registered_at)
        }
        _ => None,
    }
}

/// Karpenter named the new node in an event on a pod.
pub fn nominated(facts: &NodeEvidence) -> Option<StartCause> {
    // Before claims, one message served new and old nodes alike, so only its time tells them apart.
    let new_until = facts.record.started_at + NEW_NODE_AGE;
    let mut nominations = facts.events_with(&["Nominated"]);
    nominations.retain(|recorded| match nominee(&recorded.event) {
        Some(target) => target.is_claim || recorded.event.at <= new_until,
        None => false,
    });
    let first_target = nominee(&nominations.first()?.event)?;

    let mut pods = BTreeSet::new();
    let mut evidence = Vec::new();
    for recorded in nominations {
        pods.insert(recorded.event.subject.path());
        evidence.push(Evidence::from(recorded));
    }
    evidence.extend(cite_claim_size(facts));

    let pods = describe_pod_count(facts, pods.len());
    let summary = format!("No existing node had room for {pods}");
    if first_target.is_claim {
        Some(Cause::observed(StartKind::PendingPods, summary, evidence))
    } else {
        Some(Cause::inferred(StartKind::PendingPods, summary, evidence))
    }
}

/// Pods that were pending when the node was asked for then ran on it.
pub fn took_waiting_pods(facts: &NodeEvidence) -> Option<StartCause> {
    let waited = &facts.context.pods?.waited;
    if waited.is_empty() {
        return None;
    }

    let cited = waited.iter().take(MAX_CITED_PODS);
    let mut evidence: Vec<_> = cited.map(Evidence::from).collect();
    let pods = describe_pod_count(facts, evidence.len());
    evidence.extend(cite_claim_size(facts));

    let summary = format!("It was launched while {pods} waited for a node");
    Some(Cause::inferred(StartKind::PendingPods, summary, evidence))
}

/// Another claim of the pool was launched for pods that were still pending, and that claim was of
/// the same batch or had been given up. This explains a claim that has no pods yet, or never got
/// any.
pub fn follows_nomination(facts: &NodeEvidence) -> Option<StartCause> {
    let created_at = facts.record.claim.as_ref()?.latest.created_at;
    let pool = facts.record.class.pool.as_deref()?;

    let mut of_same_batch = Vec::new();
    let mut given_up = Vec::new();
    for nomination in facts.context.nominations {
        if nomination.pool != pool || !was_pod_pending(nomination, created_at) {
            continue;
        }
        let lead = created_at - nomination.claim_created_at;
        let was_deleted = nomination
            .claim_deleted_at
            .is_some_and(|at| at <= created_at);
        if lead.abs() <= SAME_BATCH {
            of_same_batch.push(&nomination.recorded);
        } else if lead <= RETRY_REACH && was_deleted {
            given_up.push(&nomination.recorded);
        }
    }

    if !of_same_batch.is_empty() {
        let summary = "It was requested together with other nodes of its pool, for pending pods";
        return Some(infer_from_nominations(facts, summary, &of_same_batch));
    }
    if !given_up.is_empty() {
        let summary = "Pods were still pending after an earlier launch for them was given up";
        return Some(infer_from_nominations(facts, summary, &given_up));
    }
    None
}

fn was_pod_pending(nomination: &Nomination, at: Time) -> bool {
    nomination.pod_created_at <= at && nomination.pod_waited_until.is_none_or(|until| until >= at)
}

fn infer_from_nominations(facts: &NodeEvidence, summary: &str, events: &[&Recorded]) -> StartCause {
    let cited = events.iter().copied().take(MAX_CITED_PODS);
    let mut evidence: Vec<_> = cited.map(Evidence::from).collect();
    evidence.extend(cite_claim_size(facts));
    Cause::inferred(StartKind::PendingPods, summary, evidence)
}

/// The pods that a cause cites.
pub fn cited_pods(facts: &NodeEvidence, cause: &StartCause) -> Vec<ObjectId> {
    let Some(pods) = facts.context.pods else {
        return Vec::new();
    };
    pods.waited
        .iter()
        .filter(|pod| cause.evidence.contains(&Evidence::from(*pod)))
        .map(|pod| pod.id)
        .collect()
}

/// Says how many pods a node was launched for, when the evidence names `named` of them.
fn describe_pod_count(facts: &NodeEvidence, named: usize) -> String {
    match requested_workload_pods(facts) {
        Some(pods) if pods == named => count(pods, "pod"),
        // Karpenter may have expected other daemons than those that came.
        Some(pods) if pods > named => format!("about {}", count(pods, "pod")),
        _ => format!("at least {}", count(named, "pod")),
    }
}

fn cite_claim_size(facts: &NodeEvidence) -> Option<Evidence> {
    let claim = facts.record.claim.as_ref()?;
    let pods = count(requested_pods(facts)?, "pod");

    let mut detail = format!("Sized for {pods}, daemons included");
    if let Some(daemons) = daemons(facts) {
        detail += &format!("; {} started on it", count(daemons, "daemon"));
    }
    Some(Evidence::new(
        Some(claim.latest.created_at),
        claim.kind(),
        "spec.resources.requests.pods",
        detail,
    ))
}

/// How many pods the claim was sized for, with the daemons.
fn requested_pods(facts: &NodeEvidence) -> Option<usize> {
    facts.record.snapshot.claim.as_ref()?.requested_pods
}

fn requested_workload_pods(facts: &NodeEvidence) -> Option<usize> {
    Some(requested_pods(facts)?.saturating_sub(daemons(facts)?))
}

/// How many daemons started on the node. Until it is ready they are still coming.
fn daemons(facts: &NodeEvidence) -> Option<usize> {
    let is_ready = facts.record.ready_at.is_some();
    if is_ready {
        facts.context.pods?.daemons
    } else {
        None
    }
}

impl From<&WaitedPod> for Evidence {
    fn from(pod: &WaitedPod) -> Self {
        let seconds = (pod.scheduled_at - pod.created_at).num_seconds();
        let detail = format!(
            "{}: pending for {}, then scheduled on this node",
            pod.path,
            count(seconds, "second")
        );
        Self::new(Some(pod.created_at), "Pod", "PodScheduled", detail)
    }
}
