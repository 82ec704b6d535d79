//! Backups, which need no Postgres programs and open in any later release.
//!
//! One is text: a line of JSON that names the last migration, then for each table its name on a line, its rows as
//! `COPY` writes them, and the line `\.`. Restoring migrates that far, loads the rows, and migrates on.

use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::domain::base::text::clean;
use crate::store::postgres::connect::MIGRATOR;

const FORMAT: &str = "nodeledger-backup-1";
const END_OF_TABLE: &[u8] = b"\\.\n";
/// `COPY` writes times and numbers by the session's settings.
const SETTINGS: &str =
    "SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres'; SET LOCAL timezone = 'UTC';
    SET LOCAL extra_float_digits = 1; SET LOCAL statement_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = 0";
const CHUNK: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    migration: i64,
}

struct Table {
    /// Quoted, like the columns.
    name: String,
    columns: String,
}

/// Writes one consistent view of the database, while others go on working. Returns the number of rows.
pub async fn write(conn: &mut PgConnection, out: &mut impl Write) -> Result<usize> {
    let mut tx = conn
        .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        .await?;
    tx.execute(SETTINGS).await?;
    let migration = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations")
        .fetch_one(&mut *tx)
        .await;
    let migration = migration.context(
        "the database holds nothing of nodeledger's; check --database-url or --data-dir",
    )?;
    writeln!(
        out,
        "{}",
        serde_json::to_string(&Header {
            format: FORMAT.to_owned(),
            migration
        })?
    )?;
    let mut rows = 0;
    for Table { name, columns } in tables(&mut tx).await? {
        writeln!(out, "{name}")?;
        let mut copy = tx
            .copy_out_raw(&format!("COPY {name} ({columns}) TO STDOUT"))
            .await?;
        while let Some(row) = copy.try_next().await? {
            out.write_all(&row)?;
            rows += 1;
        }
        out.write_all(END_OF_TABLE)?;
    }
    Ok(rows)
}

/// Fills an empty database, in one transaction. Returns the number of rows.
pub async fn restore(conn: &mut PgConnection, input: &mut impl BufRead) -> Result<u64> {
    let header = short_line(input)
        .ok()
        .and_then(|line| serde_json::from_str::<Header>(&line).ok());
    let header = header
        .filter(|header| header.format == FORMAT)
        .context("it is not a backup that nodeledger wrote")?;
    ensure!(
        MIGRATOR.version_exists(header.migration),
        "a newer nodeledger wrote it; restore it with that release"
    );
    let mut tx = conn.begin().await?;
    tx.execute(SETTINGS).await?;
    ensure!(
        tables(&mut tx).await?.is_empty(),
        "the database is not empty, and was left as it is. Name a new one with --database-url or --data-dir, and restore before the first start"
    );
    MIGRATOR.run_to(header.migration, &mut *tx).await?;
    let (mut rows, mut missing) = (0, tables(&mut tx).await?);
    // Reading to the end also checks the checksum.
    while let Some(name) = short_line(input)?.strip_suffix('\n') {
        match missing.iter().position(|table| table.name == name) {
            Some(place) => {
                rows += load(&mut tx, &missing.remove(place), input)
                    .await
                    .with_context(|| format!("cannot load the table {name}"))?;
            }
            None => {
                tracing::warn!(
                    "the table {} is not nodeledger's, and is left out",
                    clean(name, 100)
                );
                while read_row(input, &mut Vec::new())? {}
            }
        }
    }
    ensure!(
        missing.is_empty(),
        "it is cut off before the table {}",
        missing[0].name
    );
    let counters = sqlx::query_scalar!(
        r#"SELECT format('SELECT setval(pg_get_serial_sequence(%L, %L), max(%2$I)) FROM %3$I', quote_ident(table_name), column_name, table_name) AS "sql!"
           FROM information_schema.columns WHERE table_schema = current_schema() AND is_identity = 'YES'"#
    );
    for statement in counters.fetch_all(&mut *tx).await? {
        tx.execute(AssertSqlSafe(statement)).await?;
    }
    MIGRATOR.run(&mut *tx).await?;
    tx.commit().await?;
    conn.execute("ANALYZE").await?;
    Ok(rows)
}

fn short_line(input: &mut impl BufRead) -> Result<String> {
    let mut line = String::new();
    input
        .take(1_000)
        .read_line(&mut line)
        .context("it is damaged or cut off")?;
    Ok(line)
}

async fn load(conn: &mut PgConnection, table: &Table, input: &mut impl BufRead) -> Result<u64> {
    // A migration may have put rows there.
    conn.execute(AssertSqlSafe(format!("DELETE FROM {}", table.name)))
        .await?;
    let mut copy = conn
        .copy_in_raw(&format!(
            "COPY {} ({}) FROM STDIN",
            table.name, table.columns
        ))
        .await?;
    let mut chunk = Vec::new();
    while read_row(input, &mut chunk)? {
        if chunk.len() >= CHUNK {
            copy.send(std::mem::take(&mut chunk)).await?;
        }
    }
    copy.send(chunk).await?;
    Ok(copy.finish().await?)
}

/// Appends the next row. False at the end of the table.
fn read_row(input: &mut impl BufRead, rows: &mut Vec<u8>) -> Result<bool> {
    let start = rows.len();
    ensure!(
        input
            .read_until(b'\n', rows)
            .context("the backup is damaged or cut off")?
            > 0,
        "the backup is cut off"
    );
    let is_end = rows[start..] == *END_OF_TABLE;
    if is_end {
        rows.truncate(start);
    }
    Ok(!is_end)
}

/// Each table comes after those that it refers to.
async fn tables(conn: &mut PgConnection) -> sqlx::Result<Vec<Table>> {
    sqlx::query_as!(
        Table,
        r#"WITH RECURSIVE levels AS (
               SELECT oid, 0 AS level FROM pg_class
               WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND relname <> '_sqlx_migrations'
               UNION
               SELECT conrelid, level + 1 FROM levels JOIN pg_constraint ON confrelid = levels.oid AND conrelid <> confrelid
           )
           SELECT quote_ident(relname) AS "name!",
                  (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attname) FROM pg_attribute
                   WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS "columns!"
           FROM levels JOIN pg_class c ON c.oid = levels.oid GROUP BY c.oid, relname ORDER BY max(level), relname"#
    )
    .fetch_all(conn)
    .await
}
