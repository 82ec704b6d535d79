//! The labels of nodes and pods that an admin has chosen to group costs by.

use sqlx::{PgConnection, Result};

use crate::domain::base::time::Time;
use crate::domain::costs::labels::CostLabels;
use crate::store::prices::changes;

/// The keys of the chosen labels, sorted.
pub async fn labels(conn: &mut PgConnection) -> Result<CostLabels> {
    sqlx::query_as!(
        CostLabels,
        r#"SELECT ARRAY(SELECT key FROM cost_labels ORDER BY key) AS "keys!",
                  ARRAY(SELECT key FROM cost_pod_labels ORDER BY key) AS "pod_keys!""#
    )
    .fetch_one(conn)
    .await
}

/// Chooses the node labels. A new one changes the slices, and so has every node priced again.
pub async fn set_labels(conn: &mut PgConnection, keys: &[String]) -> Result<()> {
    let added = sqlx::query!(
        "WITH dropped_labels AS (DELETE FROM cost_labels WHERE key <> ALL($1))
         INSERT INTO cost_labels (key) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING",
        keys
    )
    .execute(&mut *conn)
    .await?;

    if added.rows_affected() > 0 {
        changes::of_everything(conn, None, Time::UNIX_EPOCH).await?;
    }
    Ok(())
}

/// Chooses the pod labels. Owners have all their labels already, so nothing is summed again.
pub async fn set_pod_labels(conn: &mut PgConnection, keys: &[String]) -> Result<()> {
    sqlx::query!(
        "WITH dropped_labels AS (DELETE FROM cost_pod_labels WHERE key <> ALL($1))
         INSERT INTO cost_pod_labels (key) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING",
        keys
    )
    .execute(conn)
    .await?;
    Ok(())
}
