//! The pods that share a simulated machine with those that it was launched for: its daemons, the
//! replicas of 500 small services, and short tasks of data pipelines.

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::collect::demo::fleet::Rhythm;
use crate::collect::demo::life::Life;
use crate::domain::base::time::{Range, Time};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::snapshot::Resources;

pub const DAEMONS: [&str; 3] = ["kube-proxy", "node-exporter", "log-shipper"];

/// Each namespace has a service for each of the [`COMPONENTS`].
const NAMESPACES: [&str; 25] = [
    "shop",
    "search",
    "payments",
    "accounts",
    "inventory",
    "shipping",
    "pricing",
    "reviews",
    "media",
    "messaging",
    "identity",
    "fraud",
    "support",
    "loyalty",
    "returns",
    "tax",
    "maps",
    "ads",
    "partners",
    "content",
    "analytics",
    "experiments",
    "translation",
    "warehouse",
    "portal",
];
const COMPONENTS: [&str; 20] = [
    "api",
    "web",
    "worker",
    "gateway",
    "cache",
    "indexer",
    "scheduler",
    "consumer",
    "publisher",
    "admin",
    "exporter",
    "importer",
    "notifier",
    "renderer",
    "resolver",
    "router",
    "sync",
    "validator",
    "webhooks",
    "reports",
];
const DAGS: [&str; 6] = [
    "invoices",
    "clickstream",
    "recommendations",
    "stock-forecast",
    "fraud-scores",
    "search-synonyms",
];
const TASKS: [&str; 3] = ["extract", "transform", "load"];

const SERVICES_ON_A_NODE: u32 = 16;
/// How long after a machine is ready its tenants begin to come.
const SETTLING: TimeDelta = TimeDelta::minutes(3);
/// A machine that runs tasks starts one this often.
const BETWEEN_TASKS: TimeDelta = TimeDelta::minutes(15);

/// A pod that is bound to the machine as it is made.
pub struct Tenant {
    pub pod: Pod,
    pub deleted_at: Time,
}

/// The tenants of a machine that is ready in the time `open`.
pub fn of(life: &Life, open: Range) -> Vec<Tenant> {
    let mut maker = Maker {
        life,
        rng: StdRng::seed_from_u64(life.serial as u64),
        tenants: Vec::new(),
    };
    for name in DAEMONS {
        maker.add_daemon(name, open.to);
    }

    let mut settled = open;
    settled.from += SETTLING;
    if settled.seconds() > 0 {
        match life.pool.rhythm {
            Rhythm::Fixed | Rhythm::Steady => {
                for _ in 0..SERVICES_ON_A_NODE {
                    maker.add_replica(settled);
                }
            }
            Rhythm::Batch => maker.add_tasks(settled),
            Rhythm::Office | Rhythm::Burst => {}
        }
    }
    maker.tenants
}

struct Maker<'a> {
    life: &'a Life,
    rng: StdRng,
    tenants: Vec<Tenant>,
}

impl Maker<'_> {
    fn add_daemon(&mut self, name: &str, until: Time) {
        let during = Range {
            from: self.life.registered_at(),
            to: until,
        };
        let pod = self.add("kube-system", name, 5, during);
        pod.owner_kind = Some("DaemonSet".to_owned());
        pod.owner_name = Some(name.to_owned());
    }

    fn add_replica(&mut self, during: Range) {
        // The smaller of two picks makes the first namespaces the largest.
        let namespace = self.pick(NAMESPACES.len()).min(self.pick(NAMESPACES.len()));
        let namespace = NAMESPACES[namespace];
        let component = COMPONENTS[self.pick(COMPONENTS.len())];
        let permille = self.rng.random_range(5..30);

        let pod = self.add(namespace, component, permille, during);
        pod.labels.insert("app".to_owned(), component.to_owned());
        pod.labels.insert("team".to_owned(), namespace.to_owned());
        pod.owner_kind = Some("Deployment".to_owned());
        pod.owner_name = Some(component.to_owned());

        // Argo Rollouts releases the APIs once a day, each time under another ReplicaSet.
        if component == "api" {
            let hash = during.from.format("%y%m%dc7").to_string();
            pod.owner_kind = Some("ReplicaSet".to_owned());
            pod.owner_name = Some(format!("{component}-{hash}"));
            pod.labels
                .insert("rollouts-pod-template-hash".to_owned(), hash);
        }
    }

    /// Airflow runs each task in a pod without an owner.
    fn add_tasks(&mut self, open: Range) {
        let mut from = open.from;
        while from < open.to {
            let dag = DAGS[self.pick(DAGS.len())];
            let task = TASKS[self.pick(TASKS.len())];
            let length = TimeDelta::seconds(self.rng.random_range(60..BETWEEN_TASKS.num_seconds()));
            let during = Range {
                from,
                to: open.to.min(from + length),
            };

            let pod = self.add("airflow", &format!("{dag}-{task}"), 400, during);
            pod.labels.insert("dag_id".to_owned(), dag.to_owned());
            pod.labels.insert("task_id".to_owned(), task.to_owned());
            pod.labels
                .insert("run_id".to_owned(), from.timestamp().to_string());
            from += BETWEEN_TASKS;
        }
    }

    fn pick(&mut self, choices: usize) -> usize {
        self.rng.random_range(0..choices)
    }

    /// Adds a pod that requests so many thousandths of the machine.
    fn add(&mut self, namespace: &str, prefix: &str, permille: i64, during: Range) -> &mut Pod {
        let number = self.tenants.len();
        let machine = self.life.machine;
        let pod = Pod {
            namespace: namespace.to_owned(),
            name: format!("{prefix}-{}{number}", self.life.suffix(7, 5)),
            node_name: Some(self.life.node_name()),
            requests: Resources {
                cpu_millis: Some(machine.cpu_millis() * permille / 1_000),
                memory_bytes: Some(machine.memory_bytes() * permille / 1_000),
                gpus: Some(0),
                ..Resources::default()
            },
            created_at: during.from,
            scheduled_at: Some(during.from),
            ..Pod::default()
        };
        self.tenants.push(Tenant {
            pod,
            deleted_at: during.to,
        });
        &mut self.tenants[number].pod
    }
}
