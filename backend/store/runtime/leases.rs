//! Which process collects which cluster.
//!
//! A lease is free once it has not been renewed for [`TERM`], which frees that of a frozen process.
//! It is also free once its holder's advisory lock is gone, which frees that of a dead process at
//! once. Just after Postgres has started, both are true of every holder, so a replica then leaves
//! the others time to come back.

use std::time::Duration;

use sqlx::{Connection, PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time;
use crate::store::ingest::watches;
use crate::store::postgres::columns::column;
use crate::store::postgres::pool::Db;

/// How long a lease lasts without being renewed.
pub const TERM: Duration = Duration::from_secs(20);

/// For this long after Postgres has started, no process takes a lease from another.
const TIME_TO_RECONNECT: Duration = Duration::from_secs(10);

/// The right to store what one cluster reports.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub cluster: ClusterId,
    /// Each change of holder raises the stored epoch, which makes earlier leases void.
    epoch: i64,
}

/// Who a process is, for its whole life.
#[derive(Clone)]
pub struct Identity {
    key: i64,
    /// A name that is the same for all processes that can reach the same clusters.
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
        // The lock is shared, because Postgres may not have noticed yet that this process's last
        // connection is dead.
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

    /// How many processes share the clusters. Each asks every second, so one that has frozen soon
    /// stops counting.
    pub async fn count_holders(&mut self) -> Result<usize> {
        let holders = sqlx::query_scalar!(
            r#"SELECT count(*) AS "holders!"
               FROM pg_stat_activity
               WHERE datname = current_database()
                 AND application_name = $1
                 AND query_start > now() - interval '10 seconds'"#,
            self.identity.team,
        )
        .fetch_one(&mut self.conn)
        .await?;
        Ok(holders.max(1) as usize)
    }

    /// Leaves these clusters to another process.
    pub async fn release(&mut self, clusters: &[ClusterId]) -> Result<()> {
        sqlx::query!(
            "UPDATE leases SET holder = NULL WHERE holder = $1 AND cluster_id = ANY($2)",
            self.identity.key,
            &column(clusters, |cluster| cluster.0),
        )
        .execute(&mut self.conn)
        .await?;
        Ok(())
    }

    /// Takes the leases of up to `most` of these clusters, where they are free or its own already.
    /// Nothing is known of a cluster that was just taken, so its watches go back to `syncing`.
    pub async fn take(&mut self, clusters: &[ClusterId], most: usize) -> Result<Vec<Lease>> {
        if clusters.is_empty() || most == 0 {
            return Ok(Vec::new());
        }
        let mut tx = self.conn.begin().await?;
        let taken = sqlx::query_file_as!(
            Lease,
            "backend/store/runtime/sql/take_leases.sql",
            self.identity.key,
            &column(clusters, |cluster| cluster.0),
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
        tx.commit().await?;
        Ok(taken)
    }
}

/// Renews a lease, and keeps others from taking it until the transaction ends. Returns false if the
/// lease has passed to another process, and then nothing may be written under it.
pub async fn renew(conn: &mut PgConnection, lease: Lease) -> Result<bool> {
    let renewed = sqlx::query!(
        "UPDATE leases SET renewed_at = now() WHERE cluster_id = $1 AND epoch = $2",
        lease.cluster.0,
        lease.epoch,
    )
    .execute(conn)
    .await?;
    Ok(renewed.rows_affected() > 0)
}

/// Keeps the cluster's collector from writing until the transaction ends.
pub async fn lock(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!(
        "SELECT FROM leases WHERE cluster_id = $1 FOR NO KEY UPDATE",
        cluster.0
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Takes a cluster from its collector, whose next write fails. Its watches go back to `syncing`.
pub async fn revoke(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    sqlx::query!(
        "UPDATE leases SET holder = NULL, epoch = epoch + 1, renewed_at = now()
         WHERE cluster_id = $1",
        cluster.0
    )
    .execute(&mut *conn)
    .await?;
    watches::reset(conn, cluster).await
}

/// Gives up on a cluster that no process will collect, and records why. Returns false if another
/// process holds its lease.
pub async fn abandon(conn: &mut PgConnection, cluster: ClusterId, problem: &str) -> Result<bool> {
    // The lock on a holder's key can be taken only if that holder has died.
    let free_lease = sqlx::query!(
        "SELECT FROM leases
         WHERE cluster_id = $1 AND (holder IS NULL OR pg_try_advisory_xact_lock(holder))
         FOR UPDATE",
        cluster.0,
    )
    .fetch_optional(&mut *conn)
    .await?;
    if free_lease.is_none() {
        return Ok(false);
    }

    watches::disconnect(conn, cluster, problem, time::now()).await?;
    Ok(true)
}
