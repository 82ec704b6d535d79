//! Facts about instance types.

use std::collections::HashSet;

use sqlx::types::Json;

use super::{Conn, Result, prices};
use crate::domain::{
    classify::Cloud,
    price::{InstanceType, type_key},
};

/// Stores facts, each type once. One that a source lacks stays as another source gave it.
pub async fn upsert(conn: &mut Conn, types: &[InstanceType]) -> Result<()> {
    for chunk in types.chunks(5_000) {
        let type_keys: Vec<_> = chunk.iter().map(|facts| type_key(&facts.name)).collect();
        sqlx::query!(
            "INSERT INTO instance_types AS old (cloud, name, vcpus, memory_mib, arch, gpus, type_key)
             SELECT * FROM ROWS FROM (
                 jsonb_to_recordset($1) AS (cloud text, instance_type text, vcpus numeric, memory_mib bigint, arch text, gpus integer),
                 unnest($2::text[])
             ) ORDER BY 1, 7
             ON CONFLICT (cloud, type_key) DO UPDATE SET
                 vcpus = coalesce(excluded.vcpus, old.vcpus), memory_mib = coalesce(excluded.memory_mib, old.memory_mib),
                 arch = coalesce(excluded.arch, old.arch), gpus = coalesce(excluded.gpus, old.gpus)",
            Json(chunk) as _,
            &type_keys,
        )
        .execute(&mut *conn)
        .await?;
    }
    // Google's prices go by a type's size.
    let keys: Vec<_> =
        types.iter().filter(|facts| facts.cloud == Cloud::Gcp.as_str()).map(|facts| type_key(&facts.name)).collect();
    if !keys.is_empty() {
        prices::change(conn).await?;
        sqlx::query!(
            "INSERT INTO reprice_queue SELECT node_id, bool_or(is_live) FROM cost_lines
             WHERE price_keys && $1 AND rate IS NULL AND node_id IS NOT NULL GROUP BY 1 ON CONFLICT DO NOTHING",
            &keys,
        )
        .execute(conn)
        .await?;
    }
    Ok(())
}

/// Those that prices may depend on.
pub async fn of_keys(conn: &mut Conn, keys: &[String]) -> Result<Vec<InstanceType>> {
    sqlx::query_as!(InstanceType, "SELECT cloud, name, vcpus, memory_mib, arch, gpus FROM instance_types WHERE cloud = 'gcp' AND type_key = ANY($1)", keys).fetch_all(conn).await
}

/// The keys of a cloud's types that are known down to their GPUs.
pub async fn described(conn: &mut Conn, cloud: Cloud) -> Result<HashSet<String>> {
    let keys = sqlx::query_scalar!(
        "SELECT type_key FROM instance_types WHERE cloud = $1 AND gpus IS NOT NULL",
        cloud.as_str()
    );
    Ok(keys.fetch_all(conn).await?.into_iter().collect())
}

/// By cloud and name.
pub async fn list(
    conn: &mut Conn,
    cloud: Option<&str>,
    name: Option<&str>,
    after: Option<(String, String)>,
    rows: i64,
) -> Result<Vec<InstanceType>> {
    let (after_cloud, after_name) = after.unzip();
    sqlx::query_as!(
        InstanceType,
        "SELECT cloud, name, vcpus, memory_mib, arch, gpus FROM instance_types
         WHERE ($1::text IS NULL OR cloud = $1) AND ($2::text IS NULL OR type_key = $2)
           AND ($3::text IS NULL OR (cloud, type_key) > ($3, $4))
         ORDER BY cloud, type_key LIMIT $5",
        cloud,
        name.map(type_key),
        after_cloud,
        after_name.as_deref().map(type_key),
        rows,
    )
    .fetch_all(conn)
    .await
}

pub async fn count(conn: &mut Conn) -> Result<i64> {
    sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM instance_types"#).fetch_one(conn).await
}
