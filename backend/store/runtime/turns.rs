//! Taking turns at changing a cluster, across replicas.

use sqlx::{Connection, PgConnection, PgPool as Db, Result};

use crate::domain::base::ids::ClusterId;

/// The right to change one cluster. It is the lock of a connection of its own, so it also ends with its process.
pub struct Turn(PgConnection);

impl Turn {
    /// `None` while someone else has it. Waiting in Postgres would hold one of the pool's connections.
    pub async fn try_take(db: &Db, cluster: ClusterId) -> Result<Option<Self>> {
        let mut conn = db.acquire().await?;
        let is_taken = sqlx::query_scalar!(
            r#"SELECT pg_try_advisory_lock(hashtext('nodeledger applies'), hashtext($1)) AS "is_taken!""#,
            cluster.to_string(),
        );
        let is_taken = is_taken.fetch_one(&mut *conn).await?;
        Ok(is_taken.then(|| Self(conn.detach())))
    }

    /// Dropping it ends it too, but Postgres then logs a broken connection.
    pub async fn end(self) {
        let _ = self.0.close().await;
    }
}
