//! One simulated cluster, moved forward in time.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::collect::demo::fleet::{Cluster, FLEET, Rhythm};
use crate::collect::demo::life::Slot;
use crate::collect::demo::plan::Plan;
use crate::collect::demo::{files, script, templates};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;

/// How long an API server keeps events.
const EVENT_LIFE: TimeDelta = TimeDelta::hours(1);

const BURST_AGE: TimeDelta = TimeDelta::days(3);

pub struct World {
    pub cluster: &'static Cluster,
    pub start: Time,
    slots: Vec<Slot>,
    /// What is scripted but yet to happen, by time and then in order of scripting.
    agenda: BTreeMap<(Time, u64), Sighting>,
    scripted: u64,
    /// The last sighting of each object that exists, by UID.
    present: BTreeMap<String, Sighting>,
}

impl World {
    pub fn new(plan: &Plan, index: usize, made_at: Time) -> Self {
        let cluster = &FLEET[index % FLEET.len()];
        let start = time::start_of_day(made_at) - TimeDelta::days(plan.days.into());
        let mut world = Self {
            cluster,
            start,
            slots: Vec::new(),
            agenda: BTreeMap::new(),
            scripted: 0,
            present: BTreeMap::new(),
        };
        let shares: usize = FLEET
            .iter()
            .cycle()
            .take(plan.clusters)
            .flat_map(|cluster| cluster.pools)
            .filter(|pool| pool.rhythm != Rhythm::Burst)
            .map(|pool| pool.share)
            .sum();
        let history = Range {
            from: start,
            to: made_at,
        };
        if cluster
            .pools
            .iter()
            .any(|pool| pool.provisioner == Provisioner::Karpenter)
        {
            world.schedule(templates::class(cluster, history));
            world.schedule(Vec::from_iter(
                templates::leftover(cluster, history).filter(|_| index == 1),
            ));
        }
        world.schedule(files::installs(cluster, start));
        for (number, pool) in cluster.pools.iter().enumerate() {
            let closes_at = pool
                .is_retired
                .then(|| start + (made_at - start) * 3 / 4)
                .and_then(time::plausible);
            let start = if pool.rhythm == Rhythm::Burst {
                start.max(time::start_of_day(made_at) - BURST_AGE)
            } else {
                start
            };
            let slot = |slot: usize| {
                Slot::new(
                    cluster,
                    pool,
                    [plan.seed, index as u64, number as u64, slot as u64],
                    start,
                    closes_at,
                )
            };
            let count = (plan.nodes * pool.share).div_ceil(shares) * pool.rhythm.slots_per_node();
            world.slots.extend((0..count).map(slot));
            if pool.provisioner == Provisioner::Karpenter {
                world.schedule(templates::pool(cluster, pool, count, history, closes_at));
            }
            if index == 0 && pool.name == "general" {
                world.schedule(
                    slot(count)
                        .stuck_launch(made_at - TimeDelta::minutes(40))
                        .iter()
                        .flat_map(script::of)
                        .collect(),
                );
            }
        }
        world
    }

    fn schedule(&mut self, sightings: Vec<Sighting>) {
        for sighting in sightings {
            self.scripted += 1;
            self.agenda.insert((sighting.at, self.scripted), sighting);
        }
    }

    /// What happens up to `until`, in order.
    pub fn advance(&mut self, until: Time) -> Vec<Sighting> {
        let lives = self
            .slots
            .iter_mut()
            .flat_map(|slot| std::iter::from_fn(move || slot.next_life(until)));
        let sightings = lives.flat_map(|life| script::of(&life)).collect();
        self.schedule(sightings);
        let later = self.agenda.split_off(&(until, u64::MAX));
        let due: Vec<_> = std::mem::replace(&mut self.agenda, later)
            .into_values()
            .collect();
        for sighting in &due {
            if sighting.deleted {
                self.present.remove(&sighting.uid);
            } else {
                self.present.insert(sighting.uid.clone(), sighting.clone());
            }
        }
        self.present.retain(|_, sighting| {
            sighting.resource != Resource::Events || sighting.at > until - EVENT_LIFE
        });
        due
    }

    pub fn list(&self, resource: Resource) -> Vec<&Sighting> {
        self.present
            .values()
            .filter(|sighting| sighting.resource == resource)
            .collect()
    }
}
