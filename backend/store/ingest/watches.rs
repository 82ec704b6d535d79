//! How far each resource of a cluster is known.

use std::collections::HashMap;

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::clocks::ClockDifference;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::Progress;

/// How far a cluster was known when a batch began.
#[derive(Default)]
pub struct Marks {
    known_until: HashMap<Resource, Time>,
    /// Whether the API server's clock is behind, so that it dates new objects too early.
    pub is_backdated: bool,
}

impl Marks {
    pub async fn load(conn: &mut PgConnection, cluster: ClusterId) -> Result<Self> {
        let rows = sqlx::query!(
            r#"SELECT resource, coalesce(paused_since, watched_until) AS "known_until!",
                      clock_differences AS "clocks: Json<Vec<ClockDifference>>"
               FROM watches JOIN clusters c ON c.id = cluster_id WHERE c.id = $1 AND watched_until IS NOT NULL"#,
            cluster.0,
        );
        let mut marks = Self::default();
        for row in rows.fetch_all(conn).await? {
            marks.known_until.insert(row.resource, row.known_until);
            marks.is_backdated = row.clocks.iter().any(ClockDifference::backdates_objects);
        }
        Ok(marks)
    }

    pub fn known_until(&self, resource: Resource) -> Option<Time> {
        self.known_until.get(&resource).copied()
    }
}

/// Forgets how the last collector fared, but not how far it got.
pub async fn reset(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!(
        "WITH cleared AS (UPDATE clusters SET problem = NULL, problem_since = NULL WHERE id = $1)
         UPDATE watches SET state = 'syncing', detail = NULL WHERE cluster_id = $1",
        cluster.0,
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn connect(
    conn: &mut PgConnection,
    cluster: ClusterId,
    version: Option<&str>,
    resources: &[Resource],
    at: Time,
) -> Result<()> {
    reset(conn, cluster).await?;
    sqlx::query!(
        "WITH versioned AS (
             UPDATE clusters SET version = coalesce($2, version), first_contact_at = coalesce(first_contact_at, $4) WHERE id = $1
         ), upgraded AS (
             INSERT INTO cluster_versions SELECT id, $4, $2 FROM clusters WHERE id = $1 AND $2 IS NOT NULL AND version IS DISTINCT FROM $2
             ON CONFLICT (cluster_id, since) DO UPDATE SET version = excluded.version RETURNING cluster_id
         ), marked AS (
             UPDATE ledgers SET fees_stale = true WHERE cluster_id IN (TABLE upgraded)
         )
         INSERT INTO watches (cluster_id, resource, state) SELECT $1, unnest($3::text[]), 'syncing' ON CONFLICT DO NOTHING",
        cluster.0,
        version,
        resources.iter().map(|resource| resource.as_str()).collect::<Vec<_>>() as _,
        at,
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn disconnect(
    conn: &mut PgConnection,
    cluster: ClusterId,
    problem: &str,
    at: Time,
) -> Result<()> {
    sqlx::query!(
        "WITH noted AS (UPDATE clusters SET problem = $2, problem_since = coalesce(problem_since, $3) WHERE id = $1)
         UPDATE watches SET state = 'syncing', detail = NULL WHERE cluster_id = $1 AND state <> 'syncing'",
        cluster.0,
        problem,
        at,
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn advance(conn: &mut PgConnection, cluster: ClusterId, at: Time) -> Result<()> {
    sqlx::query!(
        "UPDATE watches SET watched_until = $2
         WHERE cluster_id = $1 AND state = 'ok' AND paused_since IS NULL AND watched_until < $2",
        cluster.0,
        at
    )
    .execute(conn)
    .await
    .map(drop)
}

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
    .await
    .map(drop)
}

pub async fn note(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    progress: Progress,
) -> Result<()> {
    match progress {
        Progress::Listing { .. } => Ok(()),
        Progress::Paused { since } => pause(conn, cluster, resource, since).await,
        Progress::Missed(range) => {
            add_gap(conn, cluster, resource, Some(range.from), range.to).await
        }
        Progress::Complete { at } => complete(conn, cluster, resource, at).await,
    }
}

async fn pause(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    since: Time,
) -> Result<()> {
    let paused = sqlx::query!(
        "UPDATE watches SET paused_since = $3 WHERE cluster_id = $1 AND resource = $2 AND state = 'ok'",
        cluster.0,
        resource.as_str(),
        since,
    );
    paused.execute(conn).await.map(drop)
}

async fn complete(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    at: Time,
) -> Result<()> {
    let Some(watch) = standing(conn, cluster, resource).await? else {
        return Ok(());
    };
    if watch.state != WatchState::Ok {
        // Without a pause, it is the list that could not be stored, and only another list mends that.
        if watch.paused_since.is_none() {
            return Ok(());
        }
        // The break lasted, and has been shown as a gap that is still open.
        add_gap(conn, cluster, resource, watch.known_until(), at).await?;
    }
    mark_sound(conn, cluster, resource, at).await
}

/// Marks a watch as sound from its list `at` a time, records the gap before that, and returns how far it had got.
pub async fn resume(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    at: Time,
) -> Result<Option<Time>> {
    let Some(watch) = standing(conn, cluster, resource).await? else {
        return Ok(None);
    };
    add_gap(conn, cluster, resource, watch.known_until(), at).await?;
    mark_sound(conn, cluster, resource, at).await?;
    Ok(watch.known_until())
}

struct Standing {
    state: WatchState,
    watched_until: Option<Time>,
    paused_since: Option<Time>,
}

impl Standing {
    /// A paused watch was sound up to its last sign of life, however far the probe has moved it since.
    fn known_until(&self) -> Option<Time> {
        self.paused_since.or(self.watched_until)
    }
}

async fn standing(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
) -> Result<Option<Standing>> {
    let watch = sqlx::query_as!(
        Standing,
        "SELECT state, watched_until, paused_since FROM watches WHERE cluster_id = $1 AND resource = $2",
        cluster.0,
        resource.as_str(),
    );
    watch.fetch_optional(conn).await
}

async fn mark_sound(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    at: Time,
) -> Result<()> {
    let marked = sqlx::query!(
        "UPDATE watches
         SET state = 'ok', detail = NULL, paused_since = NULL, watched_until = greatest(watched_until, $3)
         WHERE cluster_id = $1 AND resource = $2",
        cluster.0,
        resource.as_str(),
        at,
    );
    marked.execute(conn).await.map(drop)
}

/// Gaps never overlap, so that their lengths add up. The time before the first list has no `from`.
async fn add_gap(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    from: Option<Time>,
    to: Time,
) -> Result<()> {
    let added = sqlx::query!(
        "WITH gap AS (
             SELECT greatest($3::timestamptz, max(ends_at)) AS starts_at FROM gaps
             WHERE cluster_id = $1 AND resource = $2 AND starts_at IS NOT NULL
         )
         INSERT INTO gaps SELECT $1, $2, starts_at, $4 FROM gap WHERE coalesce(starts_at < $4, true)
         ON CONFLICT DO NOTHING",
        cluster.0,
        resource.as_str(),
        from,
        to,
    );
    added.execute(conn).await.map(drop)
}
