//! The groups of machines that a file describes, and which of them a node belongs to.
//!
//! The nodes of some provisioners do not say what they run on. Their group says it for them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::shape::{Shape, Size};
use crate::domain::records::record::NodeRecord;

const CONTROLLER_LABELS: [&str; 2] = ["node.kubernetes.io/controller", "node.kubernetes.io/master"];

/// Machines that are alike. A field is `None` where an expression decides it.
///
/// It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineGroup {
    /// The label of the Terraform module that makes the machines.
    pub module: String,
    /// Whether the machines run the control plane.
    pub is_controller: bool,
    pub pool: Option<String>,
    pub count: Option<i64>,
    pub cloud: Option<Cloud>,
    pub region: Option<String>,
    pub instance_type: Option<String>,
    pub capacity_type: Option<CapacityType>,
    /// The model of each machine's GPUs, and their number.
    pub gpus: Option<(String, i32)>,
    pub disks: Vec<Disk>,
    /// The labels that each Node gets, written `key=value`.
    pub labels: Vec<String>,
    /// The names of the Nodes, which are known on bare metal.
    pub hosts: Option<Vec<String>>,
}

/// The facts about a node that tell which group it belongs to.
#[derive(Clone, Copy)]
pub struct Traits<'a> {
    pub name: &'a str,
    pub pool: Option<&'a str>,
    pub labels: &'a BTreeMap<String, String>,
}

impl Traits<'_> {
    fn is_controller(&self) -> bool {
        CONTROLLER_LABELS
            .iter()
            .any(|label| self.labels.contains_key(*label))
    }

    /// Whether the node has a label that is written `key=value`.
    fn has_label(&self, label: &str) -> bool {
        let Some((key, value)) = label.split_once('=') else {
            return false;
        };
        self.labels.get(key).is_some_and(|found| found == value)
    }
}

/// How well a node fits a group. A greater value is a better fit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The node has all of the group's labels, which are this many.
    ByLabels(usize),
    /// The group names the node, or the node's pool.
    ByName,
}

impl MachineGroup {
    /// The name of the group's pool. Where an expression decides that, one is made up.
    pub fn name(&self) -> String {
        match &self.pool {
            Some(pool) => pool.clone(),
            None if self.is_controller => format!("{}-controller", self.module),
            None => format!("{}-worker", self.module),
        }
    }

    /// How well a node fits this group, or `None` if it cannot belong to it.
    pub fn fit(&self, node: Traits) -> Option<Fit> {
        if node.is_controller() != self.is_controller {
            return None;
        }

        if let Some(hosts) = &self.hosts {
            let is_listed = hosts
                .iter()
                .any(|host| host.eq_ignore_ascii_case(node.name));
            return is_listed.then_some(Fit::ByName);
        }

        if let Some(pool) = node.pool {
            if pool == self.name() {
                return Some(Fit::ByName);
            }
            if self.pool.is_some() {
                return None;
            }
        }

        let has_all_labels = self.labels.iter().all(|label| node.has_label(label));
        has_all_labels.then_some(Fit::ByLabels(self.labels.len()))
    }

    /// What it takes to price one of the machines.
    pub fn shape(&self) -> (Shape, Size) {
        let shape = Shape {
            cloud: self.cloud,
            region: self.region.clone(),
            instance_type: self.instance_type.clone(),
            capacity_type: self.capacity_type,
            os: Some("linux".to_owned()),
            ..Shape::default()
        };

        let mut size = Size::default();
        self.supply_gpus(&mut size);
        (shape, size)
    }

    /// Fills the gaps of a node's record, and notes there which fields came from the template.
    pub fn supply(&self, record: &mut NodeRecord) {
        let class = &mut record.class;
        let mut supplied = Vec::new();
        if fill_gap(&mut class.pool, Some(self.name())) {
            supplied.push("pool");
        }
        if fill_gap(&mut class.cloud, self.cloud) {
            supplied.push("cloud");
        }
        if fill_gap(&mut class.region, self.region.clone()) {
            supplied.push("region");
        }
        if fill_gap(&mut class.instance_type, self.instance_type.clone()) {
            supplied.push("instance_type");
        }
        if fill_gap(&mut class.capacity_type, self.capacity_type) {
            supplied.push("capacity_type");
        }
        record.from_template = supplied;

        if let Some(billing) = &mut record.billing {
            billing.shape = record.class.clone().into();
            billing.disks = self.disks.clone();
            self.supply_gpus(&mut billing.size);
        }
    }

    fn supply_gpus(&self, size: &mut Size) {
        if let Some((model, count)) = &self.gpus {
            size.gpu_model = Some(model.clone());
            size.gpus = Some(*count);
        }
    }
}

/// Gives an empty field a value, and returns whether that happened.
fn fill_gap<T>(field: &mut Option<T>, value: Option<T>) -> bool {
    if field.is_some() {
        return false;
    }
    *field = value;
    field.is_some()
}

/// Picks the candidates that fit best. There are several if they fit alike.
pub fn best_fits<T>(candidates: &[T], fit: impl Fn(&T) -> Option<Fit>) -> Vec<&T> {
    let mut best = Vec::new();
    let mut best_fit = None;
    for candidate in candidates {
        let candidate_fit = fit(candidate);
        if candidate_fit > best_fit {
            best_fit = candidate_fit;
            best = vec![candidate];
        } else if candidate_fit.is_some() && candidate_fit == best_fit {
            best.push(candidate);
        }
    }
    best
}
