//! Storing where users overrule the advisors: corrected versions, and dismissed advisories.

use sqlx::{PgConnection, Result};

use crate::domain::advisories::component::Component;
use crate::domain::base::ids::ClusterId;

/// Sets the version of a component. With `None`, the detected version holds again.
pub async fn correct(
    conn: &mut PgConnection,
    cluster: ClusterId,
    component: Component,
    version: Option<&str>,
) -> Result<()> {
    let statement = match version {
        Some(version) => sqlx::query!(
            "INSERT INTO corrected_versions (cluster_id, component, version)
             VALUES ($1, $2, $3)
             ON CONFLICT (cluster_id, component) DO UPDATE SET version = excluded.version",
            cluster.0,
            component.as_str(),
            version,
        ),
        None => sqlx::query!(
            "DELETE FROM corrected_versions WHERE cluster_id = $1 AND component = $2",
            cluster.0,
            component.as_str(),
        ),
    };
    statement.execute(conn).await?;
    Ok(())
}

/// Sets an advisory aside for a reason. With `None`, the advisory is brought back.
pub async fn dismiss(
    conn: &mut PgConnection,
    cluster: ClusterId,
    advisory: &str,
    reason: Option<&str>,
    dismissed_by: &str,
) -> Result<()> {
    let statement = match reason {
        Some(reason) => sqlx::query!(
            "INSERT INTO dismissals (cluster_id, advisory, reason, dismissed_by)
             VALUES ($1, $2, $3, $4)
             ON CONFLICT (cluster_id, advisory) DO UPDATE
             SET reason = excluded.reason,
                 dismissed_by = excluded.dismissed_by,
                 dismissed_at = excluded.dismissed_at",
            cluster.0,
            advisory,
            reason,
            dismissed_by,
        ),
        None => sqlx::query!(
            "DELETE FROM dismissals WHERE cluster_id = $1 AND advisory = $2",
            cluster.0,
            advisory,
        ),
    };
    statement.execute(conn).await?;
    Ok(())
}
