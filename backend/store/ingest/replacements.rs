//! Storing which node replaced which.

use std::collections::HashSet;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::history::cause::EndKind;
use crate::domain::history::replacement::{self, Launch, REACH, Removal};
use crate::domain::state::derive::DerivedNode;
use crate::store::allocation::stale;

// `REACH` is the longest time between a launch and the removal that it pairs with. Whether two
// nodes pair also depends on their rivals: the other nodes that either of them could pair with.
// So the distances around a changed node are multiples of `REACH`.

/// The changed node can alter the pair of a removal near it, and that of the removal's rival.
const REACHES_REWRITTEN: i32 = 2;
/// Each of those removals has rivals of its own, up to two reaches further away.
const REACHES_OF_REMOVALS: i32 = 4;
/// Each removal that is read can pair with a launch one reach further away.
const REACHES_OF_LAUNCHES: i32 = 5;

/// Pairs removals with launches anew, around each time at which one of these nodes was replaced or
/// became ready as a replacement.
pub async fn link(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[DerivedNode],
) -> Result<()> {
    let times = replacement_times(nodes);
    if times.is_empty() {
        return Ok(());
    }
    let removals = removals_around(conn, cluster, &times).await?;
    let launches = launches_around(conn, cluster, &times).await?;

    let mut rewritten = HashSet::new();
    for removal in &removals {
        let is_near = times
            .iter()
            .any(|at| (removal.deleted_at - at).abs() <= REACH * REACHES_REWRITTEN);
        if is_near {
            rewritten.insert(removal.id.0);
        }
    }

    let mut old_ids = Vec::new();
    let mut new_ids = Vec::new();
    for pair in replacement::pair(&removals, &launches) {
        if rewritten.contains(&pair.old.id.0) {
            old_ids.push(pair.old.id.0);
            new_ids.push(pair.new.id.0);
        }
    }

    let rewritten = Vec::from_iter(rewritten);
    stale::mark_churn(conn, &rewritten).await?;
    sqlx::query!(
        "DELETE FROM replacements WHERE old_id = ANY($1)",
        &rewritten
    )
    .execute(&mut *conn)
    .await?;
    sqlx::query!(
        "INSERT INTO replacements (old_id, new_id) SELECT * FROM unnest($1::uuid[], $2::uuid[])",
        &old_ids,
        &new_ids
    )
    .execute(&mut *conn)
    .await?;
    stale::mark_churn(conn, &old_ids).await
}

fn replacement_times(nodes: &[DerivedNode]) -> Vec<Time> {
    let mut times = Vec::new();
    for node in nodes {
        if node.explanation.launched_for.is_some() {
            times.extend(node.record.ready_at);
        }
        if node.explanation.removed_for.is_some() {
            times.extend(node.record.removed_at());
        }
    }
    times
}

/// The nodes that may have been replaced, and were removed around one of the times.
async fn removals_around(
    conn: &mut PgConnection,
    cluster: ClusterId,
    times: &[Time],
) -> Result<Vec<Removal>> {
    sqlx::query_as!(
        Removal,
        r#"SELECT DISTINCT n.id, n.pool_id AS pool, removed_for AS "reason!: EndKind",
                  disrupted_at AS marked_at, removed_at AS "deleted_at!"
           FROM unnest($2::timestamptz[]) AS instant
           JOIN nodes n ON cluster_id = $1 AND removed_for IS NOT NULL
            AND removed_at BETWEEN instant - make_interval(secs => $3)
                               AND instant + make_interval(secs => $3)"#,
        cluster.0,
        times,
        (REACH * REACHES_OF_REMOVALS).as_seconds_f64(),
    )
    .fetch_all(conn)
    .await
}

/// The nodes that were launched as replacements, and became ready around one of the times.
async fn launches_around(
    conn: &mut PgConnection,
    cluster: ClusterId,
    times: &[Time],
) -> Result<Vec<Launch>> {
    sqlx::query_as!(
        Launch,
        r#"SELECT DISTINCT n.id, n.pool_id AS pool, launched_for AS "reason!: EndKind",
                  requested_at, ready_at AS "ready_at!"
           FROM unnest($2::timestamptz[]) AS instant
           JOIN nodes n ON cluster_id = $1 AND launched_for IS NOT NULL
            AND ready_at BETWEEN instant - make_interval(secs => $3)
                             AND instant + make_interval(secs => $3)"#,
        cluster.0,
        times,
        (REACH * REACHES_OF_LAUNCHES).as_seconds_f64(),
    )
    .fetch_all(conn)
    .await
}
