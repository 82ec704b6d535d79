//! Facts about instance types.

use std::collections::{BTreeMap, HashSet};

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::cloud::Cloud;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::store::prices::changes;

/// Stores facts, and returns the keys of the types that are new or have changed. A fact that a source lacks stays as
/// another source gave it.
pub async fn upsert(conn: &mut PgConnection, types: &[InstanceType]) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for chunk in merged(types).chunks(5_000) {
        let type_keys: Vec<_> = chunk.iter().map(|facts| type_key(&facts.name)).collect();
        let upsert = sqlx::query_file_scalar!(
            "backend/store/prices/sql/upsert_instance_types.sql",
            Json(chunk) as _,
            &type_keys
        );
        changed.extend(upsert.fetch_all(&mut *conn).await?);
    }
    outdate_gpu_counts(conn, &changed).await?;
    // Google's prices go by a type's size.
    if !changed.is_empty() && types.iter().any(|facts| facts.cloud == Cloud::Gcp.as_str()) {
        changes::of_types(conn, &changed).await?;
    }
    Ok(changed)
}

/// Has the nodes derived again whose count of GPUs these types correct. One that is locked is being derived now.
async fn outdate_gpu_counts(conn: &mut PgConnection, keys: &[String]) -> Result<()> {
    let outdate = sqlx::query!(
        "UPDATE nodes SET derived_version = NULL WHERE id IN (
             SELECT n.id FROM instance_types t JOIN nodes n ON n.cloud = t.cloud AND lower(n.instance_type) = t.type_key
             WHERE t.type_key = ANY($1) AND t.gpus > 0 AND n.gpu_slots > 0 AND n.gpus IS DISTINCT FROM t.gpus
             FOR NO KEY UPDATE OF n SKIP LOCKED
         )",
        keys,
    );
    outdate.execute(conn).await.map(drop)
}

/// How many GPUs come with a type, if it is known to have some.
pub async fn gpus(conn: &mut PgConnection, cloud: Cloud, name: &str) -> Result<Option<i32>> {
    let gpus = sqlx::query_scalar!(
        "SELECT gpus FROM instance_types WHERE cloud = $1 AND type_key = $2 AND gpus > 0",
        cloud.as_str(),
        type_key(name),
    );
    Ok(gpus.fetch_optional(conn).await?.flatten())
}

/// Each type once, since Postgres refuses a key twice in one upsert and the clouds list a type for each place that
/// has it. They come in the order of their keys, so that two writers cannot deadlock.
fn merged(types: &[InstanceType]) -> Vec<InstanceType> {
    let mut by_key: BTreeMap<_, InstanceType> = BTreeMap::new();
    for facts in types {
        let key = (facts.cloud.as_str(), type_key(&facts.name));
        let whole = match by_key.remove(&key) {
            Some(earlier) => earlier.filled_from(facts),
            None => facts.clone(),
        };
        by_key.insert(key, whole);
    }
    by_key.into_values().collect()
}

/// Those that prices may depend on.
pub async fn of_keys(conn: &mut PgConnection, keys: &[String]) -> Result<Vec<InstanceType>> {
    sqlx::query_as!(InstanceType, "SELECT cloud, name, vcpus, memory_mib, arch, gpus, gpu_model, local_ssd_gib FROM instance_types WHERE cloud = 'gcp' AND type_key = ANY($1)", keys).fetch_all(conn).await
}

/// The keys of a cloud's types that are known down to their GPUs, and on Google Cloud their local SSDs.
pub async fn described(conn: &mut PgConnection, cloud: Cloud) -> Result<HashSet<String>> {
    let keys = sqlx::query_scalar!(
        "SELECT type_key FROM instance_types WHERE cloud = $1 AND gpus IS NOT NULL
           AND (cloud <> 'gcp' OR local_ssd_gib IS NOT NULL)",
        cloud.as_str()
    );
    Ok(keys.fetch_all(conn).await?.into_iter().collect())
}

/// By cloud and name.
pub async fn list(
    conn: &mut PgConnection,
    cloud: Option<&str>,
    name: Option<&str>,
    after: Option<(String, String)>,
    rows: i64,
) -> Result<Vec<InstanceType>> {
    let (after_cloud, after_name) = after.unzip();
    sqlx::query_as!(
        InstanceType,
        "SELECT cloud, name, vcpus, memory_mib, arch, gpus, gpu_model, local_ssd_gib FROM instance_types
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

pub async fn count(conn: &mut PgConnection) -> Result<i64> {
    sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM instance_types"#)
        .fetch_one(conn)
        .await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::example::Ledger;

    #[tokio::test]
    async fn a_type_that_is_listed_twice_is_stored_once_and_reported_only_when_it_changes() {
        let ledger = Ledger::new().await;
        let conn = &mut ledger.db.acquire().await.unwrap();
        let with_memory = InstanceType {
            memory_mib: Some(8_192),
            ..InstanceType::named(Cloud::Azure, "Standard_D2s_v3")
        };
        let with_gpus = InstanceType {
            gpus: Some(0),
            ..InstanceType::named(Cloud::Azure, "standard_d2s_v3")
        };

        assert_eq!(
            upsert(conn, &[with_memory.clone(), with_gpus])
                .await
                .unwrap(),
            ["standard_d2s_v3"]
        );
        let stored = list(conn, Some("azure"), None, None, 10).await.unwrap();
        assert_eq!(
            stored,
            [InstanceType {
                gpus: Some(0),
                ..with_memory.clone()
            }]
        );

        let larger = InstanceType {
            memory_mib: Some(16_384),
            ..with_memory.clone()
        };
        assert!(upsert(conn, &[with_memory]).await.unwrap().is_empty());
        assert_eq!(upsert(conn, &[larger]).await.unwrap(), ["standard_d2s_v3"]);
    }
}
