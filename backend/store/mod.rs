//! All SQL, a file a subject, and the embedded Postgres.
//!
//! Functions take a connection, so that the caller decides what shares a transaction.

pub mod access;
pub mod accounts;
pub mod advisories;
pub mod allocation;
pub mod bills;
pub mod clusters;
pub mod costs;
#[cfg(test)]
pub mod example;
pub mod findings;
pub mod history;
pub mod ingest;
pub mod nodes;
pub mod plans;
pub mod pools;
pub mod postgres;
pub mod previews;
pub mod prices;
pub mod runtime;
pub mod search;
pub mod series;
pub mod templates;

pub use sqlx::postgres::PgConnectOptions;
pub use sqlx::{Error, PgConnection, Result};

pub use crate::store::postgres::pool::Db;

/// Begins a transaction on a connection that the caller already has.
pub async fn begin(conn: &mut PgConnection) -> Result<sqlx::Transaction<'_, sqlx::Postgres>> {
    sqlx::Connection::begin(conn).await
}
pub mod workloads;
