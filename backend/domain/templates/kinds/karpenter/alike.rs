//! Judges once for all the nodes that were launched alike.
//!
//! Comparing manifests is slow, and thousands of nodes come from a few of them.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::domain::templates::drift::Drift;
use crate::domain::templates::fleet_node::FleetNode;

/// All that a rule for [`judge`] may look at.
#[derive(PartialEq, Eq, Hash)]
struct Launched<'a> {
    /// Nodes share the manifests that they came from, so the addresses tell those apart.
    origins: Vec<*const Value>,
    image: Option<&'a str>,
    zone: Option<&'a str>,
    is_reserved: bool,
}

/// Each node's drift, by a rule that looks only at its origins, image, zone and reservation.
pub fn judge(
    nodes: &[&FleetNode],
    rule: impl Fn(&FleetNode) -> Option<Drift>,
) -> Vec<Option<Drift>> {
    let mut verdicts = HashMap::new();
    let mut drifts = Vec::with_capacity(nodes.len());
    for node in nodes {
        let launched = Launched {
            origins: node.origins.iter().map(Arc::as_ptr).collect(),
            image: node.image.as_deref(),
            zone: node.zone.as_deref(),
            is_reserved: is_reserved(node),
        };
        let verdict = verdicts.entry(launched).or_insert_with(|| rule(node));
        drifts.push(verdict.clone());
    }
    drifts
}

pub fn is_reserved(node: &FleetNode) -> bool {
    node.labels
        .contains_key("karpenter.k8s.aws/capacity-reservation-id")
}
