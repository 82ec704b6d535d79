//! Stands in for the session of a cluster. It reports a simulated cluster's history as fast as the
//! writer can store it, and then goes on in real time.

use std::time::Duration;

use chrono::TimeDelta;
use tokio::sync::mpsc::Sender;

use crate::collect::demo::plan::Plan;
use crate::collect::demo::world::World;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::{Observation, Sighting};

/// How much of the history is played at a time.
const MAX_STEP: TimeDelta = TimeDelta::hours(12);
/// How often a simulation that has caught up with the clock reports.
const REAL_TIME_PAUSE: Duration = Duration::from_secs(2);
/// The index of the cluster that shows what lost contact looks like.
const CLUSTER_WITH_OUTAGE: usize = 1;

/// The resources that are simulated, besides the optional ones.
const RESOURCES: [Resource; 8] = [
    Resource::Deployments,
    Resource::Ec2NodeClasses,
    Resource::AwsNodeTemplates,
    Resource::NodePools,
    Resource::Nodes,
    Resource::NodeClaims,
    Resource::Pods,
    Resource::Events,
];

pub struct Simulation {
    world: World,
    /// The time in which there is no contact with the cluster.
    outage: Option<Range>,
}

impl Simulation {
    /// Makes the cluster at `index` of the plan. Its history ends at `made_at`.
    pub fn new(plan: &Plan, index: usize, made_at: Time) -> Self {
        let world = World::new(plan, index, made_at);
        let outage = Range {
            from: made_at - TimeDelta::hours(9),
            to: made_at - TimeDelta::hours(7),
        };
        let has_outage = index == CLUSTER_WITH_OUTAGE && outage.from > world.history.from;
        Self {
            world,
            outage: has_outage.then_some(outage),
        }
    }

    /// Plays all that has happened since `resume_at`, and then keeps up with the clock. It ends
    /// only when nobody listens any more, and then returns `None`.
    pub async fn run(mut self, resume_at: Option<Time>, sink: &Sender<Observation>) -> Option<()> {
        let mut clock = resume_at.unwrap_or(self.world.history.from);
        let mut observations = self.connect(clock);
        loop {
            for observation in observations {
                sink.send(observation).await.ok()?;
            }
            if clock >= time::now() {
                tokio::time::sleep(REAL_TIME_PAUSE).await;
            }

            match self.outage {
                Some(outage) if clock == outage.from => {
                    clock = outage.to;
                    observations = self.connect(clock);
                }
                _ => {
                    clock = self.end_of_step(clock);
                    observations = self.watch_until(clock);
                }
            }
        }
    }

    /// A step goes past neither the real time nor the start of the outage.
    fn end_of_step(&self, clock: Time) -> Time {
        let end = time::now().min(clock + MAX_STEP);
        match self.outage {
            Some(outage) if clock < outage.from => end.min(outage.from),
            _ => end,
        }
    }

    /// Reports what a session would on making contact: the objects that exist `at` that time, but
    /// nothing of what happened before.
    fn connect(&mut self, at: Time) -> Vec<Observation> {
        self.world.advance(at);

        let resources = [RESOURCES.as_slice(), &Resource::OPTIONAL].concat();
        let mut observations = vec![Observation::Connected {
            version: Some(self.world.cluster.version.to_owned()),
            resources: resources.clone(),
            at,
        }];
        for resource in resources {
            if !self.world.serves(resource) {
                observations.push(Observation::Interrupted {
                    resource,
                    state: WatchState::Absent,
                    detail: None,
                });
                continue;
            }

            let mut present = Vec::new();
            for last_seen in self.world.list(resource) {
                present.push(last_seen.uid.clone());
                let sighting = Sighting {
                    at,
                    listed: true,
                    ..last_seen.clone()
                };
                observations.push(Observation::Object(Box::new(sighting)));
            }
            observations.push(Observation::Listed {
                resource,
                present,
                at,
            });
        }
        observations
    }

    /// Reports what a session's watches and its probe would, up to a time.
    fn watch_until(&mut self, until: Time) -> Vec<Observation> {
        let mut observations = Vec::new();
        for sighting in self.world.advance(until) {
            observations.push(Observation::Object(Box::new(sighting)));
        }
        observations.push(Observation::Alive { at: until });
        observations
    }
}
