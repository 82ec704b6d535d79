//! The order in which Karpenter gives up a pod's preferences.
//!
//! It first takes each of them as a requirement. Whenever the pod then fits nowhere, it drops one.

use std::cmp::Reverse;

use crate::domain::kubernetes::constraints::{Constraints, NodePreference, PodTerm};
use crate::domain::kubernetes::selector::Selector;

/// A real pod has a few preferences. Past this many steps, all that are left go at once.
const MOST_STEPS: usize = 64;

/// One of a pod's rules that it can do without, by its position in the pod's constraints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wish {
    Affinity(usize),
    AntiAffinity(usize),
    Spread(usize),
}

/// What is left of a pod's preferences.
#[derive(Clone, Debug)]
pub struct Stage<'a> {
    /// Which term of the required node affinity is tried.
    pub term: usize,
    /// The heaviest preferred node affinity that is left. Lighter ones do not count yet.
    pub preferred_nodes: Option<&'a Selector>,
    pub wishes: Vec<Wish>,
    pub takes_soft_taints: bool,
}

impl Stage<'_> {
    /// A pod with no preference at all.
    pub fn bare(term: usize) -> Self {
        Self {
            term,
            preferred_nodes: None,
            wishes: Vec::new(),
            takes_soft_taints: true,
        }
    }
}

/// The stages through which Karpenter takes a pod. `has_soft_taints` says whether any pool has a
/// `PreferNoSchedule` taint.
pub fn stages(constraints: &Constraints, has_soft_taints: bool) -> Vec<Stage<'_>> {
    let affinities = heaviest_first(&constraints.affinity);
    let anti_affinities = heaviest_first(&constraints.anti_affinity);
    let mut pod_wishes = Vec::from_iter(affinities.into_iter().map(Wish::Affinity));
    pod_wishes.extend(anti_affinities.into_iter().map(Wish::AntiAffinity));

    let mut spread_wishes = Vec::new();
    for (position, spread) in constraints.spreads.iter().enumerate() {
        if spread.is_soft {
            spread_wishes.push(Wish::Spread(position));
        }
    }

    let mut node_wishes: Vec<&NodePreference> = constraints.preferred_nodes.iter().collect();
    node_wishes.sort_by_key(|preference| Reverse(preference.weight));

    let last_term = constraints.required_nodes.len().saturating_sub(1);
    let mut term = 0;
    let mut takes_soft_taints = false;
    let mut stages = Vec::new();
    while stages.len() < MOST_STEPS {
        stages.push(Stage {
            term,
            preferred_nodes: node_wishes.first().map(|preference| &preference.selector),
            wishes: [pod_wishes.as_slice(), spread_wishes.as_slice()].concat(),
            takes_soft_taints,
        });
        if term < last_term {
            term += 1;
        } else if !pod_wishes.is_empty() {
            pod_wishes.remove(0);
        } else if !node_wishes.is_empty() {
            node_wishes.remove(0);
        } else if !spread_wishes.is_empty() {
            spread_wishes.remove(0);
        } else if has_soft_taints && !takes_soft_taints {
            takes_soft_taints = true;
        } else {
            return stages;
        }
    }
    stages.push(Stage::bare(last_term));
    stages
}

/// The positions of the preferred terms.
fn heaviest_first(terms: &[PodTerm]) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..terms.len()).collect();
    positions.retain(|position| terms[*position].weight.is_some());
    positions.sort_by_key(|position| Reverse(terms[*position].weight));
    positions
}
