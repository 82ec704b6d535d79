//! Plays a simulated cluster to the collector.

use std::time::Duration;

use chrono::TimeDelta;
use tokio::sync::mpsc::Sender;

use crate::collect::demo::plan::Plan;
use crate::collect::demo::world::World;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Observation, Sighting};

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

/// A collector of one simulated cluster.
pub struct Simulation {
    world: World,
    /// When it loses contact.
    outage: Option<Range>,
}

impl Simulation {
    /// The cluster at `index` of the plan, whose history is `plan.days` long at `made_at`.
    pub fn new(plan: &Plan, index: usize, made_at: Time) -> Self {
        let world = World::new(plan, index, made_at);
        let outage = Range {
            from: made_at - TimeDelta::hours(9),
            to: made_at - TimeDelta::hours(7),
        };
        Self {
            outage: Some(outage).filter(|outage| index == 1 && outage.from > world.start),
            world,
        }
    }

    /// Plays all that has happened since `resume_at`, then keeps up with the clock until nobody listens.
    pub async fn run(mut self, resume_at: Option<Time>, sink: &Sender<Observation>) -> Option<()> {
        let mut clock = resume_at.unwrap_or(self.world.start);
        self.world.advance(clock);
        let mut due = self.connect(clock);
        loop {
            for observation in due {
                sink.send(observation).await.ok()?;
            }
            if clock >= time::now() {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
            let outage = self.outage.filter(|outage| clock <= outage.from);
            if let Some(outage) = outage.filter(|outage| clock == outage.from) {
                clock = outage.to;
                self.world.advance(clock);
                due = self.connect(clock);
                continue;
            }
            clock = time::now().min(clock + TimeDelta::hours(12));
            clock = outage.map_or(clock, |outage| clock.min(outage.from));
            due = self
                .world
                .advance(clock)
                .into_iter()
                .map(|sighting| Observation::Object(Box::new(sighting)))
                .collect();
            due.push(Observation::Alive { at: clock });
        }
    }

    /// What a collector reports on making contact.
    fn connect(&self, at: Time) -> Vec<Observation> {
        let version = Some(self.world.cluster.version.to_owned());
        let mut observations = vec![Observation::Connected {
            version,
            resources: RESOURCES.to_vec(),
            at,
        }];
        for resource in RESOURCES {
            let listed = self.world.list(resource);
            observations.extend(listed.iter().map(|sighting| {
                Observation::Object(Box::new(Sighting {
                    at,
                    listed: true,
                    ..(*sighting).clone()
                }))
            }));
            observations.push(Observation::Listed {
                resource,
                present: listed.iter().map(|sighting| sighting.uid.clone()).collect(),
                at,
            });
        }
        observations
    }
}
