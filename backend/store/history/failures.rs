//! Reading failures: capacity that was asked for and did not come.
//!
//! Both statements open with the same table, `matching_failures`. sqlx cannot join files, so each
//! has a copy, and a test keeps the copies alike.

use serde_json::json;
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::time::Time;
use crate::domain::history::view::{FailureCount, FeedFilter, ListedFailure};
use crate::store::postgres::patterns::containing;

/// A page of the failures that a filter matches, latest first. With `only_ongoing`, it has only the
/// back-offs that still last.
pub async fn failures(
    conn: &mut PgConnection,
    filter: &FeedFilter,
    places: &ClustersAndPools,
    only_ongoing: bool,
    after: Option<(Time, Uuid)>,
    rows: i64,
) -> Result<Vec<ListedFailure>> {
    let (after_time, after_id) = after.unzip();
    sqlx::query_file_as!(
        ListedFailure,
        "backend/store/history/sql/failures.sql",
        json!(places.clusters),
        json!(places.pools),
        json!(filter.pool),
        filter.node.map(|id| id.0),
        filter.from,
        filter.to,
        filter.q.as_deref().map(containing),
        only_ongoing,
        after_time,
        after_id,
        rows,
    )
    .fetch_all(conn)
    .await
}

/// Counts the failures that a filter matches, by kind, instance type, zone and capacity type.
pub async fn failure_counts(
    conn: &mut PgConnection,
    filter: &FeedFilter,
    places: &ClustersAndPools,
) -> Result<Vec<FailureCount>> {
    sqlx::query_file_as!(
        FailureCount,
        "backend/store/history/sql/failure_counts.sql",
        json!(places.clusters),
        json!(places.pools),
        json!(filter.pool),
        filter.node.map(|id| id.0),
        filter.from,
        filter.to,
        filter.q.as_deref().map(containing),
    )
    .fetch_all(conn)
    .await
}

#[cfg(test)]
mod tests {
    /// The part of a statement that defines `matching_failures`.
    fn shared_part(statement: &str) -> &str {
        let start = statement.find("WITH matching_failures AS").unwrap();
        let end = statement.find("\n)").unwrap();
        &statement[start..end]
    }

    #[test]
    fn both_statements_match_failures_alike() {
        let in_list = shared_part(include_str!("sql/failures.sql"));
        let in_counts = shared_part(include_str!("sql/failure_counts.sql"));
        assert_eq!(in_list, in_counts);
    }
}
