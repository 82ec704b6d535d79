//! What writing and restoring a backup must agree on.

use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::domain::base::time::Time;

pub const FORMAT: &str = "nodeledger-backup-1";
pub const END_OF_TABLE: &[u8] = b"\\.\n";

/// `COPY` writes times and numbers by the session's settings, and a backup may take any time.
pub const SETTINGS: &str = "
    SET LOCAL datestyle = 'ISO';
    SET LOCAL intervalstyle = 'postgres';
    SET LOCAL timezone = 'UTC';
    SET LOCAL extra_float_digits = 1;
    SET LOCAL statement_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = 0";

/// The first line of a backup.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: String,
    /// The last migration that the database had.
    pub migration: i64,
    /// The backups of older releases do not say this.
    pub taken_at: Option<Time>,
}

/// A table's name and the list of its columns, quoted for SQL.
pub struct Table {
    pub name: String,
    pub columns: String,
}

/// Lists the tables. Each comes after those that it refers to.
pub async fn tables(conn: &mut PgConnection) -> sqlx::Result<Vec<Table>> {
    sqlx::query_file_as!(Table, "backend/store/postgres/sql/tables_in_order.sql")
        .fetch_all(conn)
        .await
}
