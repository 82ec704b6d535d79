//! Storing installs, which are the Deployments of software that has advisories.

use sqlx::{PgConnection, Result};

use crate::domain::advisories::facts::Install;
use crate::domain::base::ids::ClusterId;

/// Replaces what is stored for the Deployment with this UID. Pass `None` if it was deleted.
pub async fn see_install(
    conn: &mut PgConnection,
    cluster: ClusterId,
    uid: &str,
    install: Option<&Install>,
) -> Result<()> {
    sqlx::query!(
        "DELETE FROM installs WHERE cluster_id = $1 AND uid = $2",
        cluster.0,
        uid
    )
    .execute(&mut *conn)
    .await?;

    let Some(install) = install else {
        return Ok(());
    };
    sqlx::query!(
        "INSERT INTO installs
             (cluster_id, uid, component, namespace, name, version, consolidates_spot)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
        cluster.0,
        uid,
        install.component.as_str(),
        install.namespace,
        install.name,
        install.version,
        install.consolidates_spot,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes the installs that a complete list lacked. `present` holds the UIDs that it had.
pub async fn keep_installs(
    conn: &mut PgConnection,
    cluster: ClusterId,
    present: &[String],
) -> Result<()> {
    sqlx::query!(
        "DELETE FROM installs WHERE cluster_id = $1 AND uid <> ALL($2)",
        cluster.0,
        present
    )
    .execute(conn)
    .await?;
    Ok(())
}
