//! Storing the zones in which each account can launch each instance type.

use std::collections::{BTreeMap, HashMap};

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::accounts::account::CloudAccount;
use crate::domain::base::ids::ClusterId;

/// Replaces what an account offers in a region. `zones` is by the key of a type. Needs a
/// transaction.
pub async fn replace(
    conn: &mut PgConnection,
    account: &CloudAccount,
    region: &str,
    zones: &BTreeMap<String, Vec<String>>,
) -> Result<()> {
    sqlx::query!(
        "DELETE FROM type_offerings WHERE account_id = $1 AND region = $2",
        account.id.0,
        region,
    )
    .execute(&mut *conn)
    .await?;

    // A job can run twice at once, and both runs then have the same rows.
    sqlx::query!(
        "INSERT INTO type_offerings (account_id, region, cloud, type_key, zones)
         SELECT $1, $2, $3, key, ARRAY(SELECT jsonb_array_elements_text(value))
         FROM jsonb_each($4)
         ON CONFLICT DO NOTHING",
        account.id.0,
        region,
        account.cloud.as_str(),
        Json(zones) as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The zones of each type by its key, for the account that has a cluster's machines. Another
/// account's are of no use, since its zones have other names.
pub async fn of_cluster(
    conn: &mut PgConnection,
    cluster: ClusterId,
    region: &str,
) -> Result<HashMap<String, Vec<String>>> {
    let rows = sqlx::query!(
        "SELECT o.type_key, o.zones
         FROM type_offerings o
         JOIN account_clusters a USING (account_id, region)
         WHERE a.cluster_id = $1 AND o.region = $2
         ORDER BY o.account_id",
        cluster.0,
        region,
    )
    .fetch_all(conn)
    .await?;
    Ok(rows
        .into_iter()
        .map(|row| (row.type_key, row.zones))
        .collect())
}
