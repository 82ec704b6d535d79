//! The connections to Postgres, in a separate pool for each kind of work.
//!
//! One kind of work can use up only its own pool. So however many readers are slow or stuck,
//! collectors still store what they see, and the health check still answers.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Postgres, Result, Transaction};

use crate::store::postgres::connect;
use crate::store::postgres::pool::{Db, PoolLimits};

pub const READS: PoolLimits = PoolLimits {
    connections: 8,
    longest_wait: Duration::from_secs(5),
    longest_statement: Duration::from_secs(30),
};

pub const WRITES: PoolLimits = PoolLimits {
    connections: 3,
    longest_wait: Duration::from_secs(30),
    longest_statement: Duration::from_mins(10),
};

pub const IMPORTS: PoolLimits = PoolLimits {
    connections: 3,
    longest_wait: Duration::from_mins(10),
    longest_statement: Duration::from_mins(10),
};

const BRIEF: PoolLimits = PoolLimits {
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

const METRICS: PoolLimits = PoolLimits {
    connections: 1,
    ..READS
};

const HEALTH: PoolLimits = PoolLimits {
    connections: 1,
    longest_wait: Duration::from_secs(5),
    longest_statement: Duration::from_secs(5),
};

/// All pools of one process. It is cheap to clone.
#[derive(Clone)]
pub struct Database {
    /// For requests that only read.
    pub reads: Db,
    /// For requests that change something.
    pub writes: Db,
    /// For importing and deleting bills and prices. These take turns and can take minutes, which
    /// must hold up no sign-in and no apply.
    pub imports: Db,
    /// For short statements that must never wait behind slow ones: finding out who sent a request,
    /// noticing a form that is sent twice, and the signs of life of running jobs.
    pub brief: Db,
    /// For storing what clusters report.
    pub collectors: Db,
    /// For jobs, tasks and the upkeep of the ledger.
    pub background: Db,
    /// For Prometheus, which must see the server most of all when readers overload it.
    pub metrics: Db,
    /// For the readiness check.
    pub health: Db,
}

impl Database {
    /// Brings the schema up to date, and prepares the pools. They connect when they are first used.
    pub async fn open(options: &PgConnectOptions) -> anyhow::Result<Self> {
        connect::migrate(options).await?;
        Ok(Self {
            reads: Db::new(options, READS),
            writes: Db::new(options, WRITES),
            imports: Db::new(options, IMPORTS),
            brief: Db::new(options, BRIEF),
            collectors: Db::new(options, COLLECTORS),
            background: Db::new(options, BACKGROUND),
            metrics: Db::new(options, METRICS),
            health: Db::new(options, HEALTH),
        })
    }

    /// Begins a read whose statements all see the database as it was at one moment.
    pub async fn snapshot(&self) -> Result<Transaction<'static, Postgres>> {
        self.reads.begin_snapshot().await
    }

    pub async fn close(&self) {
        tokio::join!(
            self.reads.close(),
            self.writes.close(),
            self.imports.close(),
            self.brief.close(),
            self.collectors.close(),
            self.background.close(),
            self.metrics.close(),
            self.health.close(),
        );
    }
}
