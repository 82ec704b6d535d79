//! Keeping track of how far each resource of a cluster has been watched, and of the gaps in that.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::Progress;
use crate::store::postgres::columns::column;

/// Forgets how the last collector fared, but not how far it got.
pub async fn reset(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!(
        "WITH cleared_cluster AS (
             UPDATE clusters SET problem = NULL, problem_since = NULL WHERE id = $1
         )
         UPDATE watches SET state = 'syncing', detail = NULL WHERE cluster_id = $1",
        cluster.0,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes that contact was made, and that these resources are about to be listed.
pub async fn connect(
    conn: &mut PgConnection,
    cluster: ClusterId,
    version: Option<&str>,
    resources: &[Resource],
    at: Time,
) -> Result<()> {
    reset(conn, cluster).await?;
    sqlx::query_file!(
        "backend/store/ingest/sql/connect.sql",
        cluster.0,
        version,
        &column(resources, |resource| resource.as_str()) as &[&str],
        at,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes that contact was lost or refused, so that every resource must be listed again.
pub async fn disconnect(
    conn: &mut PgConnection,
    cluster: ClusterId,
    problem: &str,
    at: Time,
) -> Result<()> {
    sqlx::query!(
        "WITH troubled_cluster AS (
             UPDATE clusters SET problem = $2, problem_since = coalesce(problem_since, $3)
             WHERE id = $1
         )
         UPDATE watches SET state = 'syncing', detail = NULL
         WHERE cluster_id = $1 AND state <> 'syncing'",
        cluster.0,
        problem,
        at,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Counts every sound watch of the cluster as complete up to `at`.
pub async fn advance(conn: &mut PgConnection, cluster: ClusterId, at: Time) -> Result<()> {
    sqlx::query!(
        "UPDATE watches SET watched_until = $2
         WHERE cluster_id = $1 AND state = 'ok' AND paused_since IS NULL AND watched_until < $2",
        cluster.0,
        at
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes why a resource is not being watched.
pub async fn interrupt(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    state: WatchState,
    detail: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE watches SET state = $3, detail = $4 WHERE cluster_id = $1 AND resource = $2",
        cluster.0,
        resource.as_str(),
        state.as_str(),
        detail,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Takes in news of a watch between two lists.
pub async fn note_progress(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    progress: Progress,
) -> Result<()> {
    let watch = WatchKey { cluster, resource };
    match progress {
        Progress::Listing { .. } => Ok(()),
        Progress::Paused { since } => watch.pause(conn, since).await,
        Progress::Missed(range) => watch.add_gap(conn, Some(range.from), range.to).await,
        Progress::Complete { at } => watch.catch_up(conn, at).await,
    }
}

/// Marks a watch as sound from its list `at` a time, and records the gap before that list. Returns
/// how far the watch had got before the gap.
pub async fn resume(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    at: Time,
) -> Result<Option<Time>> {
    let watch = WatchKey { cluster, resource };
    let Some(status) = watch.status(conn).await? else {
        return Ok(None);
    };
    watch.add_gap(conn, status.known_until(), at).await?;
    watch.mark_sound(conn, at).await?;
    Ok(status.known_until())
}

struct WatchStatus {
    state: WatchState,
    watched_until: Option<Time>,
    paused_since: Option<Time>,
}

impl WatchStatus {
    /// A paused watch was sound only up to its last sign of life, however far the cluster's answers
    /// to probes have moved `watched_until` since.
    fn known_until(&self) -> Option<Time> {
        self.paused_since.or(self.watched_until)
    }
}

/// Names the watch of one resource in one cluster.
#[derive(Clone, Copy)]
struct WatchKey {
    cluster: ClusterId,
    resource: Resource,
}

impl WatchKey {
    async fn status(self, conn: &mut PgConnection) -> Result<Option<WatchStatus>> {
        sqlx::query_as!(
            WatchStatus,
            "SELECT state, watched_until, paused_since FROM watches
             WHERE cluster_id = $1 AND resource = $2",
            self.cluster.0,
            self.resource.as_str(),
        )
        .fetch_optional(conn)
        .await
    }

    async fn pause(self, conn: &mut PgConnection, since: Time) -> Result<()> {
        sqlx::query!(
            "UPDATE watches SET paused_since = $3
             WHERE cluster_id = $1 AND resource = $2 AND state = 'ok'",
            self.cluster.0,
            self.resource.as_str(),
            since,
        )
        .execute(conn)
        .await?;
        Ok(())
    }

    /// Notes that every change up to `at` has been reported.
    async fn catch_up(self, conn: &mut PgConnection, at: Time) -> Result<()> {
        let Some(status) = self.status(conn).await? else {
            return Ok(());
        };
        if status.state != WatchState::Ok {
            // Without a pause, it is the list that could not be stored. Only a new list mends that.
            if status.paused_since.is_none() {
                return Ok(());
            }
            // The break lasted, and users have seen it as a gap that was still open.
            self.add_gap(conn, status.known_until(), at).await?;
        }
        self.mark_sound(conn, at).await
    }

    async fn mark_sound(self, conn: &mut PgConnection, at: Time) -> Result<()> {
        sqlx::query!(
            "UPDATE watches
             SET state = 'ok', detail = NULL, paused_since = NULL,
                 watched_until = greatest(watched_until, $3)
             WHERE cluster_id = $1 AND resource = $2",
            self.cluster.0,
            self.resource.as_str(),
            at,
        )
        .execute(conn)
        .await?;
        Ok(())
    }

    /// The gap before the first list has no `from`.
    async fn add_gap(self, conn: &mut PgConnection, from: Option<Time>, to: Time) -> Result<()> {
        // Only the present state of an optional resource is kept, so it has no gaps.
        if self.resource.is_optional() {
            return Ok(());
        }
        sqlx::query_file!(
            "backend/store/ingest/sql/add_gap.sql",
            self.cluster.0,
            self.resource.as_str(),
            from,
            to,
        )
        .execute(conn)
        .await?;
        Ok(())
    }
}
