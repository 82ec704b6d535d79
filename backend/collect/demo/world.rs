//! The state of one simulated cluster, which is moved forward in time.

use std::collections::BTreeMap;
use std::mem;

use chrono::TimeDelta;

use crate::collect::demo::fleet::{Cluster, Rhythm, cluster_at};
use crate::collect::demo::plan::Plan;
use crate::collect::demo::slot::{Slot, SlotSeed};
use crate::collect::demo::{cluster_objects, files, script, templates, waiting};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;

/// How long an API server keeps events.
const EVENT_LIFETIME: TimeDelta = TimeDelta::hours(1);
/// How long before the demo was made the burst of nodes came.
const BURST_AGE: TimeDelta = TimeDelta::days(3);
/// How long the stuck launch has been waiting when the demo is made.
const STUCK_LAUNCH_AGE: TimeDelta = TimeDelta::minutes(40);
/// How long pods have been waiting for the pool at its limit when the demo is made.
const WAITING_PODS_AGE: TimeDelta = TimeDelta::hours(3);

// The indexes of the clusters that each show one special case.
const CLUSTER_WITH_STUCK_LAUNCH: usize = 0;
const CLUSTER_WITH_LEFTOVER_TEMPLATE: usize = 1;

pub struct World {
    pub cluster: &'static Cluster,
    /// From the first simulated moment to the one at which the demo was made.
    pub history: Range,
    has_leftover_template: bool,
    slots: Vec<Slot>,
    /// The sightings that have been scripted, but have yet to happen.
    agenda: BTreeMap<AgendaKey, Sighting>,
    /// How many sightings have ever been put on the agenda.
    scheduled_count: u64,
    /// The last sighting of each object that exists, by UID.
    present: BTreeMap<String, Sighting>,
}

/// Orders sightings by time, and those of the same time in the order in which they were scripted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct AgendaKey {
    at: Time,
    sequence: u64,
}

impl World {
    /// Makes the cluster at `index` of the plan. Its history ends at `made_at`.
    pub fn new(plan: &Plan, index: usize, made_at: Time) -> Self {
        let cluster = cluster_at(index);
        let history = plan.history(made_at);
        let mut world = Self {
            cluster,
            history,
            has_leftover_template: index == CLUSTER_WITH_LEFTOVER_TEMPLATE,
            slots: Vec::new(),
            agenda: BTreeMap::new(),
            scheduled_count: 0,
            present: BTreeMap::new(),
        };

        if cluster.uses(Provisioner::Karpenter) {
            world.schedule(templates::node_class(cluster, history));
            if world.has_leftover_template {
                world.schedule(templates::leftover_template(cluster, history));
            }
        }
        world.schedule(files::installs(cluster, history.from));
        world.schedule(cluster_objects::lasting(cluster, history.from));
        for pool_index in 0..cluster.pools.len() {
            world.add_pool(plan, index, pool_index);
        }
        world
    }

    fn add_pool(&mut self, plan: &Plan, cluster_index: usize, pool_index: usize) {
        let cluster = self.cluster;
        let history = self.history;
        let pool = &cluster.pools[pool_index];

        let mut start = history.from;
        if pool.rhythm == Rhythm::Burst {
            start = start.max(time::start_of_day(history.to) - BURST_AGE);
        }
        let deleted_at = if pool.is_retired {
            time::plausible(history.from + (history.to - history.from) * 3 / 4)
        } else {
            None
        };
        let new_slot = |slot_index| {
            let seed = SlotSeed {
                plan_seed: plan.seed,
                cluster_index,
                pool_index,
                slot_index,
            };
            Slot::new(cluster, pool, seed, start, deleted_at)
        };

        let slot_count = plan.slot_count(pool);
        self.slots.extend((0..slot_count).map(new_slot));
        if pool.provisioner == Provisioner::Karpenter {
            self.schedule(templates::node_pool(
                cluster, pool, slot_count, history, deleted_at,
            ));
        }

        if pool.is_at_limit {
            self.schedule(waiting::pods(pool, history.to - WAITING_PODS_AGE));
        }
        if cluster_index == CLUSTER_WITH_STUCK_LAUNCH && pool.name == "general" {
            let mut extra_slot = new_slot(slot_count);
            if let Some(life) = extra_slot.stuck_launch(history.to - STUCK_LAUNCH_AGE) {
                self.schedule(script::sightings(&life));
            }
        }
    }

    fn schedule(&mut self, sightings: impl IntoIterator<Item = Sighting>) {
        for sighting in sightings {
            self.scheduled_count += 1;
            let key = AgendaKey {
                at: sighting.at,
                sequence: self.scheduled_count,
            };
            self.agenda.insert(key, sighting);
        }
    }

    /// Moves the cluster forward, and returns what has happened up to `until`, in order.
    pub fn advance(&mut self, until: Time) -> Vec<Sighting> {
        self.script_new_machines(until);
        let due = self.take_due(until);

        for sighting in &due {
            if sighting.deleted {
                self.present.remove(&sighting.uid);
            } else {
                self.present.insert(sighting.uid.clone(), sighting.clone());
            }
        }
        self.drop_old_events(until);
        due
    }

    /// Schedules the whole life of each machine that is asked for by `until`.
    fn script_new_machines(&mut self, until: Time) {
        let mut sightings = Vec::new();
        for slot in &mut self.slots {
            while let Some(life) = slot.next_life(until) {
                sightings.extend(script::sightings(&life));
            }
        }
        self.schedule(sightings);
    }

    fn take_due(&mut self, until: Time) -> Vec<Sighting> {
        let later = self.agenda.split_off(&AgendaKey {
            at: until,
            sequence: u64::MAX,
        });
        let due = mem::replace(&mut self.agenda, later);
        due.into_values().collect()
    }

    fn drop_old_events(&mut self, now: Time) {
        self.present.retain(|_, sighting| {
            sighting.resource != Resource::Events || sighting.at > now - EVENT_LIFETIME
        });
    }

    /// Whether the cluster has a resource. Karpenter's exist only where it is installed.
    pub fn serves(&self, resource: Resource) -> bool {
        match resource {
            Resource::NodePools | Resource::NodeClaims | Resource::Ec2NodeClasses => {
                self.cluster.uses(Provisioner::Karpenter)
            }
            Resource::AwsNodeTemplates => self.has_leftover_template,
            _ => true,
        }
    }

    /// The objects of a resource that exist now.
    pub fn list(&self, resource: Resource) -> Vec<&Sighting> {
        self.present
            .values()
            .filter(|sighting| sighting.resource == resource)
            .collect()
    }
}
