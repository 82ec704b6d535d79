//! Which process collects which cluster.
//!
//! A lease is free when it has not been renewed for [`TERM`], which covers a frozen holder, or when
//! the holder's advisory lock is gone, which covers a dead one at once. Neither says anything just after Postgres
//! has started, so a replica then leaves the others time to come back.

use std::time::Duration;

use sqlx::{Connection, PgConnection, PgPool as Db, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time;
use crate::store::ingest::watches;

pub const TERM: Duration = Duration::from_secs(20);

const TIME_TO_RECONNECT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub cluster: ClusterId,
    epoch: i64,
}

/// Who a process is, for its whole life.
#[derive(Clone)]
pub struct Identity {
    key: i64,
    /// The same for processes that can reach the same clusters.
    team: String,
    /// Whether no other process can be using the database.
    is_alone: bool,
}

impl Identity {
    pub fn new(team: u64, is_alone: bool) -> Self {
        Self {
            key: rand::random(),
            team: format!("nodeledger leases {team:x}"),
            is_alone,
        }
    }

    /// The key of the advisory lock that the process holds for as long as it lives.
    pub fn key(&self) -> i64 {
        self.key
    }
}

/// A process that can hold leases, for as long as its connection lasts.
pub struct Holder {
    identity: Identity,
    conn: PgConnection,
}

impl Holder {
    pub async fn new(db: &Db, identity: Identity) -> Result<Self> {
        let mut conn = db.acquire().await?.detach();
        // Shared, because Postgres may not have noticed yet that this process's last connection is dead.
        sqlx::query!(
            "SELECT FROM pg_advisory_lock_shared($1), set_config('application_name', $2, false)",
            identity.key,
            identity.team
        )
        .execute(&mut conn)
        .await?;
        Ok(Self { identity, conn })
    }

    pub fn conn(&mut self) -> &mut PgConnection {
        &mut self.conn
    }

    /// How many processes share the clusters. Each asks every second, so one that has frozen soon stops counting.
    pub async fn count_holders(&mut self) -> Result<usize> {
        let holders = sqlx::query_scalar!(
            r#"SELECT count(*) AS "holders!" FROM pg_stat_activity
               WHERE datname = current_database() AND application_name = $1 AND query_start > now() - interval '10 seconds'"#,
            self.identity.team,
        );
        Ok(holders.fetch_one(&mut self.conn).await?.max(1) as usize)
    }

    /// Leaves these clusters to another process.
    pub async fn release(&mut self, clusters: &[ClusterId]) -> Result<()> {
        let clusters = Vec::from_iter(clusters.iter().map(|id| id.0));
        let released = sqlx::query!(
            "UPDATE leases SET holder = NULL WHERE holder = $1 AND cluster_id = ANY($2)",
            self.identity.key,
            &clusters
        );
        released.execute(&mut self.conn).await.map(drop)
    }

    /// Takes at `most` so many of the leases of these clusters that are free or already its own.
    /// Nothing is known of a cluster that was just taken, so its watches go back to `syncing`.
    pub async fn take(&mut self, clusters: &[ClusterId], most: usize) -> Result<Vec<Lease>> {
        if clusters.is_empty() || most == 0 {
            return Ok(Vec::new());
        }
        let mut tx = self.conn.begin().await?;
        let taken = sqlx::query_as!(
            Lease,
            "WITH free AS MATERIALIZED (
                 SELECT cluster_id FROM leases
                 WHERE cluster_id = ANY($2)
                   AND (holder IS NULL OR holder = $1 OR ($5 OR pg_postmaster_start_time() < now() - make_interval(secs => $6))
                        AND (renewed_at < now() - make_interval(secs => $3) OR pg_try_advisory_xact_lock(holder)))
                 LIMIT $4 FOR UPDATE SKIP LOCKED
             )
             UPDATE leases SET holder = $1, epoch = epoch + 1, renewed_at = now() WHERE cluster_id IN (TABLE free)
             RETURNING cluster_id AS cluster, epoch",
            self.identity.key,
            &clusters.iter().map(|id| id.0).collect::<Vec<_>>(),
            TERM.as_secs_f64(),
            most as i64,
            self.identity.is_alone,
            TIME_TO_RECONNECT.as_secs_f64(),
        )
        .fetch_all(&mut *tx)
        .await?;
        for lease in &taken {
            watches::reset(&mut tx, lease.cluster).await?;
        }
        tx.commit().await.map(|()| taken)
    }
}

/// The fence: renews the lease and keeps it until the transaction ends. False if it has passed to another.
pub async fn renew(conn: &mut PgConnection, lease: Lease) -> Result<bool> {
    let renewed = sqlx::query!(
        "UPDATE leases SET renewed_at = now() WHERE cluster_id = $1 AND epoch = $2",
        lease.cluster.0,
        lease.epoch,
    );
    Ok(renewed.execute(conn).await?.rows_affected() > 0)
}

/// Keeps the cluster's collector from writing until the transaction ends.
pub async fn lock(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!(
        "SELECT FROM leases WHERE cluster_id = $1 FOR NO KEY UPDATE",
        cluster.0
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Takes a cluster from its collector, whose next write fails, and marks it as syncing for the next one.
pub async fn revoke(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!(
        "UPDATE leases SET holder = NULL, epoch = epoch + 1, renewed_at = now() WHERE cluster_id = $1",
        cluster.0
    )
    .execute(&mut *conn)
    .await?;
    watches::reset(conn, cluster).await
}

/// Gives up on a cluster that no process will collect, and says why. False if another process has it.
pub async fn abandon(conn: &mut PgConnection, cluster: ClusterId, problem: &str) -> Result<bool> {
    let free = sqlx::query!(
        "SELECT FROM leases WHERE cluster_id = $1 AND (holder IS NULL OR pg_try_advisory_xact_lock(holder)) FOR UPDATE",
        cluster.0,
    );
    let is_free = free.fetch_optional(&mut *conn).await?.is_some();
    if is_free {
        watches::disconnect(conn, cluster, problem, time::now()).await?;
    }
    Ok(is_free)
}
