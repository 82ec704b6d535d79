//! The settings of the ledger: which labels costs can be grouped by, and rebuilding its rollups.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::allocation::rule::check_pod_label;
use crate::domain::base::invalid::Invalid;
use crate::domain::costs::labels::CostLabels;
use crate::domain::kubernetes::names;
use crate::service::costs::upkeep::LedgerUpkeep;
use crate::service::shared::error::Result;
use crate::service::shared::retries::retry_deadlocks;
use crate::store::access::audit;
use crate::store::allocation::{progress, stale};
use crate::store::costs::{labels, queue, rollups};
use crate::store::postgres::database::Database;
use crate::store::runtime::locks;

/// How many node labels, and how many pod labels, there may be. Each node label multiplies the rows
/// of the rollups.
const MOST_LABELS: usize = 10;

pub struct Ledger {
    pub db: Database,
    pub upkeep: LedgerUpkeep,
}

impl Ledger {
    /// How many nodes and clusters have costs that are older than a change of prices.
    pub async fn repricing_backlog(&self, _scope: &Scope) -> Result<i64> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(queue::backlog(&mut conn).await?)
    }

    /// How many days of history wait to be summed by pod, added up over the clusters.
    pub async fn days_left_to_sum(&self, _scope: &Scope) -> Result<i64> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(progress::days_left(&mut conn).await?)
    }

    pub async fn labels(&self, _scope: &Scope) -> Result<CostLabels> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(labels::labels(&mut conn).await?)
    }

    /// Replaces the node labels, the pod labels or both, and returns all as they are stored.
    pub async fn set_labels(
        &self,
        actor: &Actor,
        node_keys: Option<&[String]>,
        pod_keys: Option<&[String]>,
    ) -> Result<CostLabels> {
        actor.require(Role::Admin)?;
        check_labels(node_keys.unwrap_or_default(), pod_keys.unwrap_or_default())?;

        let mut tx = self.db.writes.begin().await?;
        // Without this, two lists that are sent at once would be merged.
        locks::take_turn(&mut tx, "nodeledger cost labels").await?;
        if let Some(keys) = node_keys {
            audit::record(&mut tx, actor, "costs.set-labels", &keys.join(", ")).await?;
            labels::set_labels(&mut tx, keys).await?;
        }
        if let Some(keys) = pod_keys {
            audit::record(&mut tx, actor, "costs.set-pod-labels", &keys.join(", ")).await?;
            labels::set_pod_labels(&mut tx, keys).await?;
        }
        let stored = labels::labels(&mut tx).await?;
        tx.commit().await?;

        self.upkeep.await_repricing().await;
        Ok(stored)
    }

    pub async fn rebuild_rollups(&self, actor: &Actor) -> Result<()> {
        actor.require(Role::Admin)?;
        retry_deadlocks(|| async {
            let mut tx = self.db.writes.begin().await?;
            audit::record(&mut tx, actor, "costs.rebuild", "rollups").await?;
            // This may wait for a step of the background, so it comes before collectors are held
            // up.
            stale::mark_all(&mut tx, None).await?;
            rollups::rebuild(&mut tx).await?;
            Ok(tx.commit().await?)
        })
        .await
    }
}

fn check_labels(node_keys: &[String], pod_keys: &[String]) -> Result<(), Invalid> {
    for (field, keys) in [("keys", node_keys), ("pod_keys", pod_keys)] {
        if keys.len() > MOST_LABELS {
            return Err(Invalid::field(
                field,
                format!("may be at most {MOST_LABELS}"),
            ));
        }
    }
    if let Some(key) = node_keys.iter().find(|key| !names::is_qualified(key)) {
        let message = format!("{key:?} is not a label's key, such as team or example.com/team");
        return Err(Invalid::field("keys", message));
    }
    for key in pod_keys {
        check_pod_label("pod_keys", key)?;
    }
    Ok(())
}
