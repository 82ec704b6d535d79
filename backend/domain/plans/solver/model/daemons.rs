//! A DaemonSet, and the nodes on which its pod takes room.

use crate::domain::kubernetes::cluster_objects::DaemonSet;
use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::kubernetes::snapshot::Taint;
use crate::domain::plans::solver::model::labels::{Dictionary, LabelSet};
use crate::domain::plans::solver::model::requirements::{Requirements, Tolerance};
use crate::domain::plans::solver::model::size::Size;

pub struct Daemon<'a> {
    pub size: Size<'a>,
    pub constraints: &'a Constraints,
    pub tolerance: Tolerance<'a>,
    /// A node must meet one of these.
    pub terms: Vec<Requirements>,
}

impl<'a> Daemon<'a> {
    pub fn new(
        source: &'a DaemonSet,
        requests: &'a ResourceList,
        dictionary: &mut Dictionary,
    ) -> Self {
        let constraints = &source.constraints;
        Self {
            size: Size::of_pod(requests),
            constraints,
            tolerance: Tolerance {
                tolerations: &constraints.tolerations,
                takes_soft_taints: true,
            },
            terms: required_terms(constraints, dictionary),
        }
    }

    pub fn runs_on(&self, labels: &LabelSet, taints: &[Taint]) -> bool {
        let meets_a_term = self.terms.iter().any(|term| term.are_met_by(labels));
        meets_a_term && self.tolerance.takes_all(taints)
    }
}

/// A pod's node selector together with each term of its required node affinity. There is always at
/// least one.
pub fn required_terms(constraints: &Constraints, dictionary: &mut Dictionary) -> Vec<Requirements> {
    let selector = Requirements::of_labels(&constraints.node_selector, dictionary);
    if constraints.required_nodes.is_empty() {
        return vec![selector];
    }
    let mut terms = Vec::new();
    for term in &constraints.required_nodes {
        let mut requirements = selector.clone();
        requirements.add_expressions(&term.0, dictionary);
        terms.push(requirements);
    }
    terms
}
