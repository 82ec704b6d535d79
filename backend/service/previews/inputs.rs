//! Loads all that the impact of a change is worked out from.

use tokio::task::spawn_blocking;

use crate::domain::base::ids::ClusterId;
use crate::domain::previews::assess::assess;
use crate::domain::previews::planning::{Planning, count_pods};
use crate::domain::previews::step::Step;
use crate::domain::previews::stored_guards::stored_guards;
use crate::domain::previews::view::Impact;
use crate::domain::templates::fleet::Fleet;
use crate::service::plans::scenario::LiveCluster;
use crate::service::previews::fleet::load_fleet;
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store::Db;

/// A cluster as a preview needs it.
pub struct Inputs {
    pub fleet: Fleet,
    /// A change to a file needs no planner.
    for_planner: Option<LiveCluster>,
}

impl Inputs {
    pub async fn load(
        db: &Db,
        sealer: &Sealer,
        cluster: ClusterId,
        steps: &[Step],
    ) -> Result<Self> {
        let (fleet, for_planner) = tokio::try_join!(
            load_fleet(db, sealer, cluster, steps),
            load_for_planner(db, cluster, steps),
        )?;
        Ok(Self { fleet, for_planner })
    }

    /// Whether the PodDisruptionBudgets can be held against the pods without asking the cluster.
    pub fn has_stored_guards(&self) -> bool {
        self.for_planner.is_some() && self.fleet.has_pod_budgets && !self.fleet.pods_are_unknown
    }

    pub async fn assess(self, steps: &[Step]) -> Result<Impact> {
        let steps = steps.to_vec();
        Ok(spawn_blocking(move || self.assess_now(&steps)).await?)
    }

    fn assess_now(self, steps: &[Step]) -> Impact {
        let has_stored_guards = self.has_stored_guards();
        let mut fleet = self.fleet;
        let Some(cluster) = self.for_planner else {
            return assess(steps, &fleet, None);
        };

        count_pods(&mut fleet, &cluster.scenario);
        if has_stored_guards {
            fleet.guards = Some(stored_guards(&cluster.scenario));
        }
        let planning = Planning::new(
            cluster.scenario,
            &cluster.catalog,
            &cluster.templates,
            steps,
        );
        assess(steps, &fleet, Some(planning))
    }
}

async fn load_for_planner(
    db: &Db,
    cluster: ClusterId,
    steps: &[Step],
) -> Result<Option<LiveCluster>> {
    if steps.iter().any(Step::is_file) {
        return Ok(None);
    }
    let changed: Vec<_> = steps.iter().filter_map(|step| step.after.clone()).collect();
    Ok(Some(LiveCluster::load(db, cluster, &changed).await?))
}
