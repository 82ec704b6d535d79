//! Works out what Karpenter would do after a change to a live cluster. Nothing is stored.

use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::spawn_blocking;

use crate::collect::plans::files::Files;
use crate::domain::access::scope::Scope;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::yaml::write;
use crate::domain::plans::change::Change;
use crate::domain::plans::live_templates::is_same_object;
use crate::domain::plans::request::{self, PlanRequest};
use crate::domain::plans::scenario::Task;
use crate::domain::plans::view::Plan;
use crate::domain::plans::{drift, planner};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::visibility::masking;
use crate::service::plans::scenario::LiveCluster;
use crate::service::previews::drifted::drifted_nodes;
use crate::service::shared::error::Result;
use crate::service::shared::heavy_reads::HeavyReads;
use crate::service::shared::places;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::postgres::database::Database;
use crate::store::prices::pool_regions;

const NO_KARPENTER: &str = "This cluster has no Karpenter pool. Other provisioners are not \
                            planned, so the plan only shows which pods fit today's nodes.";

/// Each class can need a list of instance types of its own, which takes some megabytes.
const MOST_TEMPLATES: usize = 100;

pub struct Plans {
    pub db: Database,
    pub sealer: Sealer,
    /// A queue of their own, so that plans and charts do not wait for each other.
    pub turns: HeavyReads,
}

/// One of a cluster's pools, as a text to start a plan from.
pub struct PoolText {
    pub name: String,
    /// Its manifest, as a viewer sees it.
    pub source: String,
}

impl Plans {
    pub async fn plan(&self, scope: &Scope, request: PlanRequest) -> Result<Plan> {
        request::check_scale(&request.scale)?;
        let mut conn = self.db.reads.acquire().await?;
        let cluster = places::named_cluster(&mut conn, scope, &request.cluster).await?;
        drop(conn);

        // The turn goes into each thread, since a thread works on when the client hangs up.
        let turn = self.turns.turn().await?;
        let source = request.source.clone();
        let reading = spawn_blocking(move || (read_source(&source), turn));
        let (change, turn) = reading.await?;
        let change = change?;

        let drifted = self.drifted_by(cluster.id, &change.templates).await?;
        let live = LiveCluster::load(&self.db.reads, cluster.id, &change.templates).await?;
        let planning = spawn_blocking(move || work_out(&request, change, live, drifted, turn));
        Ok(planning.await??)
    }

    /// The cluster's Karpenter pools, by name.
    pub async fn pools(&self, scope: &Scope, cluster: &str) -> Result<Vec<PoolText>> {
        let mut conn = self.db.reads.acquire().await?;
        let cluster = places::named_cluster(&mut conn, scope, cluster).await?;

        let mut pools = Vec::new();
        for object in store::templates::live(&mut conn, cluster.id, None).await? {
            if let Some(pool) = object.pool() {
                pools.push(PoolText {
                    name: pool.name,
                    source: write::emit(&masking::hide(&object.manifest)),
                });
            }
        }
        pools.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(pools)
    }

    /// The name of the first cluster in which Karpenter can launch, if there is one.
    pub async fn first_cluster(&self, scope: &Scope) -> Result<Option<String>> {
        let mut conn = self.db.reads.acquire().await?;
        let with_pools = pool_regions::all(&mut conn).await?;
        let Some(first) = with_pools.first() else {
            return Ok(None);
        };
        let found = places::find_cluster(&mut conn, scope, &first.cluster.to_string()).await?;
        Ok(found.map(|cluster| cluster.name))
    }

    /// The nodes that changed templates drift. A secret that is hidden in them has not changed.
    async fn drifted_by(&self, cluster: ClusterId, changed: &[Value]) -> Result<Vec<String>> {
        let mut conn = self.db.reads.acquire().await?;
        let present = store::templates::live(&mut conn, cluster, None).await?;
        drop(conn);

        let mut changed = changed.to_vec();
        for manifest in &mut changed {
            let is_namesake = |object: &&LiveObject| is_same_object(&object.manifest, manifest);
            if let Some(stored) = present.iter().find(is_namesake) {
                let whole = self.sealer.open_object(stored.clone(), &Value::Null);
                masking::unhide(manifest, &whole.manifest);
            }
        }
        drifted_nodes(&self.db.reads, &self.sealer, cluster, &changed).await
    }
}

/// A text with nothing that a plan reads is refused, lest it pass for a harmless change.
fn read_source(source: &str) -> Result<Change, Invalid> {
    let mut files = Files::default();
    files.add("source", source).map_err(|fault| fault.invalid)?;
    if files.is_empty() && !source.trim().is_empty() {
        let message = "has no pool, workload or other object that a plan reads";
        return Err(Invalid::field("source", message));
    }
    let change = files.into_change();
    if change.templates.len() > MOST_TEMPLATES {
        let message = format!("may have at most {MOST_TEMPLATES} pools and node classes");
        return Err(Invalid::field("source", message));
    }
    Ok(change)
}

fn work_out(
    request: &PlanRequest,
    mut change: Change,
    live: LiveCluster,
    drifted: Vec<String>,
    _turn: OwnedSemaphorePermit,
) -> Result<Plan, Invalid> {
    let mut scenario = live.into_scenario(&change.templates);
    request::add_scale(&mut change, &request.scale, &scenario)?;
    change.apply_to(&mut scenario);
    if scenario.pools.is_empty() {
        scenario.not_checked.insert(0, NO_KARPENTER.to_owned());
    }

    let mut task = Task {
        replace: drifted,
        ..Task::default()
    };
    if !task.replace.is_empty() {
        scenario.not_checked.push(drift::NOT_CHECKED.to_owned());
    }
    if request.consolidate {
        task.consolidate = scenario.pool_names();
    }
    Ok(planner::plan(&scenario, &task))
}
