//! Small scenarios: a cloud with two families in three zones, and pools, nodes and pods for it.

use std::sync::Arc;

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Money;
use crate::domain::kubernetes::cluster_objects::{Volume, VolumeClaim};
use crate::domain::kubernetes::constraints::{Constraints, PodTerm, Spread};
use crate::domain::kubernetes::resource_list::{CPU, MEMORY, PODS, ResourceList};
use crate::domain::kubernetes::selector::{Expression, Labels, Selector};
use crate::domain::plans::machine_type::{HourlyPrice, MachineType, MachineTypes, Offering};
use crate::domain::plans::planner::plan;
use crate::domain::plans::scenario::{Node, PodGroup, Pool, Scenario, Task};
use crate::domain::plans::view::{Plan, ReasonKind};

pub const ARCH: &str = "kubernetes.io/arch";
pub const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const ZONES: [&str; 3] = ["a", "b", "c"];
pub const GIB: i64 = 1 << 30;

/// The types `amd64.2` to `amd64.16` and `arm64.2` to `arm64.16`, named for their CPUs. A CPU costs
/// 5 cents on amd64 and 4 on arm64, and spot costs half.
pub fn cloud() -> MachineTypes {
    let mut cloud = MachineTypes::default();
    for (arch, cents) in [("amd64", 5), ("arm64", 4)] {
        for cpus in [2, 4, 8, 16] {
            cloud.types.push(machine_type(arch, cpus, cents));
        }
    }
    cloud
}

fn machine_type(arch: &str, cpus: i64, cents_per_cpu: i64) -> MachineType {
    let mut capacity = ResourceList::default();
    capacity.set(CPU, cpus * 1_000);
    capacity.set(MEMORY, cpus * 4 * GIB);
    capacity.set(PODS, cpus * 5);
    let mut allocatable = capacity.clone();
    allocatable.set(CPU, cpus * 1_000 - 100);

    let on_demand = Decimal::new(cpus * cents_per_cpu, 2);
    let mut offerings = Vec::new();
    for zone in ZONES {
        for capacity_type in [CapacityType::OnDemand, CapacityType::Spot] {
            let price = match capacity_type {
                CapacityType::Spot => Money::from(on_demand / Decimal::TWO),
                _ => Money::from(on_demand),
            };
            offerings.push(Offering {
                zone: zone.to_owned(),
                capacity_type,
                price: HourlyPrice {
                    list: Some(price),
                    paid: Some(price),
                },
            });
        }
    }
    MachineType {
        name: format!("{arch}.{cpus}"),
        labels: labels(&[(ARCH, arch), ("cpus", &cpus.to_string())]),
        capacity,
        allocatable,
        offerings,
        ..MachineType::default()
    }
}

pub fn labels(entries: &[(&str, &str)]) -> Labels {
    let owned = entries.iter();
    owned
        .map(|(key, value)| ((*key).to_owned(), (*value).to_owned()))
        .collect()
}

pub fn one_of(key: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": "In", "values": values})
}

/// A pool with these requirements. It is on-demand unless they say otherwise.
pub fn pool(name: &str, mut requirements: Vec<Value>) -> Pool {
    if requirements.iter().all(|item| item["key"] != CAPACITY_TYPE) {
        requirements.push(one_of(CAPACITY_TYPE, &["on-demand"]));
    }
    Pool {
        manifest: json!({
            "apiVersion": "karpenter.sh/v1",
            "kind": "NodePool",
            "metadata": {"name": name},
            "spec": {
                "template": {"spec": {"requirements": requirements}},
                "disruption": {"budgets": [{"nodes": "100%"}]},
            },
        }),
        types: Arc::new(cloud()),
        unready_because: None,
    }
}

/// A cluster whose only pool is called `general`.
pub fn cluster(requirements: Vec<Value>) -> Scenario {
    Scenario {
        pools: vec![pool("general", requirements)],
        ..Scenario::default()
    }
}

/// An on-demand node of the pool `general`.
pub fn node(name: &str, instance_type: &str, zone: &str) -> Node {
    let types = cloud().types;
    let of_type = types.iter().find(|known| known.name == instance_type);
    let of_type = of_type.unwrap();
    let mut own_labels = labels(&[
        (INSTANCE_TYPE, instance_type),
        (ZONE, zone),
        (CAPACITY_TYPE, "on-demand"),
    ]);
    own_labels.extend(of_type.labels.clone());
    Node {
        name: name.to_owned(),
        pool: Some("general".to_owned()),
        labels: own_labels,
        capacity: of_type.capacity.clone(),
        allocatable: of_type.allocatable.clone(),
        ..Node::default()
    }
}

/// Pending pods of the Deployment `shop/NAME`, with the label `app=NAME`.
pub fn pods(name: &str, count: u32, cpu_millis: i64) -> PodGroup {
    let mut constraints = Constraints::default();
    constraints.requests.set(CPU, cpu_millis);
    PodGroup {
        namespace: "shop".to_owned(),
        workload: format!("shop/Deployment/{name}"),
        labels: Arc::new(labels(&[("app", name)])),
        constraints: Arc::new(constraints),
        count,
        ..PodGroup::default()
    }
}

/// Ways to change a group of pods while it is being written down.
pub trait Edit {
    fn on(self, node: &str) -> Self;
    fn with(self, edit: impl FnOnce(&mut Constraints)) -> Self;
    fn selecting(self, key: &str, value: &str) -> Self;
}

impl Edit for PodGroup {
    fn on(mut self, node: &str) -> Self {
        self.node = Some(node.to_owned());
        self
    }

    fn with(mut self, edit: impl FnOnce(&mut Constraints)) -> Self {
        edit(Arc::make_mut(&mut self.constraints));
        self
    }

    fn selecting(self, key: &str, value: &str) -> Self {
        self.with(|pod| pod.node_selector.extend(labels(&[(key, value)])))
    }
}

pub fn app(name: &str) -> Option<Selector> {
    Some(Selector(vec![Expression::equals("app", name)]))
}

/// A required term that selects the pods of an app.
pub fn term(name: &str, topology_key: &str) -> PodTerm {
    PodTerm {
        topology_key: topology_key.to_owned(),
        selector: app(name),
        ..PodTerm::default()
    }
}

pub fn spread(name: &str, topology_key: &str) -> Spread {
    Spread {
        topology_key: topology_key.to_owned(),
        max_skew: 1,
        selector: app(name),
        ..Spread::default()
    }
}

/// Adds the claim `data-ZONE` in `shop`, bound to a disk in that zone, and returns its name.
pub fn add_volume(scenario: &mut Scenario, zone: &str) -> String {
    let name = format!("data-{zone}");
    let in_zone = Expression::equals("topology.ebs.csi.aws.com/zone", zone);
    scenario.objects.volumes.push(Volume {
        name: name.clone(),
        required_nodes: vec![Selector(vec![in_zone])],
        ..Volume::default()
    });
    scenario.objects.volume_claims.push(VolumeClaim {
        namespace: "shop".to_owned(),
        name: name.clone(),
        volume: Some(name.clone()),
        ..VolumeClaim::default()
    });
    name
}

pub fn provision(scenario: &Scenario) -> Plan {
    plan(scenario, &Task::default())
}

pub fn replace_all(scenario: &Scenario) -> Plan {
    let replace = scenario.nodes.iter().map(|node| node.name.clone());
    let task = Task {
        replace: replace.collect(),
        ..Task::default()
    };
    plan(scenario, &task)
}

pub fn consolidate(scenario: &Scenario) -> Plan {
    let task = Task {
        consolidate: scenario.pool_names(),
        ..Task::default()
    };
    plan(scenario, &task)
}

pub fn launched_types(plan: &Plan) -> Vec<&str> {
    let launches = plan.launches.iter();
    launches.map(|launch| &*launch.instance_type).collect()
}

/// The kinds of the reasons of the plan's only unschedulable workload.
pub fn reason_kinds(plan: &Plan) -> Vec<ReasonKind> {
    assert_eq!(plan.unschedulable.len(), 1, "{:?}", plan.unschedulable);
    let reasons = plan.unschedulable[0].reasons.iter();
    reasons.map(|reason| reason.kind).collect()
}

pub fn has_note(plan: &Plan, words: &str) -> bool {
    plan.not_checked.iter().any(|note| note.contains(words))
}

pub fn money(text: &str) -> Option<Money> {
    Some(Money::from(text.parse::<Decimal>().unwrap()))
}
