//! Connects to Postgres, and brings its schema up to date.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Result, Row};
use tokio::time::timeout;

use crate::domain::base::text::root_cause;

pub const OLDEST_POSTGRES: u32 = 14;
const LONGEST_CONNECT: Duration = Duration::from_secs(10);

pub static MIGRATOR: Migrator = sqlx::migrate!();

/// The user's options, with what every connection of nodeledger needs.
pub fn adjusted(options: &PgConnectOptions) -> PgConnectOptions {
    options
        .clone()
        .application_name("nodeledger")
        // PgBouncer refuses this setting, and its default has been exact since Postgres 12.
        .extra_float_digits(None)
        .disable_statement_logging()
}

/// Opens a connection that belongs to no pool, and has no time limit.
pub async fn connect(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    let place = format!("{}:{}", options.get_host(), options.get_port());
    let options = adjusted(options);
    let attempt = timeout(LONGEST_CONNECT, PgConnection::connect_with(&options)).await;
    let cause = match attempt {
        Ok(Ok(conn)) => return require_supported(conn, &place),
        Ok(Err(error)) => root_cause(&error),
        Err(_) => format!("no answer in {} s", LONGEST_CONNECT.as_secs()),
    };
    bail!(
        "cannot connect to Postgres at {place}: {cause}. Check that it is running, and that \
         --database-url is right"
    )
}

fn require_supported(conn: PgConnection, place: &str) -> anyhow::Result<PgConnection> {
    if let Some(version) = conn.server_version_num() {
        let major_version = version / 10_000;
        ensure!(
            major_version >= OLDEST_POSTGRES,
            "Postgres at {place} is too old; nodeledger needs version {OLDEST_POSTGRES} or later"
        );
    }
    Ok(conn)
}

/// Runs the migrations that the database does not have yet.
pub async fn migrate(options: &PgConnectOptions) -> anyhow::Result<()> {
    let mut conn = connect(options).await?;
    refuse_shared_sessions(&mut conn, options).await?;

    let migrated = MIGRATOR.run(&mut conn).await;
    if let Err(MigrateError::VersionMissing(version)) = migrated {
        bail!(
            "the database has migration {version}, which this nodeledger does not know. Run the \
             newer release that wrote it"
        );
    }
    migrated.context(
        "cannot migrate the database. Its user must own it, and be allowed to create the extension \
         pg_trgm (on Azure, list that in the server parameter azure.extensions)",
    )?;
    Ok(conn.close().await?)
}

/// Refuses a pooler in transaction mode. Leases and settings belong to a session, and such a pooler
/// lends one session to many connections. It usually lends the session that it used last, so two
/// connections that ask in turn get the same one.
async fn refuse_shared_sessions(
    conn: &mut PgConnection,
    options: &PgConnectOptions,
) -> anyhow::Result<()> {
    let mut other = connect(options).await?;
    let own_session = session_id(conn).await?;
    let other_session = session_id(&mut other).await?;
    other.close().await?;
    ensure!(
        own_session != other_session,
        "--database-url leads to a pooler in transaction mode. Connect to Postgres directly, or \
         set pool_mode = session"
    );
    Ok(())
}

/// The id of a connection's session. The query is not prepared, since a pooler in transaction mode
/// may not support that.
async fn session_id(conn: &mut PgConnection) -> Result<i32> {
    let row = conn.fetch_one("SELECT pg_backend_pid()").await?;
    row.try_get(0)
}

pub async fn ping(conn: &mut PgConnection) -> Result<()> {
    conn.ping().await
}

/// Claims a name for as long as the connection lasts. Returns false if another connection has it.
pub async fn try_claim(conn: &mut PgConnection, name: &str) -> Result<bool> {
    // A lock with two keys cannot collide with that of a process, which has one.
    sqlx::query_scalar!(
        r#"SELECT pg_try_advisory_lock(0, hashtext($1)) AS "is_free!""#,
        name
    )
    .fetch_one(conn)
    .await
}
