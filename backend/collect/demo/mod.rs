//! A simulated fleet. It is a function of its seed and the clock, so a restart goes on where it stopped.

mod catalog;
mod fleet;
mod life;
mod objects;
mod script;

use std::{collections::BTreeMap, time::Duration};

use chrono::TimeDelta;
use tokio::sync::mpsc::Sender;

pub use self::catalog::{instance_types, prices};
use self::{fleet::FLEET, life::Slot};
use crate::domain::{
    cluster::Resource,
    observation::{Observation, Sighting},
    time::{self, Time},
};

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub clusters: usize,
    /// About how many nodes are alive at a time, in all clusters together.
    pub nodes: usize,
    pub days: u16,
    pub seed: u64,
}

impl Plan {
    pub fn cluster_names(&self) -> Vec<String> {
        let name = |index: usize| match (FLEET[index % FLEET.len()].name, index / FLEET.len()) {
            (name, 0) => name.to_owned(),
            (name, round) => format!("{name}-{}", round + 1),
        };
        (0..self.clusters).map(name).collect()
    }
}

pub struct Simulation {
    cluster: &'static fleet::Cluster,
    slots: Vec<Slot>,
    /// What is scripted but yet to happen, by time and then in order of scripting.
    agenda: BTreeMap<(Time, u64), Sighting>,
    scripted: u64,
    /// The last sighting of each object that exists, by UID: what a list would return.
    present: BTreeMap<String, Sighting>,
    start: Time,
}

impl Simulation {
    /// The cluster at `index` of the plan, whose history is `plan.days` long at `made_at`.
    pub fn new(plan: &Plan, index: usize, made_at: Time) -> Self {
        let cluster = &FLEET[index % FLEET.len()];
        let start = time::start_of_day(made_at) - TimeDelta::days(plan.days.into());
        let shares: usize =
            FLEET.iter().cycle().take(plan.clusters).flat_map(|cluster| cluster.pools).map(|pool| pool.share).sum();
        let slots = cluster.pools.iter().enumerate().flat_map(|(number, pool)| {
            let count = (plan.nodes * pool.share).div_ceil(shares) * pool.rhythm.slots_per_node();
            (0..count)
                .map(move |slot| Slot::new(cluster, pool, [plan.seed, index as u64, number as u64, slot as u64], start))
        });
        Self { cluster, slots: slots.collect(), agenda: BTreeMap::new(), scripted: 0, present: BTreeMap::new(), start }
    }

    /// Plays all that has happened since `resume_at`, then keeps up with the clock until nobody listens.
    pub async fn run(mut self, resume_at: Option<Time>, sink: &Sender<Observation>) -> Option<()> {
        let mut clock = resume_at.unwrap_or(self.start);
        self.advance(clock);
        let mut due = self.connect(clock);
        loop {
            for observation in due {
                sink.send(observation).await.ok()?;
            }
            if clock >= time::now() {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
            clock = time::now().min(clock + TimeDelta::hours(12));
            due = self.advance(clock).into_iter().map(|sighting| Observation::Object(Box::new(sighting))).collect();
            due.push(Observation::Alive { at: clock });
        }
    }

    /// What a collector reports on making contact.
    fn connect(&self, at: Time) -> Vec<Observation> {
        let resources = vec![Resource::Nodes];
        let mut observations = vec![Observation::Connected {
            version: Some(self.cluster.version.to_owned()),
            resources: resources.clone(),
        }];
        for resource in resources {
            let listed = self.present.values().filter(|sighting| sighting.resource == resource);
            observations.extend(
                listed.clone().map(|sighting| Observation::Object(Box::new(Sighting { at, ..sighting.clone() }))),
            );
            observations.push(Observation::Listed {
                resource,
                present: listed.map(|sighting| sighting.uid.clone()).collect(),
                at,
            });
        }
        observations
    }

    /// What happens up to `until`, in order.
    fn advance(&mut self, until: Time) -> Vec<Sighting> {
        for slot in &mut self.slots {
            while let Some(life) = slot.next_life(until) {
                for sighting in script::of(&life) {
                    self.scripted += 1;
                    self.agenda.insert((sighting.at, self.scripted), sighting);
                }
            }
        }
        let later = self.agenda.split_off(&(until, u64::MAX));
        let due: Vec<_> = std::mem::replace(&mut self.agenda, later).into_values().collect();
        for sighting in &due {
            if sighting.deleted {
                self.present.remove(&sighting.uid);
            } else {
                self.present.insert(sighting.uid.clone(), sighting.clone());
            }
        }
        due
    }
}
