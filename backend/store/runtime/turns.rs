//! Taking turns at changing a cluster, across replicas.

use sqlx::{Connection, PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::store::postgres::pool::Db;

/// The right to change one cluster. It is a lock on a connection of its own, so it ends at the
/// latest with its process.
pub struct Turn(PgConnection);

impl Turn {
    /// Takes the turn, or returns `None` while someone else has it. It does not wait, because each
    /// waiter would then hold a connection.
    pub async fn try_take(db: &Db, cluster: ClusterId) -> Result<Option<Self>> {
        // This lock ends with its statement, so a look at a taken turn costs no connection.
        let mut pooled = db.acquire().await?;
        let is_free = sqlx::query_scalar!(
            r#"SELECT pg_try_advisory_xact_lock(hashtext('nodeledger applies'), hashtext($1))
                   AS "is_free!""#,
            cluster.to_string(),
        )
        .fetch_one(&mut *pooled)
        .await?;
        if !is_free {
            return Ok(None);
        }

        // The connection leaves the pool first. Otherwise a caller that is cancelled could return
        // it to the pool with the lock still on it.
        let mut conn = pooled.detach();
        let has_turn = sqlx::query_scalar!(
            r#"SELECT pg_try_advisory_lock(hashtext('nodeledger applies'), hashtext($1))
                   AS "has_turn!""#,
            cluster.to_string(),
        )
        .fetch_one(&mut conn)
        .await?;

        if !has_turn {
            conn.close().await?;
            return Ok(None);
        }
        Ok(Some(Self(conn)))
    }

    /// Ends the turn. Dropping it does so too, but Postgres then logs a broken connection.
    pub async fn end(self) {
        let _ = self.0.close().await;
    }
}
