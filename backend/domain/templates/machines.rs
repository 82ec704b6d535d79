//! The groups of machines that a template describes, for nodes that say nothing of themselves.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::shape::{Shape, Size};
use crate::domain::records::record::NodeRecord;

/// `None` is what an expression decides. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineGroup {
    /// The label of the module that makes it.
    pub module: String,
    pub is_controller: bool,
    pub pool: Option<String>,
    pub count: Option<i64>,
    pub cloud: Option<Cloud>,
    pub region: Option<String>,
    pub instance_type: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub gpus: Option<(String, i32)>,
    pub disks: Vec<Disk>,
    /// `key=value`, of each of its Nodes.
    pub labels: Vec<String>,
    /// Its Nodes' names, on bare metal.
    pub hosts: Option<Vec<String>>,
}

/// What tells a node's group.
#[derive(Clone, Copy)]
pub struct Traits<'a> {
    pub name: &'a str,
    pub pool: Option<&'a str>,
    pub labels: &'a BTreeMap<String, String>,
}

impl MachineGroup {
    pub fn name(&self) -> String {
        self.pool.clone().unwrap_or_else(|| {
            format!(
                "{}-{}",
                self.module,
                if self.is_controller {
                    "controller"
                } else {
                    "worker"
                }
            )
        })
    }

    /// How well a node fits it, if at all: by name, or else by the number of labels.
    fn fit(&self, node: Traits) -> Option<usize> {
        let is_controller = ["controller", "master"].iter().any(|role| {
            node.labels
                .contains_key(&format!("node.kubernetes.io/{role}"))
        });
        let has = |label: &String| {
            label
                .split_once('=')
                .is_some_and(|(key, value)| node.labels.get(key).is_some_and(|own| own == value))
        };
        match (&self.hosts, node.pool) {
            _ if is_controller != self.is_controller => None,
            (Some(hosts), _) => hosts
                .iter()
                .any(|host| host.eq_ignore_ascii_case(node.name))
                .then_some(usize::MAX),
            (None, Some(pool)) if pool == self.name() => Some(usize::MAX),
            (None, Some(_)) if self.pool.is_some() => None,
            _ => self.labels.iter().all(has).then_some(self.labels.len()),
        }
    }

    pub fn shape(&self) -> (Shape, Size) {
        let Self {
            cloud,
            region,
            instance_type,
            capacity_type,
            ..
        } = self.clone();
        let (gpu_model, gpus) = self.gpus.clone().unzip();
        (
            Shape {
                cloud,
                region,
                instance_type,
                capacity_type,
                os: Some("linux".to_owned()),
                ..Shape::default()
            },
            Size {
                gpus,
                gpu_model,
                ..Size::default()
            },
        )
    }

    /// Gives a record what it lacks, and notes what that was.
    pub fn supply(&self, record: &mut NodeRecord) {
        fn fill<T>(
            name: &'static str,
            own: &mut Option<T>,
            given: Option<T>,
        ) -> Option<&'static str> {
            own.is_none()
                .then(|| *own = given)
                .and(own.as_ref())
                .map(|_| name)
        }
        let class = &mut record.class;
        let filled = [
            fill("pool", &mut class.pool, Some(self.name())),
            fill("cloud", &mut class.cloud, self.cloud),
            fill("region", &mut class.region, self.region.clone()),
            fill(
                "instance_type",
                &mut class.instance_type,
                self.instance_type.clone(),
            ),
            fill(
                "capacity_type",
                &mut class.capacity_type,
                self.capacity_type,
            ),
        ];
        record.from_template = filled.into_iter().flatten().collect();
        if let Some(billing) = &mut record.billing {
            (billing.shape, billing.disks) = (record.class.clone().into(), self.disks.clone());
            if let Some((model, gpus)) = self.gpus.clone() {
                (billing.size.gpu_model, billing.size.gpus) = (Some(model), Some(gpus));
            }
        }
    }
}

/// Those that fit best.
pub fn candidates<'a, T>(
    groups: impl IntoIterator<Item = (T, &'a MachineGroup)>,
    node: Traits,
) -> Vec<(T, &'a MachineGroup)> {
    let fitting: Vec<_> = groups
        .into_iter()
        .filter_map(|(owner, group)| Some((group.fit(node)?, owner, group)))
        .collect();
    let best = fitting.iter().map(|(fit, ..)| *fit).max();
    fitting
        .into_iter()
        .filter(|(fit, ..)| Some(*fit) == best)
        .map(|(_, owner, group)| (owner, group))
        .collect()
}

/// If two fit alike, it is not known.
pub fn find<'a, T>(
    groups: impl IntoIterator<Item = (T, &'a MachineGroup)>,
    node: Traits,
) -> Option<(T, &'a MachineGroup)> {
    <[_; 1]>::try_from(candidates(groups, node))
        .ok()
        .map(|[only]| only)
}
