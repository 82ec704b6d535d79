//! What is stored about clusters that were rebuilt, and so have a new UID.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, PreviewId};

/// Takes the UID from an archived cluster, so that another cluster can carry on with it.
pub async fn release_uid(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!("UPDATE clusters SET uid = NULL WHERE id = $1", cluster.0)
        .execute(conn)
        .await?;
    Ok(())
}

/// Notes which UID the cluster had when a preview was made for it.
pub async fn bind_preview(
    conn: &mut PgConnection,
    preview: PreviewId,
    uid: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE previews SET cluster_uid = $2 WHERE id = $1",
        preview.0,
        uid
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The UID that the cluster had when a preview was made for it, if that was known.
pub async fn uid_of_preview(conn: &mut PgConnection, preview: PreviewId) -> Result<Option<String>> {
    sqlx::query_scalar!("SELECT cluster_uid FROM previews WHERE id = $1", preview.0)
        .fetch_one(conn)
        .await
}
