//! The cloud accounts that users have added.

use sqlx::{PgConnection, Result};

use crate::domain::accounts::account::{CloudAccount, NewCloudAccount};
use crate::domain::base::ids::{self, CloudAccountId};

/// The constraint that a second account of the same name breaks.
pub const NAME_TAKEN: &str = "cloud_accounts_name";

/// Lists the accounts by name.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<CloudAccount>> {
    sqlx::query_as!(
        CloudAccount,
        r#"SELECT id, name, cloud, scope, regions, role_arn, created_at,
                  credentials IS NOT NULL AS "has_credentials!"
           FROM cloud_accounts
           ORDER BY name"#
    )
    .fetch_all(conn)
    .await
}

/// An account's encrypted credentials, if it has any of its own.
pub async fn credentials(conn: &mut PgConnection, id: CloudAccountId) -> Result<Option<Vec<u8>>> {
    let found = sqlx::query_scalar!("SELECT credentials FROM cloud_accounts WHERE id = $1", id.0)
        .fetch_optional(conn)
        .await?;
    Ok(found.flatten())
}

/// Adds an account. The `credentials` must be encrypted.
pub async fn insert(
    conn: &mut PgConnection,
    new: &NewCloudAccount,
    credentials: Option<&[u8]>,
) -> Result<CloudAccountId> {
    let id: CloudAccountId = ids::fresh();
    sqlx::query!(
        "INSERT INTO cloud_accounts (id, name, cloud, scope, regions, role_arn, credentials)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
        id.0,
        new.name.trim(),
        new.cloud.as_str(),
        new.scope,
        &new.regions,
        new.role_arn,
        credentials,
    )
    .execute(conn)
    .await?;
    Ok(id)
}

/// Replaces all of an account but its cloud. The `credentials` must be encrypted.
pub async fn update(
    conn: &mut PgConnection,
    id: CloudAccountId,
    new: &NewCloudAccount,
    credentials: Option<&[u8]>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE cloud_accounts
         SET name = $2, scope = $3, regions = $4, role_arn = $5, credentials = $6
         WHERE id = $1",
        id.0,
        new.name.trim(),
        new.scope,
        &new.regions,
        new.role_arn,
        credentials,
    )
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn delete(conn: &mut PgConnection, id: CloudAccountId) -> Result<()> {
    sqlx::query!("DELETE FROM cloud_accounts WHERE id = $1", id.0)
        .execute(conn)
        .await?;
    Ok(())
}
