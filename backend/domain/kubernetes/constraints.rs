//! All that a pod's spec says about where the pod may run.
//!
//! The pods of one workload have equal constraints, so these are stored once and shared. They are
//! stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};

use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::kubernetes::selector::{Labels, Selector};
use crate::domain::kubernetes::snapshot::Taint;

/// A pod's size, and its rules for choosing a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Constraints {
    /// What the scheduler reserves for the whole pod, without its slot among a node's `pods`.
    pub requests: ResourceList,
    pub node_selector: Labels,
    /// The terms of the required node affinity, of which a node must meet one.
    pub required_nodes: Vec<Selector>,
    pub preferred_nodes: Vec<NodePreference>,
    pub tolerations: Vec<Toleration>,
    pub affinity: Vec<PodTerm>,
    pub anti_affinity: Vec<PodTerm>,
    pub spreads: Vec<Spread>,
    pub host_ports: Vec<HostPort>,
    pub priority: i32,
    /// The annotation `controller.kubernetes.io/pod-deletion-cost`.
    pub deletion_cost: i32,
    /// Whether the pod claims devices by dynamic resource allocation.
    pub claims_devices: bool,
    /// Whether a scheduling gate keeps the pod from being scheduled at all.
    pub is_gated: bool,
    /// Whether its required node affinity has `matchFields`. Karpenter launches nothing for it.
    pub selects_by_fields: bool,
}

/// One term of a preferred node affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NodePreference {
    pub weight: i32,
    pub selector: Selector,
}

/// Lets a pod run on nodes that have a taint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Toleration {
    /// `None` stands for every key.
    pub key: Option<String>,
    /// `None` stands for every value, which is the operator `Exists`.
    pub value: Option<String>,
    /// `None` stands for every effect.
    pub effect: Option<String>,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let covers =
            |own: &Option<String>, other: &str| own.as_ref().is_none_or(|own| own == other);
        covers(&self.key, &taint.key)
            && covers(&self.value, taint.value.as_deref().unwrap_or_default())
            && covers(&self.effect, &taint.effect)
    }
}

/// One term of a pod affinity or anti-affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct PodTerm {
    /// The weight of a preferred term. A required term has none.
    pub weight: Option<i32>,
    pub topology_key: String,
    /// `None` selects no pod.
    pub selector: Option<Selector>,
    /// With neither these nor a `namespace_selector`, the term looks at the pod's own namespace.
    pub namespaces: Vec<String>,
    pub namespace_selector: Option<Selector>,
    /// Selected pods must also have the pod's own values of these labels.
    pub match_label_keys: Vec<String>,
    /// Selected pods must not have the pod's own values of these labels.
    pub mismatch_label_keys: Vec<String>,
}

/// A topology spread constraint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Spread {
    pub topology_key: String,
    pub max_skew: u32,
    pub min_domains: Option<u32>,
    /// Whether `whenUnsatisfiable` is `ScheduleAnyway`.
    pub is_soft: bool,
    /// `None` selects no pod.
    pub selector: Option<Selector>,
    /// Selected pods must also have the pod's own values of these labels.
    pub match_label_keys: Vec<String>,
    /// Whether `nodeAffinityPolicy` is `Ignore`.
    pub ignores_node_affinity: bool,
    /// Whether `nodeTaintsPolicy` is `Honor`.
    pub honors_taints: bool,
}

/// A port of the node that one of the pod's containers takes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct HostPort {
    pub port: u16,
    /// `TCP`, `UDP` or `SCTP`.
    pub protocol: String,
    /// `None` stands for all of the node's addresses.
    pub address: Option<String>,
}

impl HostPort {
    pub fn collides_with(&self, other: &Self) -> bool {
        let shares_address = match (&self.address, &other.address) {
            (Some(own), Some(theirs)) => own == theirs,
            _ => true,
        };
        self.port == other.port && self.protocol == other.protocol && shares_address
    }
}
