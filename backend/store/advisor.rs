//! What advisories are made from, and what users say about them.

use std::collections::BTreeMap;

use sqlx::types::Json;

use super::{Conn, Result};
use crate::domain::{
    advisor::{Dismissal, Facts, Install, LiveNode, Software},
    cluster::{Cluster, Resource, WatchState},
    ids::ClusterId,
    template::{Kind, Source},
    time,
};

/// `None` is one that was deleted.
pub async fn see_install(conn: &mut Conn, cluster: ClusterId, uid: &str, install: Option<&Install>) -> Result<()> {
    sqlx::query!("DELETE FROM installs WHERE cluster_id = $1 AND uid = $2", cluster.0, uid).execute(&mut *conn).await?;
    let Some(Install { component, namespace, name, version }) = install else { return Ok(()) };
    sqlx::query!(
        "INSERT INTO installs VALUES ($1, $2, $3, $4, $5, $6)",
        cluster.0,
        uid,
        component.as_str(),
        namespace,
        name,
        version.as_deref()
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn keep_installs(conn: &mut Conn, cluster: ClusterId, present: &[String]) -> Result<()> {
    sqlx::query!("DELETE FROM installs WHERE cluster_id = $1 AND uid <> ALL($2)", cluster.0, present)
        .execute(conn)
        .await
        .map(drop)
}

pub async fn facts(conn: &mut Conn, cluster: &Cluster) -> Result<Facts> {
    let nodes = sqlx::query_as!(
        LiveNode,
        "SELECT id, name, provisioner, role, cloud, capacity_type, os, image, cpu_millis, kubelet_version FROM nodes
         WHERE cluster_id = $1 AND ended_at IS NULL ORDER BY name",
        cluster.id.0,
    );
    let installs = sqlx::query_as!(
        Install,
        r#"SELECT component AS "component: Software", namespace, name, version FROM installs WHERE cluster_id = $1 ORDER BY 2, 3"#,
        cluster.id.0
    );
    let templates = sqlx::query!(
        r#"SELECT id, kind, source, live -> 'manifest' AS "manifest!" FROM templates JOIN revisions ON (template_id, number) = (id, live_revision)
           WHERE cluster_id = $1 AND live IS NOT NULL ORDER BY kind, name"#,
        cluster.id.0,
    );
    let as_typed = |kind: &str, source: &str| {
        Kind::named(kind)?.file().and(Source::read_one(source).ok()).map(|document| document.value)
    };
    let said = sqlx::query!(
        r#"SELECT (SELECT max(name) FROM account_clusters WHERE cluster_id = $1) AS cloud_name,
                  (SELECT coalesce(jsonb_object_agg(component, version), '{}') FROM corrected_versions WHERE cluster_id = $1) AS "corrections!: Json<BTreeMap<Software, String>>",
                  (SELECT coalesce(jsonb_object_agg(advisory, d), '{}') FROM dismissals d WHERE cluster_id = $1) AS "dismissals!: Json<BTreeMap<String, Dismissal>>""#,
        cluster.id.0,
    )
    .fetch_one(&mut *conn)
    .await?;
    Ok(Facts {
        id: cluster.id,
        name: cluster.name.clone(),
        cloud_name: said.cloud_name,
        now: time::now(),
        api_version: cluster.version.clone(),
        nodes: nodes.fetch_all(&mut *conn).await?,
        installs: installs.fetch_all(&mut *conn).await?,
        sees_installs: cluster
            .watches
            .iter()
            .any(|watch| watch.resource == Resource::Deployments && watch.state == WatchState::Ok),
        templates: templates
            .fetch_all(conn)
            .await?
            .into_iter()
            .map(|row| (row.id, as_typed(&row.kind, &row.source).unwrap_or(row.manifest)))
            .collect(),
        corrections: said.corrections.0,
        dismissals: said.dismissals.0,
    })
}

/// `None` goes back to the detected version.
pub async fn correct(conn: &mut Conn, cluster: ClusterId, component: Software, version: Option<&str>) -> Result<()> {
    sqlx::query!(
        "WITH dropped AS (DELETE FROM corrected_versions WHERE (cluster_id, component) = ($1, $2) AND $3::text IS NULL)
         INSERT INTO corrected_versions SELECT $1, $2, $3 WHERE $3 IS NOT NULL ON CONFLICT (cluster_id, component) DO UPDATE SET version = $3",
        cluster.0,
        component.as_str(),
        version,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Without a reason it is brought back.
pub async fn dismiss(
    conn: &mut Conn,
    cluster: ClusterId,
    advisory: &str,
    reason: Option<&str>,
    by: &str,
) -> Result<()> {
    sqlx::query!(
        "WITH dropped AS (DELETE FROM dismissals WHERE (cluster_id, advisory) = ($1, $2) AND $3::text IS NULL)
         INSERT INTO dismissals SELECT $1, $2, $3, $4 WHERE $3 IS NOT NULL
         ON CONFLICT (cluster_id, advisory) DO UPDATE SET reason = $3, dismissed_by = $4, dismissed_at = excluded.dismissed_at",
        cluster.0,
        advisory,
        reason,
        by,
    )
    .execute(conn)
    .await
    .map(drop)
}
