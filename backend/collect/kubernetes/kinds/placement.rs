//! Reads the rules by which a pod chooses its node: affinities, tolerations and spreads.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::Word;
use crate::collect::kubernetes::kinds::selectors::{LabelSelector, NodeSelector, NodeTerm};
use crate::domain::kubernetes::constraints::{
    Constraints, NodePreference, PodTerm, Spread, Toleration,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    node_affinity: NodeAffinity,
    pod_affinity: PodAffinity,
    pod_anti_affinity: PodAffinity,
}

impl Affinity {
    /// Begins a pod's constraints, with the fields that its affinity gives.
    pub fn into_constraints(self) -> Constraints {
        let mut preferred_nodes = Vec::new();
        for term in self.node_affinity.preferred {
            preferred_nodes.push(NodePreference {
                weight: term.weight,
                selector: term.preference.read(),
            });
        }
        Constraints {
            selects_by_fields: self.node_affinity.required.has_fields(),
            required_nodes: self.node_affinity.required.read(),
            preferred_nodes,
            affinity: self.pod_affinity.read(),
            anti_affinity: self.pod_anti_affinity.read(),
            ..Constraints::default()
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: NodeSelector,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Vec<WeightedNodeTerm>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WeightedNodeTerm {
    weight: i32,
    preference: NodeTerm,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Vec<RawPodTerm>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Vec<WeightedPodTerm>,
}

impl PodAffinity {
    fn read(self) -> Vec<PodTerm> {
        let mut terms = Vec::new();
        for term in self.required {
            terms.push(term.read(None));
        }
        for weighted in self.preferred {
            terms.push(weighted.pod_affinity_term.read(Some(weighted.weight)));
        }
        terms
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WeightedPodTerm {
    weight: i32,
    pod_affinity_term: RawPodTerm,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawPodTerm {
    topology_key: Word,
    label_selector: Option<LabelSelector>,
    namespaces: Vec<Word>,
    namespace_selector: Option<LabelSelector>,
    match_label_keys: Vec<Word>,
    mismatch_label_keys: Vec<Word>,
}

impl RawPodTerm {
    fn read(self, weight: Option<i32>) -> PodTerm {
        PodTerm {
            weight,
            topology_key: self.topology_key.0,
            selector: self.label_selector.map(LabelSelector::read),
            namespaces: Word::all(self.namespaces),
            namespace_selector: self.namespace_selector.map(LabelSelector::read),
            match_label_keys: Word::all(self.match_label_keys),
            mismatch_label_keys: Word::all(self.mismatch_label_keys),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawToleration {
    key: Word,
    operator: Word,
    value: Word,
    effect: Word,
}

impl RawToleration {
    pub fn read(self) -> Toleration {
        let takes_any_value = self.operator.is("Exists");
        Toleration {
            key: self.key.unless_empty(),
            value: if takes_any_value {
                None
            } else {
                Some(self.value.0)
            },
            effect: self.effect.unless_empty(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawSpread {
    topology_key: Word,
    max_skew: u32,
    min_domains: Option<u32>,
    when_unsatisfiable: Word,
    label_selector: Option<LabelSelector>,
    match_label_keys: Vec<Word>,
    node_affinity_policy: Word,
    node_taints_policy: Word,
}

impl RawSpread {
    pub fn read(self) -> Spread {
        Spread {
            topology_key: self.topology_key.0,
            max_skew: self.max_skew,
            min_domains: self.min_domains,
            is_soft: self.when_unsatisfiable.is("ScheduleAnyway"),
            selector: self.label_selector.map(LabelSelector::read),
            match_label_keys: Word::all(self.match_label_keys),
            ignores_node_affinity: self.node_affinity_policy.is("Ignore"),
            honors_taints: self.node_taints_policy.is("Honor"),
        }
    }
}
