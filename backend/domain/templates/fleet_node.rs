//! A live node, as a preview sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::domain::base::ids::NodeId;
use crate::domain::base::money::Amount;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::prices::shape::Shape;
use crate::domain::records::record::NodeRecord;

/// A live node.
#[derive(Clone, Debug)]
pub struct FleetNode {
    pub id: NodeId,
    pub name: String,
    pub pool: Option<String>,
    /// The time from which its age is counted.
    pub created_at: Time,
    pub templates: Vec<Reference>,
    /// The manifests that it was launched from, where they are known.
    pub origins: Vec<Arc<Value>>,
    /// Those of its claim, which are the ones that Karpenter holds against requirements.
    pub labels: BTreeMap<String, String>,
    /// Karpenter's reason, if it already waits to be replaced.
    pub drifted: Option<String>,
    pub instance_type: Option<String>,
    pub zone: Option<String>,
    pub image: Option<String>,
    pub shape: Shape,
    pub price: Option<Amount>,
    pub is_initialized: bool,
    /// Not ready, or being deleted: it uses up the budget.
    pub is_busy: bool,
    pub is_leaving: bool,
    /// Whether its claim has a `terminationGracePeriod`, so that no pod can keep it from drifting.
    pub has_deadline: bool,
    /// Whether the Node itself is marked as not to be disrupted.
    pub is_held: bool,
    pub pods: i64,
    pub holds: Vec<DoNotDisruptPod>,
}

/// A pod with an annotation against disruption.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct DoNotDisruptPod {
    /// `namespace/name`.
    pub pod: String,
    /// `key=value`.
    pub annotation: String,
    pub since: Option<Time>,
}

impl FleetNode {
    /// What its record says. It has no templates, price or pods yet.
    pub fn of(record: &NodeRecord) -> Self {
        let node = &record.snapshot;
        let is_leaving = record.draining_at.is_some();
        let claim = record.claim.as_ref().map(|claim| &claim.latest);
        let is_terminating =
            claim.is_some_and(|claim| claim.holding("InstanceTerminating").is_some());
        let is_unready = record
            .node
            .as_ref()
            .is_some_and(|node| node.latest.conditions.contains_key("Ready"))
            && !record.is_ready();
        Self {
            id: record.id,
            name: record.name().to_owned(),
            pool: record.class.pool.clone(),
            created_at: record.requested_at.unwrap_or(record.started_at),
            templates: Vec::new(),
            origins: Vec::new(),
            labels: claim.unwrap_or(node).labels.clone(),
            drifted: claim
                .and_then(|claim| claim.holding("Drifted"))
                .map(|drifted| {
                    drifted
                        .reason
                        .clone()
                        .unwrap_or_else(|| "Drifted".to_owned())
                }),
            instance_type: record.class.instance_type.clone(),
            zone: record.class.zone.clone(),
            image: record.image().map(str::to_owned),
            shape: record.class.clone().into(),
            price: None,
            is_initialized: (record.ready_at.is_some()
                || node.label("karpenter.sh/initialized") == Some("true"))
                && !is_terminating,
            is_busy: is_leaving || is_unready,
            is_leaving,
            has_deadline: node
                .claim
                .as_ref()
                .is_some_and(|claim| claim.termination_grace_period.is_some()),
            is_held: node.annotation("karpenter.sh/do-not-disrupt") == Some("true"),
            pods: 0,
            holds: Vec::new(),
        }
    }
}
