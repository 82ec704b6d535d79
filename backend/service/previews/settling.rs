//! The task that marks an apply as interrupted if its process has died.
//!
//! Every apply adds one when it starts. An apply holds its cluster's turn until it has recorded its
//! end, and a process that dies loses that turn. So an apply that is unfinished while the turn is
//! free will never finish.

use std::time::Duration;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::domain::access::actor::{Actor, NODELEDGER};
use crate::domain::base::ids::PreviewId;
use crate::service::previews::storage;
use crate::service::runtime::task_runner::{Payload, TaskOutcome, Worker};
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store::access::audit;
use crate::store::previews::Stored;
use crate::store::runtime::turns::Turn;
use crate::store::{Db, PgConnection};

/// The error that an apply's outcome has for as long as the apply runs. Stored outcomes have it, so
/// its words must stay.
pub const UNFINISHED: &str = "It has not finished, or nodeledger stopped meanwhile.";

const BETWEEN_LOOKS: TimeDelta = TimeDelta::seconds(2);

#[derive(Serialize, Deserialize)]
pub struct SettleApply {
    pub preview: PreviewId,
}

impl Payload for SettleApply {
    const KIND: &str = "settle-apply";

    fn subject(&self) -> String {
        self.preview.to_string()
    }
}

#[derive(Clone)]
pub struct ApplySettler {
    pub db: Db,
    pub sealer: Sealer,
}

impl Worker for ApplySettler {
    type Payload = SettleApply;
    const TIME_LIMIT: Duration = Duration::from_secs(20);

    async fn run(&self, task: SettleApply) -> Result<TaskOutcome> {
        let mut conn = self.db.acquire().await?;
        let unfinished = self.load_if_unfinished(&mut conn, task.preview).await?;
        drop(conn);
        let Some(stored) = unfinished else {
            return Ok(TaskOutcome::Done);
        };

        let Some(turn) = Turn::try_take(&self.db, stored.preview.cluster_id).await? else {
            return Ok(TaskOutcome::Postponed(BETWEEN_LOOKS));
        };
        let marked = self.mark_interrupted(task.preview).await;
        turn.end().await;
        marked?;
        Ok(TaskOutcome::Done)
    }
}

impl ApplySettler {
    async fn load_if_unfinished(
        &self,
        conn: &mut PgConnection,
        id: PreviewId,
    ) -> Result<Option<Stored>> {
        if let Some(stored) = storage::open(conn, &self.sealer, id).await?
            && let Some(outcome) = &stored.preview.outcome
            && outcome.error.as_deref() == Some(UNFINISHED)
        {
            return Ok(Some(stored));
        }
        Ok(None)
    }

    async fn mark_interrupted(&self, id: PreviewId) -> Result<()> {
        let mut tx = self.db.begin().await?;
        // The apply may have ended just before its turn was taken.
        let Some(mut stored) = self.load_if_unfinished(&mut tx, id).await? else {
            return Ok(());
        };
        let Some(mut outcome) = stored.preview.outcome.take() else {
            return Ok(());
        };

        let error = match &outcome.maybe_changed {
            Some(object) => format!(
                "It was interrupted while {} {} was being written, because nodeledger or its \
                 database stopped.",
                object.kind, object.name
            ),
            None => "It was interrupted, because nodeledger or its database stopped.".to_owned(),
        };
        let subject = format!(
            "In {}: {error} {}",
            stored.preview.cluster,
            outcome.summary()
        );
        outcome.error = Some(error);

        storage::store_outcome(&mut tx, &self.sealer, &stored, &outcome).await?;
        audit::record(
            &mut tx,
            &Actor::operator(NODELEDGER),
            "template.apply-failed",
            &subject,
        )
        .await?;
        Ok(tx.commit().await?)
    }
}
