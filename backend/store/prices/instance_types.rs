//! Storing the facts about instance types, such as their vCPUs and GPUs.

use std::collections::{BTreeMap, HashSet};

use rust_decimal::Decimal;
use sqlx::{PgConnection, Result};

use crate::domain::base::cloud::Cloud;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::store::postgres::columns::column;
use crate::store::prices::changes;

const TYPES_PER_STATEMENT: usize = 5_000;

/// Stores facts, and returns the keys of the types that are new or have changed. A fact that one
/// source lacks stays as another source gave it.
pub async fn upsert(conn: &mut PgConnection, types: &[InstanceType]) -> Result<Vec<String>> {
    let mut changed_keys = Vec::new();
    for chunk in merged(types).chunks(TYPES_PER_STATEMENT) {
        changed_keys.extend(upsert_merged(conn, chunk).await?);
    }
    outdate_gpu_counts(conn, &changed_keys).await?;

    // Google Cloud prices a machine by its cores and memory, so there new facts change prices.
    let has_google_types = types.iter().any(|facts| facts.cloud == Cloud::Gcp.as_str());
    if has_google_types && !changed_keys.is_empty() {
        changes::of_types(conn, &changed_keys).await?;
    }
    Ok(changed_keys)
}

/// Merges the descriptions of each type into one. The clouds list a type for each place that has
/// it, and Postgres refuses a key twice in one upsert.
///
/// The types come in the order of their keys, so that two writers cannot deadlock.
fn merged(types: &[InstanceType]) -> Vec<InstanceType> {
    let mut by_key: BTreeMap<_, InstanceType> = BTreeMap::new();
    for facts in types {
        let key = (facts.cloud.as_str(), type_key(&facts.name));
        let all_facts = match by_key.remove(&key) {
            Some(earlier) => earlier.filled_from(facts),
            None => facts.clone(),
        };
        by_key.insert(key, all_facts);
    }
    by_key.into_values().collect()
}

/// Stores types in one statement, and returns the keys of those that are new or have changed.
async fn upsert_merged(conn: &mut PgConnection, types: &[InstanceType]) -> Result<Vec<String>> {
    sqlx::query_file_scalar!(
        "backend/store/prices/sql/upsert_instance_types.sql",
        &column(types, |facts| facts.cloud.as_str()) as &[&str],
        &column(types, |facts| type_key(&facts.name)),
        &column(types, |facts| facts.name.as_str()) as &[&str],
        &column(types, |facts| facts.vcpus) as &[Option<Decimal>],
        &column(types, |facts| facts.memory_mib) as &[Option<i64>],
        &column(types, |facts| facts.arch.as_deref()) as &[Option<&str>],
        &column(types, |facts| facts.gpus) as &[Option<i32>],
        &column(types, |facts| facts.gpu_model.as_deref()) as &[Option<&str>],
        &column(types, |facts| facts.local_ssd_gib) as &[Option<i64>],
        &column(types, |facts| facts.max_pods) as &[Option<i32>],
        &column(types, |facts| facts.instance_store_gb) as &[Option<i64>],
    )
    .fetch_all(conn)
    .await
}

/// Marks the nodes whose count of GPUs these types correct, so that they are derived again.
async fn outdate_gpu_counts(conn: &mut PgConnection, keys: &[String]) -> Result<()> {
    sqlx::query_file!("backend/store/prices/sql/outdate_gpu_counts.sql", keys)
        .execute(conn)
        .await?;
    Ok(())
}

/// How many GPUs come with a type, if it is known to have some.
pub async fn gpus(conn: &mut PgConnection, cloud: Cloud, name: &str) -> Result<Option<i32>> {
    sqlx::query_scalar!(
        r#"SELECT gpus AS "gpus!" FROM instance_types
           WHERE cloud = $1 AND type_key = $2 AND gpus > 0"#,
        cloud.as_str(),
        type_key(name),
    )
    .fetch_optional(conn)
    .await
}

/// The types with these keys that prices depend on, which are only those of Google Cloud.
pub async fn of_keys(conn: &mut PgConnection, keys: &[String]) -> Result<Vec<InstanceType>> {
    sqlx::query_as!(
        InstanceType,
        "SELECT cloud, name, vcpus, memory_mib, arch, gpus, gpu_model, local_ssd_gib,
                max_pods, instance_store_gb, NULL::text[] AS zones
         FROM instance_types
         WHERE cloud = 'gcp' AND type_key = ANY($1)",
        keys
    )
    .fetch_all(conn)
    .await
}

/// The keys of a cloud's types whose GPUs are known, and on Google Cloud their local SSDs too.
pub async fn described(conn: &mut PgConnection, cloud: Cloud) -> Result<HashSet<String>> {
    let keys = sqlx::query_scalar!(
        "SELECT type_key FROM instance_types
         WHERE cloud = $1 AND gpus IS NOT NULL AND (cloud <> 'gcp' OR local_ssd_gib IS NOT NULL)",
        cloud.as_str()
    )
    .fetch_all(conn)
    .await?;
    Ok(HashSet::from_iter(keys))
}

/// A page of the types, by cloud and name. `after` has those two of the last type on the page
/// before.
pub async fn list(
    conn: &mut PgConnection,
    cloud: Option<&str>,
    name: Option<&str>,
    after: Option<(String, String)>,
    rows: i64,
) -> Result<Vec<InstanceType>> {
    let (after_cloud, after_name) = after.unzip();
    sqlx::query_file_as!(
        InstanceType,
        "backend/store/prices/sql/list_instance_types.sql",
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
        let with_both = InstanceType {
            gpus: Some(0),
            ..with_memory.clone()
        };
        let with_more_memory = InstanceType {
            memory_mib: Some(16_384),
            ..with_memory.clone()
        };

        let listed_twice = [with_memory.clone(), with_gpus];
        let changed = upsert(conn, &listed_twice).await.unwrap();
        assert_eq!(changed, ["standard_d2s_v3"]);
        let stored = list(conn, Some("azure"), None, None, 10).await.unwrap();
        assert_eq!(stored, [with_both]);

        let changed = upsert(conn, &[with_memory]).await.unwrap();
        assert!(changed.is_empty());

        let changed = upsert(conn, &[with_more_memory]).await.unwrap();
        assert_eq!(changed, ["standard_d2s_v3"]);
    }
}
