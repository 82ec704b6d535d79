//! The settings of the ledger: which labels costs can be grouped by, and rebuilding its rollups.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::kubernetes::names;
use crate::service::costs::upkeep::LedgerUpkeep;
use crate::service::shared::error::Result;
use crate::service::shared::retries::retry_deadlocks;
use crate::store::access::audit;
use crate::store::costs::{labels, queue, rollups};
use crate::store::postgres::database::Database;
use crate::store::runtime::locks;

/// Each label multiplies the rows of the rollups.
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

    /// The keys of the node labels that costs can be grouped by.
    pub async fn labels(&self, _scope: &Scope) -> Result<Vec<String>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(labels::labels(&mut conn).await?)
    }

    /// Replaces the labels, and returns them as they are stored.
    pub async fn set_labels(&self, actor: &Actor, keys: &[String]) -> Result<Vec<String>> {
        actor.require(Role::Admin)?;
        if let Some(key) = keys.iter().find(|key| !names::is_qualified(key)) {
            let message = format!("{key:?} is not a label's key, such as team or example.com/team");
            return Err(Invalid::field("keys", message).into());
        }
        if keys.len() > MOST_LABELS {
            return Err(Invalid::field("keys", format!("may be at most {MOST_LABELS}")).into());
        }

        let mut tx = self.db.writes.begin().await?;
        // Without this, two lists that are sent at once would be merged.
        locks::take_turn(&mut tx, "nodeledger cost labels").await?;
        audit::record(&mut tx, actor, "costs.set-labels", &keys.join(", ")).await?;
        labels::set_labels(&mut tx, keys).await?;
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
            rollups::rebuild(&mut tx).await?;
            Ok(tx.commit().await?)
        })
        .await
    }
}
