//! A cluster in which random things happen over some weeks.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};

use crate::domain::base::time::{self, Range, Time};
use crate::domain::costs::plan::HOURLY_DAYS;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Condition, Resources, Snapshot};
use crate::domain::observations::observation::{Content, Observation, Sighting};
use crate::store::costs::tests::support::{GIB, any_time, node, pod, size};
use crate::store::example::Ledger;

pub const INSTANCE_TYPES: [&str; 3] = ["m5.large", "m5.2xlarge", "x9.new"];
/// The first days of a story are too long ago to have hourly rollups.
pub const DAYS_WITHOUT_HOURS: TimeDelta = TimeDelta::days(4);
const POOL_LABEL: &str = "karpenter.sh/nodepool";
const WATCHED: [Resource; 3] = [Resource::Nodes, Resource::NodeClaims, Resource::Pods];

pub struct Story {
    pub rng: StdRng,
    pub began_at: Time,
    pub now: Time,
    /// The objects that exist, by their UIDs.
    nodes: BTreeMap<String, Snapshot>,
    pods: BTreeMap<String, Pod>,
    /// Counts up, for UIDs and resource versions.
    serial: u64,
    /// What a watch would report of the changes since the last write.
    unreported: Vec<Sighting>,
}

impl Story {
    pub async fn begin(ledger: &Ledger, seed: u64) -> Self {
        let first_with_hours = time::start_of_day(time::now()) - TimeDelta::days(HOURLY_DAYS - 2);
        let began_at = first_with_hours - DAYS_WITHOUT_HOURS;
        ledger.watch_until(began_at).await;
        Self {
            rng: StdRng::seed_from_u64(seed),
            began_at,
            now: began_at,
            nodes: BTreeMap::new(),
            pods: BTreeMap::new(),
            serial: 0,
            unreported: Vec::new(),
        }
    }

    /// Lets some things happen, and has them stored. Now and then they happen during a restart.
    pub async fn go_on(&mut self, ledger: &Ledger) {
        for _ in 0..self.rng.random_range(1..6) {
            let longest_pause = self.pick(&[2, 600, 5_400]);
            self.now += TimeDelta::seconds(self.rng.random_range(0..longest_pause));
            self.change_something();
        }
        let longest_lull = self.pick(&[900, 900, 900, 900, 2 * 86_400]);
        self.now += TimeDelta::seconds(self.rng.random_range(1..longest_lull));

        let changes = std::mem::take(&mut self.unreported);
        if self.rng.random_ratio(1, 8) {
            ledger.write(&self.restart()).await;
        } else {
            ledger.see(changes).await;
            ledger.watch_until(self.now).await;
        }
    }

    /// Any range that has begun, with any second at each end.
    pub fn any_past_range(&mut self) -> Range {
        let from = any_time(
            &mut self.rng,
            self.began_at,
            self.now - TimeDelta::seconds(1),
        );
        let earlier_end = any_time(&mut self.rng, from + TimeDelta::seconds(1), self.now);
        Range {
            from: self.pick(&[from, self.began_at]),
            to: self.pick(&[earlier_end, self.now]),
        }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len())]
    }

    /// What a new session reports: the objects as they are, and nothing of how they got there.
    fn restart(&mut self) -> Vec<Observation> {
        for (uid, node) in self.nodes.clone() {
            self.report(&uid, Content::Node(Box::new(node)), false);
        }
        for (uid, pod) in self.pods.clone() {
            self.report(&uid, Content::Pod(Box::new(pod)), false);
        }

        let mut observations = vec![Observation::Connected {
            version: None,
            resources: WATCHED.to_vec(),
            at: self.now,
        }];
        let sightings = std::mem::take(&mut self.unreported);
        for resource in WATCHED {
            let mut present = Vec::new();
            for sighting in sightings.iter().filter(|it| it.resource == resource) {
                present.push(sighting.uid.clone());
                observations.push(Observation::Object(Box::new(Sighting {
                    listed: true,
                    ..sighting.clone()
                })));
            }
            observations.push(Observation::Listed {
                resource,
                present,
                at: self.now,
            });
        }
        observations
    }

    fn report(&mut self, uid: &str, content: Content, deleted: bool) {
        let resource = match content {
            Content::Pod(_) => Resource::Pods,
            _ => Resource::Nodes,
        };
        self.serial += 1;
        self.unreported.push(Sighting {
            at: self.now,
            version: self.serial,
            deleted,
            ..Sighting::example(resource, uid, "10:00", content)
        });
    }

    fn change_something(&mut self) {
        match self.rng.random_range(0..20) {
            _ if self.nodes.len() < 2 => self.add_node(),
            0 => self.add_node(),
            1..=5 => self.change_node(),
            6..=12 => self.add_pod(),
            _ => self.change_pod(),
        }
    }

    fn any_size(&mut self, most_cores: i64, most_gpus: i32) -> Resources {
        size(
            self.rng.random_range(1..=most_cores * 1_000),
            self.rng.random_range(1..=most_cores * 4 * GIB),
            self.rng.random_range(0..=most_gpus),
        )
    }

    fn add_node(&mut self) {
        let name = format!("n{}", self.serial);
        let capacity = self.any_size(16, 4);
        let new = node(&name, self.pick(&INSTANCE_TYPES), capacity)
            .labelled(POOL_LABEL, self.pick(&["web", "batch"]))
            .labelled("team", "red");
        self.register(new);
    }

    /// Makes a new Node object, which becomes ready some seconds later.
    fn register(&mut self, mut node: Snapshot) {
        let uid = format!("node-{}", self.serial);
        node.created_at = self.now;
        node.conditions.clear();
        self.report(&uid, Content::Node(Box::new(node.clone())), false);

        self.now += TimeDelta::seconds(self.rng.random_range(1..90));
        let ready = Condition {
            holds: Some(true),
            since: Some(self.now),
            ..Condition::default()
        };
        node.conditions.insert("Ready".to_owned(), ready);
        self.report(&uid, Content::Node(Box::new(node.clone())), false);
        self.nodes.insert(uid, node);
    }

    fn change_node(&mut self) {
        let uid = self.nodes.keys().choose(&mut self.rng).unwrap().clone();
        let mut node = self.nodes.remove(&uid).unwrap();
        let capacity = node.capacity.unwrap();
        match self.rng.random_range(0..8) {
            0 => {
                let resized = self.any_size(16, 0);
                node.capacity = Some(Resources {
                    gpus: capacity.gpus,
                    ..resized
                });
            }
            1 => {
                node.capacity = Some(Resources {
                    gpus: Some(0),
                    ..capacity
                });
            }
            2 => node = node.labelled("team", self.pick(&["red", "blue", ""])),
            3 => drop(node.labels.remove("team")),
            4 => node = node.labelled(POOL_LABEL, self.pick(&["web", "batch", "spare"])),
            5 => node = node.labelled("kubernetes.io/os", self.pick(&["linux", "windows"])),
            ending => {
                // Its pods stay behind, and run on if its kubelet registers it again.
                self.report(&uid, Content::Node(Box::new(node.clone())), true);
                if ending == 6 {
                    self.now += TimeDelta::seconds(1);
                    self.register(node);
                }
                return;
            }
        }
        self.report(&uid, Content::Node(Box::new(node.clone())), false);
        self.nodes.insert(uid, node);
    }

    fn add_pod(&mut self) {
        let uid = format!("pod-{}", self.serial);
        let node = self.nodes.values().choose(&mut self.rng).unwrap();
        let node_name = node.name.clone();
        let requests = self.any_size(4, 1);
        let namespace = self.pick(&["shop", "data", "ml"]);

        let mut new = pod(namespace, &uid, &node_name, requests, self.now);
        new.owner_kind = Some("Deployment".to_owned());
        new.owner_name = Some(self.pick(&["api", "worker"]).to_owned());
        new.claims_devices = self.rng.random_ratio(1, 8);
        self.report(&uid, Content::Pod(Box::new(new.clone())), false);
        self.pods.insert(uid, new);
    }

    fn change_pod(&mut self) {
        let Some(uid) = self.pods.keys().choose(&mut self.rng).cloned() else {
            return;
        };
        let mut pod = self.pods.remove(&uid).unwrap();
        match self.rng.random_range(0..5) {
            0 => pod.requests = self.any_size(4, 1),
            1 => {
                let tier = self.pick(&["gold", "tin"]);
                pod.labels.insert("tier".to_owned(), tier.to_owned());
            }
            // A status without times reads as an end at the pod's creation.
            2 => pod.finished_at = pod.finished_at.or(Some(pod.created_at)),
            _ => return self.report(&uid, Content::Pod(Box::new(pod)), true),
        }
        self.report(&uid, Content::Pod(Box::new(pod.clone())), false);
        self.pods.insert(uid, pod);
    }
}
