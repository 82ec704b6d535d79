//! Fills an empty database from a backup, in one transaction.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result, bail, ensure};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::domain::access::actor::Actor;
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::store::access::{audit, tokens, users};
use crate::store::postgres::backup::format::{
    END_OF_TABLE, FORMAT, Header, SETTINGS, Table, tables,
};
use crate::store::postgres::connect::MIGRATOR;

/// Rows are sent to Postgres in pieces of about this size.
const CHUNK_BYTES: usize = 1 << 20;
/// The longest header or name of a table.
const LONGEST_LINE: u64 = 1_000;
const DAMAGED: &str = "it is damaged or cut off";

/// What a restore has brought back.
pub struct Restored {
    pub rows: u64,
    /// When the backup was taken, if it says so.
    pub taken_at: Option<Time>,
    /// How many users and API tokens have access now.
    pub users: usize,
    pub tokens: usize,
    /// How many bills were still being imported, and are left out.
    pub unfinished_bills: u64,
}

/// `input` must fail at its end if it is damaged, as the reader of a gzip file does.
pub async fn restore(conn: &mut PgConnection, input: &mut impl BufRead) -> Result<Restored> {
    let header = read_header(input)?;
    let mut tx = conn.begin().await?;
    tx.execute(SETTINGS).await?;
    ensure!(
        tables(&mut tx).await?.is_empty(),
        "the database is not empty, and was left as it is. Name a new one with --database-url or \
         --data-dir, and restore before the first start"
    );

    MIGRATOR.run_to(header.migration, &mut *tx).await?;
    let rows = match load_tables(&mut tx, input).await {
        Ok(rows) => rows,
        // A flipped bit shows as a bad row long before the checksum at the end is reached.
        Err(_) if io::copy(input, &mut io::sink()).is_err() => bail!(DAMAGED),
        Err(error) => return Err(error),
    };
    reset_counters(&mut tx).await?;
    MIGRATOR.run(&mut *tx).await?;

    let restored = Restored {
        rows,
        taken_at: header.taken_at,
        users: users::list(&mut tx).await?.len(),
        tokens: tokens::list(&mut tx).await?.len(),
        unfinished_bills: drop_unfinished_bills(&mut tx).await?,
    };
    end_sessions(&mut tx).await?;
    record_in_audit_log(&mut tx, header.taken_at).await?;
    tx.commit().await?;

    conn.execute("ANALYZE").await?;
    Ok(restored)
}

fn read_header(input: &mut impl BufRead) -> Result<Header> {
    let line = read_short_line(input).unwrap_or_default();
    let header = match serde_json::from_str::<Header>(&line) {
        Ok(header) if header.format == FORMAT => header,
        _ => bail!(
            "it is not a backup as nodeledger writes it, or is damaged. If it has been unpacked, \
             pack it again with gzip"
        ),
    };
    ensure!(
        MIGRATOR.version_exists(header.migration),
        "a newer nodeledger wrote it; restore it with that release"
    );
    Ok(header)
}

/// Reads the backup to its end, which also checks its checksum. Returns the number of rows.
async fn load_tables(conn: &mut PgConnection, input: &mut impl BufRead) -> Result<u64> {
    let mut missing = tables(conn).await?;
    let mut rows = 0;
    while let Some(name) = read_short_line(input)?.strip_suffix('\n') {
        let Some(index) = missing.iter().position(|table| table.name == name) else {
            tracing::warn!(
                "the table {} is not nodeledger's, and is left out",
                clean(name, 100)
            );
            while read_row(input, &mut Vec::new())? {}
            continue;
        };
        let table = missing.remove(index);
        let loaded = load_table(conn, &table, input).await;
        rows += loaded.with_context(|| format!("cannot load the table {name}"))?;
    }

    if let Some(table) = missing.first() {
        bail!("it is cut off before the table {}", table.name);
    }
    Ok(rows)
}

async fn load_table(
    conn: &mut PgConnection,
    table: &Table,
    input: &mut impl BufRead,
) -> Result<u64> {
    let Table { name, columns } = table;
    // A migration may have put rows there.
    conn.execute(AssertSqlSafe(format!("DELETE FROM {name}")))
        .await?;

    let mut copy = conn
        .copy_in_raw(&format!("COPY {name} ({columns}) FROM STDIN"))
        .await?;
    let mut chunk = Vec::new();
    while read_row(input, &mut chunk)? {
        if chunk.len() >= CHUNK_BYTES {
            copy.send(std::mem::take(&mut chunk)).await?;
        }
    }
    copy.send(chunk).await?;
    Ok(copy.finish().await?)
}

fn read_short_line(input: &mut impl BufRead) -> Result<String> {
    let mut line = String::new();
    input
        .take(LONGEST_LINE)
        .read_line(&mut line)
        .context(DAMAGED)?;
    Ok(line)
}

/// Appends the next row to `rows`. Returns false at the end of the table.
fn read_row(input: &mut impl BufRead, rows: &mut Vec<u8>) -> Result<bool> {
    let start = rows.len();
    let length = input.read_until(b'\n', rows).context(DAMAGED)?;
    ensure!(length > 0, DAMAGED);

    let is_end = rows[start..] == *END_OF_TABLE;
    if is_end {
        rows.truncate(start);
    }
    Ok(!is_end)
}

/// `COPY` does not move the counters of identity columns on.
async fn reset_counters(conn: &mut PgConnection) -> Result<()> {
    let statements = sqlx::query_file_scalar!("backend/store/postgres/sql/counter_resets.sql")
        .fetch_all(&mut *conn)
        .await?;
    for statement in statements {
        conn.execute(AssertSqlSafe(statement)).await?;
    }
    Ok(())
}

/// No process is reading these bills any more. Returns how many there were.
async fn drop_unfinished_bills(conn: &mut PgConnection) -> Result<u64> {
    let deleted = sqlx::query!("DELETE FROM bills WHERE digest IS NULL")
        .execute(conn)
        .await?;
    Ok(deleted.rows_affected())
}

/// Whoever has signed out since the backup must not be signed in again.
async fn end_sessions(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!("DELETE FROM sessions").execute(conn).await?;
    Ok(())
}

/// The audit log has lost its entries since the backup, and this one says so.
async fn record_in_audit_log(conn: &mut PgConnection, taken_at: Option<Time>) -> Result<()> {
    let backup = match taken_at {
        Some(at) => format!("the backup of {at}"),
        None => "a backup".to_owned(),
    };
    let subject = format!("{backup}; later changes and their entries are lost");
    audit::record(
        conn,
        &Actor::operator("command line"),
        "backup.restore",
        &subject,
    )
    .await?;
    Ok(())
}
