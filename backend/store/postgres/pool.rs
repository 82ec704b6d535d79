//! One pool of connections, with its time limits.
//!
//! sqlx gives the same error whether all of a pool's connections are in use, or Postgres takes
//! none. This pool tells the two apart, since the first is worth a wait and the second is not.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{
    AssertSqlSafe, Connection, Error, Executor, PgConnection, PgPool, Postgres, Result, Transaction,
};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::store::postgres::connect;

const SESSION_SETTINGS: &str = include_str!("sql/session_settings.sql");

/// While work waits for a connection, it checks this often that Postgres still takes connections.
const BETWEEN_PROBES: Duration = Duration::from_secs(5);
const LONGEST_PROBE: Duration = Duration::from_secs(3);

/// A connection that comes back to its pool and does not answer within this time is still running
/// a statement that nobody waits for.
const LONGEST_RETURN: Duration = Duration::from_millis(500);

/// The size and the time limits of one pool.
#[derive(Clone, Copy)]
pub struct PoolLimits {
    pub connections: u32,
    /// How long work waits for a free connection. It is a multiple of 5 seconds.
    pub longest_wait: Duration,
    /// How long one statement may run, including its waits for locks.
    pub longest_statement: Duration,
}

/// The pool of one kind of work. Its clones share their connections.
#[derive(Clone)]
pub struct Db {
    pool: PgPool,
    longest_wait: Duration,
    /// When Postgres last took the connection of a probe.
    last_good_probe: Arc<Mutex<Option<Instant>>>,
}

impl Db {
    /// Prepares a pool, which connects when it is first used.
    pub fn new(options: &PgConnectOptions, limits: PoolLimits) -> Self {
        let pool = PgPoolOptions::new()
            .max_connections(limits.connections)
            .acquire_timeout(BETWEEN_PROBES)
            // A refusal says so by itself, and a flood of them must not fill the log.
            .acquire_slow_threshold(Duration::MAX)
            .after_connect(move |conn, _| Box::pin(set_up_session(conn, limits)))
            .after_release(|conn, _| Box::pin(is_idle(conn)))
            .connect_lazy_with(connect::adjusted(options));
        Self {
            pool,
            longest_wait: limits.longest_wait,
            last_good_probe: Arc::default(),
        }
    }

    pub async fn acquire(&self) -> Result<PoolConnection<Postgres>> {
        self.when_free(|| self.pool.acquire()).await
    }

    pub async fn begin(&self) -> Result<Transaction<'static, Postgres>> {
        self.when_free(|| self.pool.begin()).await
    }

    /// Begins a read whose statements all see the database as it was at one moment.
    pub async fn begin_snapshot(&self) -> Result<Transaction<'static, Postgres>> {
        let statement = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
        self.when_free(|| self.pool.begin_with(statement)).await
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }

    /// Asks the pool until a connection is free. The error is `PoolTimedOut` only if all of them
    /// stay in use.
    async fn when_free<T, Asking>(&self, ask: impl Fn() -> Asking) -> Result<T>
    where
        Asking: Future<Output = Result<T>>,
    {
        let deadline = Instant::now() + self.longest_wait;
        loop {
            // sqlx's futures are large, and would swell that of every caller.
            match Box::pin(ask()).await {
                Err(Error::PoolTimedOut) => {}
                outcome => return outcome,
            }

            let Ok(probed) = timeout(LONGEST_PROBE, Box::pin(self.probe())).await else {
                return Err(Error::Io(io::ErrorKind::TimedOut.into()));
            };
            probed?;
            if Instant::now() >= deadline {
                return Err(Error::PoolTimedOut);
            }
        }
    }

    /// Fails with Postgres's own reason if it takes no connection. Waiters share a good result, so
    /// that a flood of them does not become a flood of connections.
    async fn probe(&self) -> Result<()> {
        let mut last_good_probe = self.last_good_probe.lock().await;
        if last_good_probe.is_some_and(|at| at.elapsed() < BETWEEN_PROBES) {
            return Ok(());
        }

        let conn = PgConnection::connect_with(&self.pool.connect_options()).await?;
        conn.close().await?;
        *last_good_probe = Some(Instant::now());
        Ok(())
    }
}

async fn set_up_session(conn: &mut PgConnection, limits: PoolLimits) -> Result<()> {
    conn.execute(SESSION_SETTINGS).await?;

    let milliseconds = limits.longest_statement.as_millis();
    let time_limit = format!("SET statement_timeout = {milliseconds}");
    conn.execute(AssertSqlSafe(time_limit)).await?;
    Ok(())
}

/// Whether a connection can go back into its pool.
///
/// When a client hangs up, its request is dropped in the middle of a statement. The pool would wait
/// for that statement to end. It closes the connection instead, and Postgres then stops the work.
async fn is_idle(conn: &mut PgConnection) -> Result<bool> {
    let answer = timeout(LONGEST_RETURN, conn.ping()).await;
    Ok(matches!(answer, Ok(Ok(()))))
}
