//! The pods that share a simulated machine with those that it was launched for: its daemons, the
//! replicas of small services, short tasks of data pipelines, and pods that must not be disrupted.

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::collect::demo::fleet::Neighbors;
use crate::collect::demo::life::Life;
use crate::collect::demo::pod_specs::{self, DAEMON_REQUESTS};
use crate::collect::demo::workloads::team_labels;
use crate::domain::base::time::{Range, Time};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::snapshot::Resources;

pub const DAEMON_NAMESPACE: &str = "kube-system";
pub const DAEMONS: [&str; 3] = ["kube-proxy", "node-exporter", "log-shipper"];

/// Each namespace has a service for each of the [`COMPONENTS`].
const NAMESPACES: [&str; 10] = [
    "shop",
    "search",
    "payments",
    "inventory",
    "shipping",
    "identity",
    "reviews",
    "media",
    "fraud",
    "experiments",
];
const COMPONENTS: [&str; 8] = [
    "api", "web", "worker", "gateway", "cache", "indexer", "consumer", "webhooks",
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

/// The replicas on a machine divide its room for services in these percentages. They are few and
/// large, since the time that the demo takes to start grows with its pods.
const REPLICA_PERCENTS: [i64; 4] = [10, 20, 30, 40];
/// How long after a machine is ready its tenants begin to come.
const SETTLING: TimeDelta = TimeDelta::minutes(3);
/// A machine that runs tasks starts one this often.
const BETWEEN_TASKS: TimeDelta = TimeDelta::hours(1);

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
        let room = life.requested_permille() - life.launch_permille();
        match life.pool.neighbors {
            Neighbors::Services => {
                for percent in REPLICA_PERCENTS {
                    maker.add_replica(room * percent / 100, settled);
                }
            }
            Neighbors::Tasks => maker.add_tasks(room, settled),
            Neighbors::Pinned => maker.add_pinned(settled),
            Neighbors::Nobody => {}
        }
    }
    for tenant in &mut maker.tenants {
        pod_specs::give_spec(&mut tenant.pod, life.pool);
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
        let pod = self.add(DAEMON_NAMESPACE, name, 0, during);
        pod.requests = DAEMON_REQUESTS;
        pod.owner_kind = Some("DaemonSet".to_owned());
        pod.owner_name = Some(name.to_owned());
    }

    fn add_replica(&mut self, permille: i64, during: Range) {
        // The smaller of two picks makes the first namespaces the largest.
        let namespace = self.pick(NAMESPACES.len()).min(self.pick(NAMESPACES.len()));
        let namespace = NAMESPACES[namespace];
        let component = COMPONENTS[self.pick(COMPONENTS.len())];

        let pod = self.add(namespace, component, permille, during);
        pod.labels.insert("app".to_owned(), component.to_owned());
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

    /// The pod needs a volume that is in the first zone, so only that zone's machines get one.
    fn add_pinned(&mut self, during: Range) {
        if self.life.zone != 0 {
            return;
        }
        let pod = self.add("payments", "settlement", 20, during);
        pod.owner_kind = Some("Deployment".to_owned());
        pod.owner_name = Some("settlement".to_owned());
        pod.do_not_disrupt = Some("karpenter.sh/do-not-disrupt=true".to_owned());
    }

    /// Airflow runs each task in a pod without an owner.
    fn add_tasks(&mut self, permille: i64, open: Range) {
        let mut from = open.from;
        while from < open.to {
            let dag = DAGS[self.pick(DAGS.len())];
            let task = TASKS[self.pick(TASKS.len())];
            let length = TimeDelta::seconds(self.rng.random_range(60..BETWEEN_TASKS.num_seconds()));
            let during = Range {
                from,
                to: open.to.min(from + length),
            };

            let pod = self.add("airflow", &format!("{dag}-{task}"), permille, during);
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
            labels: team_labels(namespace),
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
