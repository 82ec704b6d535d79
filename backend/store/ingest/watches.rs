//! How far each resource of a cluster is known.

use crate::{
    domain::{
        cluster::{Resource, WatchState},
        ids::ClusterId,
        time::Time,
    },
    store::{Conn, Result},
};

/// Forgets how the last collector fared, but not how far it got.
pub async fn reset(conn: &mut Conn, cluster: ClusterId) -> Result<()> {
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
    conn: &mut Conn,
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

pub async fn disconnect(conn: &mut Conn, cluster: ClusterId, problem: &str, at: Time) -> Result<()> {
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

pub async fn advance(conn: &mut Conn, cluster: ClusterId, at: Time) -> Result<()> {
    sqlx::query!(
        "UPDATE watches SET watched_until = $2 WHERE cluster_id = $1 AND state = 'ok' AND watched_until < $2",
        cluster.0,
        at
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn interrupt(
    conn: &mut Conn,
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

/// Marks a watch as sound from `at`, records the gap before that, and returns how far it had got before.
pub async fn resume(conn: &mut Conn, cluster: ClusterId, resource: Resource, at: Time) -> Result<Option<Time>> {
    let before = sqlx::query_scalar!(
        "WITH before AS (SELECT watched_until FROM watches WHERE cluster_id = $1 AND resource = $2), resumed AS (
             UPDATE watches SET state = 'ok', detail = NULL, watched_until = greatest(watched_until, $3)
             WHERE cluster_id = $1 AND resource = $2
         ), gap AS (
             INSERT INTO gaps SELECT $1, $2, watched_until, $3 FROM before WHERE coalesce(watched_until < $3, true)
             ON CONFLICT DO NOTHING
         )
         SELECT watched_until FROM before",
        cluster.0,
        resource.as_str(),
        at,
    );
    Ok(before.fetch_optional(conn).await?.flatten())
}
