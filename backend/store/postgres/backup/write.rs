//! Writes a backup.

use std::io::Write;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use sqlx::{Connection, Executor, PgConnection};

use crate::domain::base::time;
use crate::store::postgres::backup::format::{
    END_OF_TABLE, FORMAT, Header, SETTINGS, Table, tables,
};

/// Writes one consistent view of the database, while others go on working. Returns the number of
/// rows.
pub async fn write(conn: &mut PgConnection, out: &mut impl Write) -> Result<usize> {
    let mut tx = conn
        .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        .await?;
    tx.execute(SETTINGS).await?;

    // No migration makes this table, so the statement cannot be checked at compile time.
    let migration = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations")
        .fetch_one(&mut *tx)
        .await
        .context(
            "the database holds nothing of nodeledger's; check --database-url or --data-dir",
        )?;
    let header = Header {
        format: FORMAT.to_owned(),
        migration,
        taken_at: Some(time::now()),
    };
    writeln!(out, "{}", serde_json::to_string(&header)?)?;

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
