//! The interface that every kind of template has.

use serde_json::Value;

use super::{
    check::{Findings, Setting, Subject},
    form::Section,
    karpenter,
    preview::{Drift, Edit, FleetNode},
};
use crate::domain::cluster::Resource;

/// Classes come before the pools that name them, which is the order in which they are applied.
pub const KINDS: &[&Kind] = &[
    &karpenter::EC2_NODE_CLASS,
    &karpenter::AKS_NODE_CLASS,
    &karpenter::AUTO_MODE_CLASS,
    &karpenter::AWS_NODE_TEMPLATE,
    &karpenter::NODE_POOL,
    &karpenter::PROVISIONER,
];

#[derive(Debug)]
pub struct Kind {
    pub name: &'static str,
    pub group: &'static str,
    /// Newest first.
    pub versions: &'static [&'static str],
    pub plural: &'static str,
    /// The watch that finds it in clusters.
    pub resource: Resource,
    /// The annotation in which its controller keeps a hash of the fields that replace nodes.
    pub hash_annotation: &'static str,
    pub starters: &'static [Starter],
    /// The types and defaults of its `spec` in an API version, for when there is no CRD to ask.
    pub(super) schema: fn(&str) -> Value,
    /// The rules that a schema does not hold, and the warnings.
    pub(super) check: fn(&Subject, &mut Findings),
    /// The common fields of a manifest.
    pub(super) form: fn(&Value) -> Vec<Section>,
    /// What a node gets, also where the manifest is silent.
    pub(super) settings: fn(&Value) -> Vec<Setting>,
    /// Whether an edit replaces one of its nodes.
    pub(super) drift: fn(&Edit, &FleetNode) -> Option<Drift>,
}

/// A text to begin with.
#[derive(Debug, serde::Serialize, utoipa::ToSchema)]
pub struct Starter {
    pub id: &'static str,
    pub title: &'static str,
    pub source: &'static str,
}

impl Kind {
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().copied().find(|kind| kind.name == name)
    }

    /// Whether it makes a pool, as opposed to describing the machines of pools.
    pub fn is_pool(&self) -> bool {
        self.group == "karpenter.sh"
    }

    /// Its place in [`KINDS`].
    pub fn rank(&self) -> usize {
        KINDS.iter().take_while(|kind| kind.name != self.name).count()
    }

    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }
}
