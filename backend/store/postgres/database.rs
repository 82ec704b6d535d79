//! The connections to Postgres, in a separate pool for each kind of work.
//!
//! One kind of work can use up only its own pool. So however many readers are slow or stuck,
//! collectors still store what they see, and the health check still answers.

use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{
    AssertSqlSafe, Connection, Executor, PgConnection, PgPool, Postgres, Result, Transaction,
};
use tokio::time::timeout;

use crate::store::postgres::connect;

/// The size and the time limits of one pool.
#[derive(Clone, Copy)]
pub struct PoolLimits {
    pub connections: u32,
    /// How long work waits for a free connection.
    pub longest_wait: Duration,
    /// How long one statement may run, including its waits for locks.
    pub longest_statement: Duration,
}

pub const READS: PoolLimits = PoolLimits {
    connections: 8,
    longest_wait: Duration::from_secs(5),
    longest_statement: Duration::from_secs(30),
};

const WRITES: PoolLimits = PoolLimits {
    connections: 3,
    longest_wait: Duration::from_secs(30),
    longest_statement: Duration::from_mins(10),
};

const SIGN_IN: PoolLimits = PoolLimits {
    connections: 2,
    longest_wait: Duration::from_secs(5),
    longest_statement: Duration::from_secs(30),
};

const COLLECTORS: PoolLimits = PoolLimits {
    connections: 5,
    longest_wait: Duration::from_secs(5),
    longest_statement: Duration::from_mins(5),
};

const BACKGROUND: PoolLimits = PoolLimits {
    connections: 4,
    longest_wait: Duration::from_secs(30),
    longest_statement: Duration::from_mins(10),
};

const HEALTH: PoolLimits = PoolLimits {
    connections: 1,
    longest_wait: Duration::from_secs(5),
    longest_statement: Duration::from_secs(5),
};

const SESSION_SETTINGS: &str = include_str!("sql/session_settings.sql");

/// A connection that comes back to its pool and does not answer within this time is still running
/// a statement that nobody waits for.
const LONGEST_RETURN: Duration = Duration::from_millis(500);

/// All pools of one process. It is cheap to clone.
#[derive(Clone)]
pub struct Database {
    /// For requests that only read.
    pub reads: PgPool,
    /// For requests that change something, imports among them.
    pub writes: PgPool,
    /// For finding out who sent a request, and whether its form was sent before. Slow readers
    /// cannot hold up either.
    pub sign_in: PgPool,
    /// For storing what clusters report.
    pub collectors: PgPool,
    /// For jobs, tasks and the upkeep of the ledger.
    pub background: PgPool,
    /// For the readiness check.
    pub health: PgPool,
}

impl Database {
    /// Brings the schema up to date, and prepares the pools. They connect when they are first used.
    pub async fn open(options: &PgConnectOptions) -> anyhow::Result<Self> {
        connect::migrate(options).await?;
        Ok(Self {
            reads: pool(options, READS),
            writes: pool(options, WRITES),
            sign_in: pool(options, SIGN_IN),
            collectors: pool(options, COLLECTORS),
            background: pool(options, BACKGROUND),
            health: pool(options, HEALTH),
        })
    }

    /// Begins a read whose statements all see the database as it was at one moment.
    pub async fn snapshot(&self) -> Result<Transaction<'static, Postgres>> {
        self.reads
            .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            .await
    }

    pub async fn close(&self) {
        tokio::join!(
            self.reads.close(),
            self.writes.close(),
            self.sign_in.close(),
            self.collectors.close(),
            self.background.close(),
            self.health.close(),
        );
    }
}

fn pool(options: &PgConnectOptions, limits: PoolLimits) -> PgPool {
    PgPoolOptions::new()
        .max_connections(limits.connections)
        .acquire_timeout(limits.longest_wait)
        // A refusal says so by itself, and a flood of them must not fill the log.
        .acquire_slow_threshold(Duration::MAX)
        .after_connect(move |conn, _| Box::pin(set_up_session(conn, limits)))
        .after_release(|conn, _| Box::pin(is_idle(conn)))
        .connect_lazy_with(connect::adjusted(options))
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
