//! A small cluster, as both a preview and the planner see it.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::domain::base::money::{Amount, Money};
use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::resource_list::{CPU, MEMORY, PODS, ResourceList};
use crate::domain::kubernetes::selector::Labels;
use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::plans::scenario::{Node, PodGroup, Scenario};
use crate::domain::previews::assess::assess;
use crate::domain::previews::planning::{Planning, count_pods};
use crate::domain::previews::step::Step;
use crate::domain::previews::tests::support::{
    REQUIREMENTS, ZONE_LABEL, fleet, label_in, starter, step, with,
};
use crate::domain::previews::view::Impact;
use crate::domain::templates::fleet::Fleet;

pub const ARCH_LABEL: &str = "kubernetes.io/arch";
pub const CAPACITY_TYPE_LABEL: &str = "karpenter.sh/capacity-type";
const FAMILY_LABEL: &str = "karpenter.k8s.aws/instance-family";
const TYPE_LABEL: &str = "node.kubernetes.io/instance-type";

/// On-demand m5.larges of the pool `general`, each at 0.10 USD an hour.
pub struct Cluster {
    pub nodes: usize,
    pub pods: Vec<PodGroup>,
    pub types: Vec<Value>,
    pub pods_are_unknown: bool,
}

/// An instance type with 2 vCPUs, of which spot costs half.
fn large(family: &str, arch: &str, cents_per_hour: u32) -> Value {
    let name = format!("{family}.large");
    let size = json!({"cpu": "2", "memory": "8Gi", "pods": "29"});
    json!({
        "name": name,
        "labels": {TYPE_LABEL: name, FAMILY_LABEL: family, ARCH_LABEL: arch},
        "capacity": size,
        "allocatable": size,
        "zones": ["us-east-1a"],
        "price_per_hour": {
            "on-demand": format!("0.{cents_per_hour:02}"),
            "spot": format!("0.{:02}", cents_per_hour / 2),
        },
    })
}

/// The pool `general`, which launches these families on demand.
pub fn pool_of(families: &[&str]) -> Value {
    pool_buying(families, &["on-demand"])
}

pub fn pool_buying(families: &[&str], capacity_types: &[&str]) -> Value {
    let requirements = json!([
        label_in(CAPACITY_TYPE_LABEL, capacity_types),
        label_in(FAMILY_LABEL, families),
    ]);
    with(&starter("NodePool"), REQUIREMENTS, requirements)
}

fn labels(pairs: &[(&str, &str)]) -> Labels {
    let owned = pairs.iter().map(|&(key, value)| (key.into(), value.into()));
    owned.collect()
}

/// One pod in `shop`. `workload` is its kind and name, and `node` the number of its node.
pub fn pod(
    workload: &str,
    node: Option<usize>,
    millis: i64,
    selector: &[(&str, &str)],
) -> PodGroup {
    let mut requests = ResourceList::default();
    requests.set(CPU, millis);
    PodGroup {
        namespace: "shop".to_owned(),
        workload: format!("shop/{workload}"),
        constraints: Arc::new(Constraints {
            requests,
            node_selector: labels(selector),
            ..Constraints::default()
        }),
        node: node.map(|number| format!("n{number:03}")),
        count: 1,
        ..PodGroup::default()
    }
}

impl Cluster {
    /// Each node runs one pod of `shop/web` that requests so many millicores.
    pub fn running(nodes: usize, millis: i64) -> Self {
        let web = |node| pod("Deployment/web", Some(node), millis, &[]);
        Self {
            nodes,
            pods: (0..nodes).map(web).collect(),
            types: vec![
                large("m5", "amd64", 10),
                large("m6a", "amd64", 8),
                large("m7i", "amd64", 12),
                large("m7g", "arm64", 6),
            ],
            pods_are_unknown: false,
        }
    }

    pub fn change(&self, before: &Value, after: &Value) -> Impact {
        self.preview(step(before, after))
    }

    pub fn preview(&self, step: Step) -> Impact {
        let mut fleet = self.fleet();
        let scenario = Scenario {
            now: fleet.now,
            nodes: fleet.nodes.iter().map(|node| planned(&node.name)).collect(),
            pods: self.pods.clone(),
            ..Scenario::default()
        };
        count_pods(&mut fleet, &scenario);

        let mut catalog = MachineCatalog::default();
        if !self.types.is_empty() {
            catalog = MachineCatalog::from_json(&json!(self.types).to_string()).unwrap();
        }
        let steps = [step];
        let planning = Planning::new(scenario, &catalog, &[], &steps);
        assess(&steps, &fleet, Some(planning))
    }

    fn fleet(&self) -> Fleet {
        let mut fleet = fleet(self.nodes);
        fleet.guards = Some(Vec::new());
        fleet.pods_are_unknown = self.pods_are_unknown;
        for node in &mut fleet.nodes {
            node.labels = planned(&node.name).labels;
            node.price = Some(Amount {
                amount: Money::from(rust_decimal::dec!(0.1)),
                currency: "USD".to_owned(),
            });
        }
        fleet
    }
}

fn planned(name: &str) -> Node {
    let mut size = ResourceList::default();
    size.set(CPU, 2_000);
    size.set(MEMORY, 8 << 30);
    size.set(PODS, 29);
    Node {
        name: name.to_owned(),
        pool: Some("general".to_owned()),
        labels: labels(&[
            ("karpenter.sh/nodepool", "general"),
            ("kubernetes.io/hostname", name),
            (TYPE_LABEL, "m5.large"),
            (FAMILY_LABEL, "m5"),
            (ARCH_LABEL, "amd64"),
            (CAPACITY_TYPE_LABEL, "on-demand"),
            (ZONE_LABEL, "us-east-1a"),
        ]),
        capacity: size.clone(),
        allocatable: size,
        ..Node::default()
    }
}
