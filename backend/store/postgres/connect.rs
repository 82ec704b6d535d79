//! Connecting to Postgres, and bringing its schema up to date.

use std::time::Duration;

use anyhow::{Context, anyhow};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool as Db, Result, Row};

use crate::domain::base::text::root_cause;

pub const OLDEST_POSTGRES: u32 = 14;

/// Optional filters are written `$1 IS NULL OR ...`, which only a plan for the given values handles well.
/// Memoize clears a table as large as the whole join would need, even under a small `LIMIT`.
/// The time-outs free the locks of a process that froze in a transaction.
const SESSION: &str =
    "SET plan_cache_mode = force_custom_plan; SET jit = off; SET enable_memoize = off; SET work_mem = '16MB'; SET timezone = 'UTC';
    SET idle_in_transaction_session_timeout = '20s'; SET tcp_user_timeout = '20s'";

pub static MIGRATOR: Migrator = sqlx::migrate!();

/// PgBouncer refuses `extra_float_digits`, which sqlx would send, and whose default has been exact since Postgres 12.
fn adjusted(options: &PgConnectOptions) -> PgConnectOptions {
    options
        .clone()
        .application_name("nodeledger")
        .extra_float_digits(None)
        .disable_statement_logging()
}

pub async fn connect(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    let place = format!("{}:{}", options.get_host(), options.get_port());
    let attempt = tokio::time::timeout(
        Duration::from_secs(10),
        PgConnection::connect_with(&adjusted(options)),
    )
    .await;
    let conn = attempt.map_err(|_| "no answer in 10 s".to_owned()).and_then(|result| result.map_err(|error| root_cause(&error))).map_err(|cause| {
        anyhow!("cannot connect to Postgres at {place}: {cause}. Check that it is running, and that --database-url is right")
    })?;
    if conn
        .server_version_num()
        .is_some_and(|version| version / 10_000 < OLDEST_POSTGRES)
    {
        anyhow::bail!(
            "Postgres at {place} is too old; nodeledger needs version {OLDEST_POSTGRES} or later"
        );
    }
    Ok(conn)
}

/// Connects, and brings the schema up to date.
pub async fn open(options: PgConnectOptions) -> anyhow::Result<Db> {
    let mut conn = connect(&options).await?;
    refuse_shared_sessions(&mut conn, &options).await?;
    match MIGRATOR.run(&mut conn).await {
        Err(MigrateError::VersionMissing(version)) => anyhow::bail!(
            "the database has migration {version}, which this nodeledger does not know. Run the newer release that wrote it"
        ),
        other => other.context(
            "cannot migrate the database. Its user must own it, and be allowed to create the extension pg_trgm \
             (on Azure, list that in the server parameter azure.extensions)",
        )?,
    }
    conn.close().await?;
    Ok(PgPoolOptions::new()
        .max_connections(16)
        .acquire_timeout(Duration::from_secs(5))
        .after_connect(|conn, _| Box::pin(async { conn.execute(SESSION).await.map(drop) }))
        .connect_lazy_with(adjusted(&options)))
}

/// Leases and settings belong to a session. A pooler in transaction mode lends one session to many connections, and
/// usually its latest, which gives it away.
async fn refuse_shared_sessions(
    conn: &mut PgConnection,
    options: &PgConnectOptions,
) -> anyhow::Result<()> {
    let mut other = connect(options).await?;
    let is_shared = session_id(conn).await? == session_id(&mut other).await?;
    other.close().await?;
    anyhow::ensure!(
        !is_shared,
        "--database-url leads to a pooler in transaction mode. Connect to Postgres directly, or set pool_mode = session"
    );
    Ok(())
}

/// Not a prepared statement, which such a pooler may not support.
async fn session_id(conn: &mut PgConnection) -> Result<i32> {
    conn.fetch_one("SELECT pg_backend_pid()").await?.try_get(0)
}

pub async fn ping(conn: &mut PgConnection) -> Result<()> {
    conn.ping().await
}

/// Claims a name for as long as the connection lasts. False if another connection has it.
pub async fn try_claim(conn: &mut PgConnection, name: &str) -> Result<bool> {
    // Locks with two keys cannot collide with those of leases, which have one.
    sqlx::query_scalar!(
        r#"SELECT pg_try_advisory_lock(0, hashtext($1)) AS "is_free!""#,
        name
    )
    .fetch_one(conn)
    .await
}
