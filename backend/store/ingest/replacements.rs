//! Storing which node replaced which.

use std::collections::HashSet;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::history::cause::EndKind;
use crate::domain::history::explain::Explanation;
use crate::domain::history::replacement::{self, Launch, REACH, Removal};
use crate::domain::records::record::NodeRecord;

/// Pairs anew the nodes that were replaced at about the time that any of these was, or became ready as a replacement.
pub async fn link(
    conn: &mut PgConnection,
    cluster: ClusterId,
    derived: &[(NodeRecord, Explanation)],
) -> Result<()> {
    let times = derived.iter().flat_map(|(record, explanation)| {
        [
            explanation.launched_for.and(record.ready_at),
            explanation.removed_for.and(record.removed_at()),
        ]
    });
    let times: Vec<Time> = times.flatten().collect();
    if times.is_empty() {
        return Ok(());
    }
    // Pairs near these times depend on their rivals, which depend on theirs, so more is read than is written.
    let removals = sqlx::query_as!(
        Removal,
        r#"SELECT DISTINCT n.id, n.pool_id AS pool, removed_for AS "reason!: EndKind", disrupted_at AS marked_at,
                  removed_at AS "deleted_at!"
           FROM unnest($2::timestamptz[]) t JOIN nodes n ON cluster_id = $1 AND removed_for IS NOT NULL
               AND removed_at BETWEEN t - make_interval(secs => $3) AND t + make_interval(secs => $3)"#,
        cluster.0,
        &times,
        (REACH * 4).as_seconds_f64(),
    );
    let removals = removals.fetch_all(&mut *conn).await?;
    let launches = sqlx::query_as!(
        Launch,
        r#"SELECT DISTINCT n.id, n.pool_id AS pool, launched_for AS "reason!: EndKind", requested_at,
                  ready_at AS "ready_at!"
           FROM unnest($2::timestamptz[]) t JOIN nodes n ON cluster_id = $1 AND launched_for IS NOT NULL
               AND ready_at BETWEEN t - make_interval(secs => $3) AND t + make_interval(secs => $3)"#,
        cluster.0,
        &times,
        (REACH * 5).as_seconds_f64(),
    );
    let launches = launches.fetch_all(&mut *conn).await?;

    let is_near = |old: &&Removal| {
        times
            .iter()
            .any(|at| (old.deleted_at - at).abs() <= REACH * 2)
    };
    let near: HashSet<_> = removals
        .iter()
        .filter(is_near)
        .map(|old| old.id.0)
        .collect();
    let mut old_ids = Vec::new();
    let mut new_ids = Vec::new();
    for pair in replacement::pair(&removals, &launches) {
        if near.contains(&pair.old.id.0) {
            old_ids.push(pair.old.id.0);
            new_ids.push(pair.new.id.0);
        }
    }
    sqlx::query!(
        "DELETE FROM replacements WHERE old_id = ANY($1)",
        &Vec::from_iter(near)
    )
    .execute(&mut *conn)
    .await?;
    sqlx::query!(
        "INSERT INTO replacements SELECT * FROM unnest($1::uuid[], $2::uuid[])",
        &old_ids,
        &new_ids
    )
    .execute(conn)
    .await
    .map(drop)
}
