//! Listing clusters.

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::clusters::cluster::{self, Cluster};
use crate::domain::kubernetes::clocks::ClockDifference;
use crate::domain::kubernetes::resource::{Resource, Watch};
use crate::domain::pools::pool::Tally;

/// Every cluster, archived ones last, with an empty tally.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<Cluster>> {
    let rows = sqlx::query_file!("backend/store/clusters/sql/list.sql");
    let clusters = rows.fetch_all(conn).await?.into_iter().map(|row| {
        let mut watches = row.watches.0;
        watches.sort_by_key(|watch| watch.resource);
        let watched_until = watches
            .iter()
            .find(|watch| watch.resource == Resource::Nodes)
            .and_then(|watch| watch.watched_until);
        let archived = row
            .archived_at
            .map(|_| "It is archived, and no longer watched.".to_owned());
        let problem = archived
            .or(row.problem)
            .or_else(|| cluster::silence(row.renewed_at, row.now));
        Cluster {
            id: row.id,
            name: row.name,
            source: row.source,
            status: cluster::status(problem.is_some(), &watches, &row.clock_differences),
            problem_since: problem.as_ref().and(row.problem_since.or(watched_until)),
            problem,
            version: row.version,
            uid: row.uid,
            changed_uid: row.changed_uid,
            apply_enabled: row.apply_enabled,
            created_at: row.created_at,
            archived_at: row.archived_at,
            watched_until,
            watches,
            clock_differences: row.clock_differences.0,
            restored_at: row.restored_at,
            tally: Tally::default(),
        }
    });
    Ok(clusters.collect())
}
