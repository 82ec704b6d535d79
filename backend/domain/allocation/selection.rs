//! Applies a query's dimensions of pods: which payers it asks for, and in which groups it puts
//! them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::domain::allocation::owner::namespace_of;
use crate::domain::allocation::rollup::Detail;
use crate::domain::base::reserved::{NONE, UNREQUESTED};
use crate::domain::costs::plan::Level;
use crate::domain::costs::query::{Attribute, CostDimension, CostQuery};
use crate::domain::costs::unallocated::Unallocated;

/// The values of those labels of an owner that a query names.
pub type Labels = BTreeMap<String, String>;

/// One part of a cost, as users tell it from the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Pods {
        /// Their workload, or their namespace if the query does not ask for more.
        name: String,
        /// `None` if their labels were not recorded, or are not asked for.
        labels: Option<Labels>,
    },
    Unallocated(Unallocated),
    Unrequested,
}

impl Part {
    fn value(&self, dimension: &CostDimension) -> Option<&str> {
        let (name, labels) = match self {
            Self::Pods { name, labels } => (name, labels),
            Self::Unallocated(reason) => return Some(reason.label()),
            Self::Unrequested => return Some(UNREQUESTED),
        };
        match (dimension, labels) {
            (CostDimension::PodLabel(key), Some(labels)) => labels.get(key).map(String::as_str),
            (CostDimension::PodLabel(_), None) => Some(Unallocated::NoLabelData.label()),
            (CostDimension::Attribute(Attribute::Namespace), _) => Some(namespace_of(name)),
            _ => Some(name),
        }
    }

    /// Whether the query's filters of pods let the part through.
    pub fn passes(&self, query: &CostQuery) -> bool {
        let mut filters = query.filter.iter();
        filters.all(|(dimension, allowed)| {
            !dimension.is_of_pods() || self.is_among(dimension, allowed)
        })
    }

    fn is_among(&self, dimension: &CostDimension, allowed: &[String]) -> bool {
        let is_allowed = |value: &str| allowed.iter().any(|allowed| allowed == value);
        // All that is unallocated has no namespace and no workload.
        let has_none = matches!(self, Self::Unallocated(_))
            && matches!(dimension, CostDimension::Attribute(_));
        is_allowed(self.value(dimension).unwrap_or(NONE)) || (has_none && is_allowed(NONE))
    }

    /// A value for each dimension of `group_by`, for this part of a group of nodes.
    pub fn group(&self, query: &CostQuery, node_group: &[Option<String>]) -> Arc<[Option<String>]> {
        let mut node_values = node_group.iter().cloned();
        let values = query.group_by.iter().map(|dimension| {
            if dimension.is_of_pods() {
                self.value(dimension).map(str::to_owned)
            } else {
                node_values.next().flatten()
            }
        });
        values.collect()
    }
}

/// The keys of the pod labels that a query groups or filters by.
pub fn label_keys(query: &CostQuery) -> Vec<String> {
    let mut keys = Vec::new();
    for dimension in query.dimensions() {
        if let CostDimension::PodLabel(key) = dimension {
            keys.push(key.clone());
        }
    }
    keys
}

pub fn is_by_workload(query: &CostQuery) -> bool {
    let workload = CostDimension::from(Attribute::Workload);
    query.dimensions().any(|dimension| *dimension == workload)
}

/// The coarsest rollups that tell a query's payers apart.
pub fn detail(query: &CostQuery) -> Detail {
    let is_by_pool = query.of_nodes().level() != Level::Cluster;
    if !label_keys(query).is_empty() || (is_by_workload(query) && is_by_pool) {
        Detail::Owner
    } else if is_by_workload(query) {
        Detail::Workload
    } else {
        Detail::Namespace
    }
}

/// The only namespaces whose pods a query can match. Returns `None` if it needs all of them, as it
/// does to find what they leave unrequested.
pub fn namespaces(query: &CostQuery) -> Option<Vec<String>> {
    for attribute in [Attribute::Workload, Attribute::Namespace] {
        if let Some(values) = query.filter.get(&attribute.into())
            && !values.iter().any(|value| value.starts_with('('))
        {
            let namespaces = values.iter().map(|value| namespace_of(value).to_owned());
            return Some(namespaces.collect());
        }
    }
    None
}
