//! Storing which node replaced which.

use crate::{
    domain::{
        history::{
            EndKind, Explanation,
            replacement::{self, Party, REACH},
        },
        ids::ClusterId,
        node::Record,
        time::Time,
    },
    store::{Conn, Result},
};

/// Pairs anew the nodes that were replaced at about the time that any of these was, or became ready as a replacement.
pub async fn link(conn: &mut Conn, cluster: ClusterId, derived: &[(Record, Explanation)]) -> Result<()> {
    let times = derived.iter().flat_map(|(record, explanation)| {
        [explanation.launched_for.and(record.ready_at), explanation.removed_for.and(record.removed_at())]
    });
    let times: Vec<Time> = times.flatten().collect();
    if times.is_empty() {
        return Ok(());
    }
    // Pairs near these times depend on their rivals, which depend on theirs, so more is read than is written.
    let reach = REACH.as_seconds_f64();
    let old = sqlx::query_as!(
        Party,
        r#"SELECT DISTINCT n.id, n.pool_id AS pool, removed_for AS "reason!: EndKind", removed_at AS "at!"
           FROM unnest($2::timestamptz[]) t JOIN nodes n ON cluster_id = $1 AND removed_for IS NOT NULL
               AND removed_at BETWEEN t - make_interval(secs => $3) * 4 AND t + make_interval(secs => $3) * 4"#,
        cluster.0,
        &times,
        reach,
    );
    let old = old.fetch_all(&mut *conn).await?;
    let new = sqlx::query_as!(
        Party,
        r#"SELECT DISTINCT n.id, n.pool_id AS pool, launched_for AS "reason!: EndKind", ready_at AS "at!"
           FROM unnest($2::timestamptz[]) t JOIN nodes n ON cluster_id = $1 AND launched_for IS NOT NULL
               AND ready_at BETWEEN t - make_interval(secs => $3) * 5 AND t + make_interval(secs => $3) * 5"#,
        cluster.0,
        &times,
        reach,
    );
    let new = new.fetch_all(&mut *conn).await?;
    let near: Vec<_> =
        old.iter().filter(|old| times.iter().any(|at| (old.at - at).abs() <= REACH * 2)).map(|old| old.id.0).collect();
    let (old_ids, new_ids): (Vec<_>, Vec<_>) = replacement::pair(old, &new)
        .into_iter()
        .map(|(old, new)| (old.0, new.0))
        .filter(|(old, _)| near.contains(old))
        .unzip();
    sqlx::query!("DELETE FROM replacements WHERE old_id = ANY($1)", &near).execute(&mut *conn).await?;
    sqlx::query!("INSERT INTO replacements SELECT * FROM unnest($1::uuid[], $2::uuid[])", &old_ids, &new_ids)
        .execute(conn)
        .await
        .map(drop)
}
