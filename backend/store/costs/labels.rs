//! The node labels that costs can be grouped by.

use sqlx::{PgConnection, Result};

use crate::domain::base::time::Time;
use crate::store::prices::changes;

pub async fn labels(conn: &mut PgConnection) -> Result<Vec<String>> {
    sqlx::query_scalar!("SELECT key FROM cost_labels ORDER BY key")
        .fetch_all(conn)
        .await
}

/// Chooses the labels that costs can be grouped by. A new one sends every node through the queue.
pub async fn set_labels(conn: &mut PgConnection, keys: &[String]) -> Result<()> {
    let added = sqlx::query!(
        "WITH dropped AS (DELETE FROM cost_labels WHERE key <> ALL($1)) INSERT INTO cost_labels SELECT unnest($1::text[]) ON CONFLICT DO NOTHING",
        keys
    );
    if added.execute(&mut *conn).await?.rows_affected() > 0 {
        changes::of_everything(conn, None, Time::default()).await?;
    }
    Ok(())
}
