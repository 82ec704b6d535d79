//! Launches for pending pods.
//!
//! Karpenter names a pod and its new claim in a `Nominated` event. It sends only about ten of them in a burst, and one
//! for each pod in two minutes, so most launches have to be explained by the pods themselves.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use crate::domain::base::ids::ObjectId;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::history::cause::{Cause, Evidence, StartCause, StartKind};
use crate::domain::history::event::Recorded;
use crate::domain::history::node_evidence::{NodeEvidence, WaitedPod};
use crate::domain::history::target::nominee;
use crate::domain::records::record::NodeRecord;

/// The claims of one batch of pods are created this close together.
pub const SAME_BATCH: TimeDelta = TimeDelta::seconds(2);
/// A claim that fails is given up within 15 minutes, and its pods then get another.
pub const RETRY_REACH: TimeDelta = TimeDelta::minutes(20);
/// What a cause cites is kept for ever, so it cites no more pods than this.
const MOST_CITED: usize = 10;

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
pub fn nominated(case: &NodeEvidence) -> Option<StartCause> {
    // Before claims, one message served new and old nodes alike, so only its time tells them apart.
    let soon = case.record.started_at + TimeDelta::seconds(30);
    let mut nominations = case.all(&["Nominated"]);
    nominations.retain(|recorded| {
        nominee(&recorded.event).is_some_and(|new| new.is_claim || recorded.event.at <= soon)
    });
    let names_claim = nominee(&nominations.first()?.event)?.is_claim;

    let pods: BTreeSet<_> = nominations
        .iter()
        .map(|recorded| recorded.event.subject.path())
        .collect();
    let summary = format!(
        "No existing node had room for {}",
        how_many(case, pods.len())
    );
    let evidence = nominations
        .into_iter()
        .map(Evidence::from)
        .chain(size(case));
    if names_claim {
        Some(Cause::observed(StartKind::PendingPods, summary, evidence))
    } else {
        Some(Cause::inferred(StartKind::PendingPods, summary, evidence))
    }
}

/// Pods that were pending when it was asked for then ran on it.
pub fn took_waiting_pods(case: &NodeEvidence) -> Option<StartCause> {
    let mut evidence: Vec<_> = case
        .context
        .pods?
        .waited
        .iter()
        .take(MOST_CITED)
        .map(Evidence::from)
        .collect();
    if evidence.is_empty() {
        return None;
    }
    let summary = format!(
        "It was launched while {} waited for a node",
        how_many(case, evidence.len())
    );
    evidence.extend(size(case));
    Some(Cause::inferred(StartKind::PendingPods, summary, evidence))
}

/// For a claim that has no pods yet, or never got any: another claim of its pool was launched for pods that were
/// still pending, and that claim was of the same batch or had been given up.
pub fn follows_nomination(case: &NodeEvidence) -> Option<StartCause> {
    let created_at = case.record.claim.as_ref()?.latest.created_at;
    let pool = case.record.class.pool.as_deref()?;
    let mut of_batch = Vec::new();
    let mut given_up = Vec::new();
    for nomination in case.context.nominations {
        let was_pending = nomination.pod_created_at <= created_at
            && nomination
                .pod_waited_until
                .is_none_or(|until| until >= created_at);
        if nomination.pool != pool || !was_pending {
            continue;
        }
        let lead = created_at - nomination.claim_created_at;
        if lead.abs() <= SAME_BATCH {
            of_batch.push(&nomination.recorded);
        } else if lead <= RETRY_REACH
            && nomination
                .claim_deleted_at
                .is_some_and(|at| at <= created_at)
        {
            given_up.push(&nomination.recorded);
        }
    }
    let cause = |summary: &str, events: &[&Recorded]| {
        let evidence = events
            .iter()
            .take(MOST_CITED)
            .map(|recorded| Evidence::from(*recorded));
        Cause::inferred(StartKind::PendingPods, summary, evidence.chain(size(case)))
    };
    if !of_batch.is_empty() {
        return Some(cause(
            "It was requested together with other nodes of its pool, for pending pods",
            &of_batch,
        ));
    }
    if !given_up.is_empty() {
        return Some(cause(
            "Pods were still pending after an earlier launch for them was given up",
            &given_up,
        ));
    }
    None
}

/// The pods that a cause cites.
pub fn cited_pods(case: &NodeEvidence, cause: &StartCause) -> Vec<ObjectId> {
    let waited = case.context.pods.iter().flat_map(|pods| &pods.waited);
    waited
        .filter(|pod| cause.evidence.contains(&Evidence::from(*pod)))
        .map(|pod| pod.id)
        .collect()
}

/// The number of pods that a node was launched for, of which the evidence names `named`.
fn how_many(case: &NodeEvidence, named: usize) -> String {
    let sized_for = requested_pods(case)
        .zip(daemons(case))
        .map(|(all, daemons)| all.saturating_sub(daemons));
    match sized_for {
        Some(pods) if pods == named => count(pods, "pod"),
        // Karpenter may have expected other daemons than those that came.
        Some(pods) if pods > named => format!("about {}", count(pods, "pod")),
        _ => format!("at least {}", count(named, "pod")),
    }
}

fn size(case: &NodeEvidence) -> Option<Evidence> {
    let claim = case.record.claim.as_ref()?;
    let mut detail = format!(
        "Sized for {}, daemons included",
        count(requested_pods(case)?, "pod")
    );
    if let Some(daemons) = daemons(case) {
        detail += &format!("; {} started on it", count(daemons, "daemon"));
    }
    Some(Evidence::new(
        Some(claim.latest.created_at),
        claim.kind(),
        "spec.resources.requests.pods",
        detail,
    ))
}

fn requested_pods(case: &NodeEvidence) -> Option<usize> {
    case.record.snapshot.claim.as_ref()?.requested_pods
}

/// Until a node is ready, its daemons are still coming.
fn daemons(case: &NodeEvidence) -> Option<usize> {
    case.record.ready_at?;
    case.context.pods?.daemons
}

impl From<&WaitedPod> for Evidence {
    fn from(pod: &WaitedPod) -> Self {
        let waited = count((pod.scheduled_at - pod.created_at).num_seconds(), "second");
        let detail = format!(
            "{}: pending for {waited}, then scheduled on this node",
            pod.path
        );
        Self::new(Some(pod.created_at), "Pod", "PodScheduled", detail)
    }
}
