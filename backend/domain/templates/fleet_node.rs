//! A live node, with what it takes to say whether an edit replaces it and what can delay that.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::domain::base::ids::NodeId;
use crate::domain::base::money::Amount;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::prices::shape::Shape;
use crate::domain::records::record::NodeRecord;

/// A live node, as a preview sees it.
#[derive(Clone, Debug)]
pub struct FleetNode {
    pub id: NodeId,
    pub name: String,
    pub pool: Option<String>,
    /// The time from which its age is counted.
    pub created_at: Time,
    /// The templates that it was launched from.
    pub templates: Vec<Reference>,
    /// The manifests that those templates had at its launch, where they are known.
    pub origins: Vec<Arc<Value>>,
    /// The labels of its claim if it has one, since Karpenter compares those with requirements.
    pub labels: BTreeMap<String, String>,
    /// Karpenter's reason, if the node already waits to be replaced.
    pub drifted: Option<String>,
    pub instance_type: Option<String>,
    pub zone: Option<String>,
    pub image: Option<String>,
    pub shape: Shape,
    pub price: Option<Amount>,
    /// Whether it has once been ready, and its instance is not being terminated.
    pub is_initialized: bool,
    /// Whether it uses up the disruption budget, because it is not ready or is being deleted.
    pub is_busy: bool,
    /// Whether its drain has begun.
    pub is_leaving: bool,
    /// Whether its claim has a `terminationGracePeriod`, so that no pod can keep it from drifting.
    pub has_deadline: bool,
    /// Whether the Node itself is marked as not to be disrupted.
    pub is_held: bool,
    /// How many pods run on it.
    pub pods: i64,
    /// Those of its pods that are marked as not to be disrupted.
    pub holds: Vec<DoNotDisruptPod>,
}

/// A pod with an annotation against disruption.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct DoNotDisruptPod {
    /// It is written `namespace/name`.
    pub pod: String,
    /// It is written `key=value`.
    pub annotation: String,
    pub since: Option<Time>,
}

impl FleetNode {
    /// Takes what a node's record says. The caller adds the templates, the price and the pods.
    pub fn of(record: &NodeRecord) -> Self {
        let node = &record.snapshot;
        let claim = record.claim.as_ref().map(|claim| &claim.latest);

        let has_been_ready =
            record.ready_at.is_some() || node.label("karpenter.sh/initialized") == Some("true");
        let is_terminating =
            claim.is_some_and(|claim| claim.holding("InstanceTerminating").is_some());
        let is_leaving = record.draining_at.is_some();
        let has_deadline = node
            .claim
            .as_ref()
            .is_some_and(|claim| claim.termination_grace_period.is_some());

        Self {
            id: record.id,
            name: record.name().to_owned(),
            pool: record.class.pool.clone(),
            created_at: record.requested_at.unwrap_or(record.started_at),
            templates: Vec::new(),
            origins: Vec::new(),
            labels: claim.unwrap_or(node).labels.clone(),
            drifted: claim.and_then(drift_reason),
            instance_type: record.class.instance_type.clone(),
            zone: record.class.zone.clone(),
            image: record.image().map(str::to_owned),
            shape: record.class.clone().into(),
            price: None,
            is_initialized: has_been_ready && !is_terminating,
            is_busy: is_leaving || reports_not_ready(record),
            is_leaving,
            has_deadline,
            is_held: node.annotation("karpenter.sh/do-not-disrupt") == Some("true"),
            pods: 0,
            holds: Vec::new(),
        }
    }
}

fn drift_reason(claim: &Snapshot) -> Option<String> {
    let condition = claim.holding("Drifted")?;
    let reason = condition.reason.as_deref().unwrap_or("Drifted");
    Some(reason.to_owned())
}

fn reports_not_ready(record: &NodeRecord) -> bool {
    let Some(node) = &record.node else {
        return false;
    };
    node.latest.conditions.contains_key("Ready") && !record.is_ready()
}
