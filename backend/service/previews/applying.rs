//! Applies exactly what was previewed.
//!
//! Applies to one cluster take turns, across replicas too, from the first check to the last record.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::domain::access::actor::Actor;
use crate::domain::access::scope::Scope;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::previews::view::Preview;
use crate::service::previews::apply_run::ApplyRun;
use crate::service::previews::censoring::{Secrets, reply_of};
use crate::service::previews::error::PreviewError;
use crate::service::previews::service::Previews;
use crate::service::previews::{checks, storage};
use crate::service::shared::error::Result;
use crate::service::shared::places;
use crate::store::previews::Stored;
use crate::store::runtime::turns::Turn;

/// How long an apply waits for the others to the same cluster.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const BETWEEN_TRIES: Duration = Duration::from_millis(250);

impl Previews {
    /// With `force`, fields are taken from other managers, such as Argo CD.
    pub async fn apply(&self, actor: &Actor, id: &str, force: bool) -> Result<Preview> {
        let mut conn = self.db.writes.acquire().await?;
        let stored = storage::load(&mut conn, &self.sealer, id).await?;
        let cluster_id = stored.preview.cluster_id.to_string();
        let cluster = places::named_cluster(&mut conn, &Scope::of(actor), &cluster_id).await?;
        drop(conn);

        for step in &stored.steps {
            checks::api_of(step)?;
        }
        self.may_apply(actor, &cluster)?;

        // In a task of its own, the apply is not stopped halfway by a client that hangs up.
        let previews = self.clone();
        let actor = actor.clone();
        let id = id.to_owned();
        let applying = self.writes.spawn(async move {
            let turn = previews.await_turn(&cluster).await?;
            let applied = previews.apply_in_turn(&actor, &cluster, &id, force).await;
            turn.end().await;
            applied
        });
        applying.await?
    }

    async fn await_turn(&self, cluster: &Cluster) -> Result<Turn> {
        let deadline = Instant::now() + LONGEST_WAIT;
        while Instant::now() < deadline {
            self.require_running()?;
            if let Some(turn) = Turn::try_take(&self.db.writes, cluster.id).await? {
                return Ok(turn);
            }
            sleep(BETWEEN_TRIES).await;
        }
        let why = format!("Another apply to {} is still running.", cluster.name);
        Err(PreviewError::ApplyNotStarted(why).into())
    }

    fn require_running(&self) -> Result<()> {
        if self.writes.is_closed() {
            let why = "nodeledger is stopping; apply it again.".to_owned();
            return Err(PreviewError::ApplyNotStarted(why).into());
        }
        Ok(())
    }

    async fn apply_in_turn(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        id: &str,
        force: bool,
    ) -> Result<Preview> {
        // The preview is read again, since whoever had the last turn may have applied it.
        let mut conn = self.db.writes.acquire().await?;
        let mut stored = storage::load(&mut conn, &self.sealer, id).await?;
        checks::require_applicable(&stored, force)?;
        checks::require_same_cluster(&mut conn, &stored.preview, cluster).await?;
        drop(conn);

        let session = self
            .connector
            .open_session(cluster)
            .await
            .map_err(PreviewError::ApplyNotStarted)?;
        // All objects are checked before the first is written.
        for step in &mut stored.steps {
            step.before = checks::require_unchanged(&session, step).await?;
        }
        self.require_current(&stored).await?;
        self.require_running()?;

        let run = ApplyRun::new(&self.db.writes, &self.sealer, actor, session, &stored);
        let outcome = run.carry_out(&cluster.name).await?;
        if let Some(error) = &outcome.error {
            let message = format!("{error} {}", outcome.summary());
            return Err(PreviewError::ApplyFailed(message).into());
        }

        stored.preview.outcome = Some(outcome);
        reply_of(stored, Secrets::for_reader(&Scope::of(actor)))
    }

    async fn require_current(&self, stored: &Stored) -> Result<()> {
        let mut conn = self.db.writes.acquire().await?;
        checks::require_no_newer_edit(&mut conn, &self.sealer, stored).await?;
        drop(conn);
        checks::require_same_impact(&self.db.writes, &self.sealer, stored).await
    }
}
