//! The rules by which an admin names workloads.

use sqlx::{PgConnection, Result};

use crate::domain::allocation::rule::WorkloadRule;
use crate::store::allocation::stale;
use crate::store::postgres::columns::column;

/// The rules in the order in which they are tried.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<WorkloadRule>> {
    sqlx::query_as!(
        WorkloadRule,
        "SELECT kind, label, prefix FROM workload_rules ORDER BY place"
    )
    .fetch_all(conn)
    .await
}

/// Replaces the rules. Rollups have the old names, so all of them are made anew.
/// It needs a transaction.
pub async fn replace(conn: &mut PgConnection, rules: &[WorkloadRule]) -> Result<()> {
    if list(conn).await? == rules {
        return Ok(());
    }
    sqlx::query!("DELETE FROM workload_rules")
        .execute(&mut *conn)
        .await?;
    sqlx::query!(
        "INSERT INTO workload_rules (kind, label, prefix, place)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY",
        &column(rules, |rule| rule.kind.as_str()) as &[&str],
        &column(rules, |rule| rule.label.as_deref()) as &[Option<&str>],
        &column(rules, |rule| rule.prefix.as_deref()) as &[Option<&str>],
    )
    .execute(&mut *conn)
    .await?;
    stale::mark_all(conn, None).await
}
