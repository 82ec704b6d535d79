//! Keeping cost lines, rollups and matched bills up to date.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::domain::access::actor::Actor;
use crate::domain::base::invalid::Invalid;
use crate::domain::kubernetes::names;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::access::audit;

/// How long a change of prices waits for its nodes to be repriced. The background does what is left.
const REPRICING_WAIT: Duration = Duration::from_secs(5);
/// Each one multiplies the rows of the rollups.
const MOST_LABELS: usize = 10;

impl App {
    /// How many nodes and clusters have costs that are older than a change of prices.
    pub async fn repricing_backlog(&self) -> Result<i64> {
        Ok(store::costs::queue::backlog(&mut *self.conn().await?).await?)
    }

    /// The change itself is stored by now, so a fault here is left to the background.
    pub async fn await_repricing(&self) {
        let deadline = Instant::now() + REPRICING_WAIT;
        while Instant::now() < deadline
            && self.repricing_backlog().await.is_ok_and(|nodes| nodes > 0)
        {
            let has_helped = match self.repricing_turn.try_acquire() {
                Ok(_turn) => self.keep_one_step().await.unwrap_or(false),
                Err(_) => false,
            };
            if !has_helped {
                sleep(Duration::from_millis(20)).await;
            }
        }
    }

    pub async fn keep_ledger(&self) {
        loop {
            match self.keep_one_step().await {
                Ok(true) => continue,
                Ok(false) | Err(Error::Unavailable(_)) => {}
                Err(error) => {
                    tracing::error!("cannot bring costs up to date: {}", error.with_causes())
                }
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// Does the most urgent piece of work, if there is any.
    async fn keep_one_step(&self) -> Result<bool> {
        let mut conn = self.conn().await?;
        if store::costs::queue::queue_one(&mut conn).await?
            || store::costs::queue::reprice_some(&mut conn).await?
        {
            return Ok(true);
        }
        drop(conn);
        let mut tx = self.db.begin().await?;
        let mut did = store::costs::rollups::advance_one(&mut tx).await?;
        tx.commit().await?;
        // By itself, since it is slow and must not hold a ledger.
        if !did {
            let mut tx = self.db.begin().await?;
            did = store::bills::matching::reconcile_one(&mut tx).await?;
            tx.commit().await?;
        }
        Ok(did)
    }

    /// The keys of the node labels that costs can be grouped by.
    pub async fn cost_labels(&self) -> Result<Vec<String>> {
        Ok(store::costs::labels::labels(&mut *self.conn().await?).await?)
    }

    pub async fn set_cost_labels(&self, actor: &Actor, keys: &[String]) -> Result<Vec<String>> {
        if let Some(key) = keys.iter().find(|key| !names::is_qualified(key)) {
            return Err(Invalid::field(
                "keys",
                format!("{key:?} is not a label's key, such as team or example.com/team"),
            )
            .into());
        }
        if keys.len() > MOST_LABELS {
            return Err(Invalid::field("keys", format!("may be at most {MOST_LABELS}")).into());
        }
        let mut tx = self.db.begin().await?;
        audit::record(&mut tx, actor, "costs.set-labels", &keys.join(", ")).await?;
        store::costs::labels::set_labels(&mut tx, keys).await?;
        tx.commit().await?;
        self.await_repricing().await;
        self.cost_labels().await
    }

    pub async fn rebuild_rollups(&self, actor: &Actor) -> Result<()> {
        let mut tx = self.db.begin().await?;
        audit::record(&mut tx, actor, "costs.rebuild", "rollups").await?;
        store::costs::rollups::rebuild(&mut tx).await?;
        Ok(tx.commit().await?)
    }
}
