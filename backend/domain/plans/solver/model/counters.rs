//! What topology rules count: which pods, on which nodes, by which label.
//!
//! A *domain* is one value of that label, such as a zone. Rules that count the same thing share one
//! [`Counter`].

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::domain::kubernetes::cluster_objects::Namespace;
use crate::domain::kubernetes::selector::{Labels, Operator, Selector};
use crate::domain::kubernetes::snapshot::Taint;
use crate::domain::plans::solver::model::labels::{Key, LabelSet};
use crate::domain::plans::solver::model::requirements::{Requirements, Tolerance};
use crate::domain::plans::solver::model::table::{Table, id};

/// Kubernetes gives every Namespace this label.
const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

id! {
    /// Identifies a [`Counter`].
    CounterId
}

id! {
    /// Identifies a [`Territory`].
    TerritoryId
}

/// The number of certain pods in each domain.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Counter<'a> {
    pub pods: PodFilter<'a>,
    pub territory: TerritoryId,
    pub counts: Counts,
}

/// Which pods a counter counts, where their claim may still land in several domains.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counts {
    /// The selected pods, once their domain is certain. Spreads and affinities need this.
    Certain,
    /// The selected pods, in every domain that they may land in. Anti-affinities need this.
    Possible,
    /// Likewise, but the pods that have the anti-affinity. They keep the selected pods away.
    Repelling,
}

/// The nodes that a rule looks at, and the label that divides them into domains.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Territory<'a> {
    pub key: Key,
    /// A node must meet one of these, if there are any.
    pub terms: Vec<Requirements>,
    /// If this is set, only nodes whose taints the pod tolerates count.
    pub tolerance: Option<Tolerance<'a>>,
}

impl Territory<'_> {
    pub fn includes(&self, labels: &LabelSet, taints: &[Taint]) -> bool {
        let meets_a_term = || self.terms.iter().any(|term| term.are_met_by(labels));
        (self.terms.is_empty() || meets_a_term()) && self.admits_taints(taints)
    }

    pub fn admits_taints(&self, taints: &[Taint]) -> bool {
        self.tolerance
            .is_none_or(|tolerance| tolerance.takes_all(taints))
    }
}

/// The pods that a rule selects.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PodFilter<'a> {
    pub namespaces: Vec<&'a str>,
    pub namespace_selector: Option<&'a Selector>,
    /// `None` selects no pod.
    pub selector: Option<Selector>,
}

/// What a selector sees of a pod.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity<'a> {
    pub namespace: &'a str,
    pub labels: &'a Labels,
}

/// The labels of each namespace.
pub struct Namespaces<'a>(HashMap<&'a str, &'a Labels>);

impl<'a> Namespaces<'a> {
    pub fn new(namespaces: &'a [Namespace]) -> Self {
        let mut by_name = HashMap::default();
        for namespace in namespaces {
            by_name.insert(namespace.name.as_str(), &namespace.labels);
        }
        Self(by_name)
    }

    fn is_selected(&self, name: &str, selector: &Selector) -> bool {
        let labels = self.0.get(name);
        selector.0.iter().all(|expression| {
            if expression.key == NAMESPACE_NAME_LABEL {
                return expression.admits(Some(name));
            }
            let value = labels.and_then(|labels| labels.get(&expression.key));
            expression.admits(value.map(String::as_str))
        })
    }
}

impl PodFilter<'_> {
    pub fn selects(&self, pod: Identity, namespaces: &Namespaces) -> bool {
        let is_in_namespace = self.namespaces.contains(&pod.namespace)
            || self
                .namespace_selector
                .is_some_and(|selector| namespaces.is_selected(pod.namespace, selector));
        let selector = self.selector.as_ref();
        is_in_namespace && selector.is_some_and(|selector| selector.matches(pod.labels))
    }
}

/// Finds the counters that select a pod, without trying every selector on every pod.
pub struct CounterIndex<'c, 'a> {
    counters: &'c Table<CounterId, Counter<'a>>,
    /// Each counter is filed under the values of one label that its pods must have.
    by_label: HashMap<LabelText<'c>, Vec<CounterId>>,
    /// The counters whose selectors name no such label.
    unfiled: Vec<CounterId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LabelText<'c> {
    key: &'c str,
    value: &'c str,
}

impl<'c, 'a> CounterIndex<'c, 'a> {
    pub fn new(counters: &'c Table<CounterId, Counter<'a>>) -> Self {
        let mut index = Self {
            counters,
            by_label: HashMap::default(),
            unfiled: Vec::new(),
        };
        for (id, counter) in counters.iter() {
            if let Some(selector) = &counter.pods.selector {
                index.file(id, selector);
            }
        }
        index
    }

    /// Takes the label with the fewest counters so far, since many workloads share some labels.
    fn file(&mut self, id: CounterId, selector: &'c Selector) {
        let mut choices = Vec::new();
        for expression in &selector.0 {
            if expression.operator == Operator::In {
                let key = expression.key.as_str();
                let values = expression.values.iter();
                choices.push(Vec::from_iter(values.map(|value| LabelText { key, value })));
            }
        }
        let crowding = |labels: &Vec<LabelText>| -> usize {
            let filed = labels.iter().filter_map(|label| self.by_label.get(label));
            filed.map(Vec::len).sum()
        };
        match choices.into_iter().min_by_key(crowding) {
            Some(labels) => {
                for label in labels {
                    self.by_label.entry(label).or_default().push(id);
                }
            }
            None => self.unfiled.push(id),
        }
    }

    pub fn selecting(&self, pod: Identity<'c>, namespaces: &Namespaces) -> BTreeSet<CounterId> {
        let mut candidates = self.unfiled.clone();
        for (key, value) in pod.labels {
            if let Some(filed) = self.by_label.get(&LabelText { key, value }) {
                candidates.extend(filed);
            }
        }
        candidates.retain(|id| self.counters[*id].pods.selects(pod, namespaces));
        candidates.into_iter().collect()
    }
}
