//! Reading what launches and removals cost.

use futures::TryStreamExt;
use serde_json::json;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::directory::Place;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::Range;
use crate::domain::costs::churn::{Churn, ChurnTally, Life};
use crate::domain::costs::comparison::Launches;

/// A control plane is not meant to run workloads. A node that replaced several is a consolidation, and no twin.
pub async fn findings(
    conn: &mut PgConnection,
    scope: &QueryContext,
    range: Range,
) -> Result<Vec<Churn>> {
    let mut lives = sqlx::query_scalar!(
        r#"WITH twins AS NOT MATERIALIZED (
               SELECT old_id, new_id, old.ended_at FROM replacements r JOIN nodes old ON old.id = old_id JOIN nodes new ON new.id = new_id
               WHERE (old.instance_type, old.capacity_type) = (new.instance_type, new.capacity_type)
                 AND NOT EXISTS (SELECT FROM replacements WHERE new_id = r.new_id AND old_id <> r.old_id)
           )
           SELECT json_build_object(
               'node', json_build_object('id', n.id, 'name', coalesce(n.claim_name, n.name)),
               'cohort', json_build_object('cluster', c.name, 'cluster_id', c.id, 'pool', p.name, 'pool_id', p.id, 'template', t.name, 'revision', t.revision),
               'never_joined', registered_at IS NULL AND coalesce(n.ended_at IS NOT NULL AND ended_after IS NULL OR trouble_at <= now(), false),
               'never_used', coalesce(role NOT IN ('manager', 'controller', 'swarm-only'), true) AND registered_at IS NOT NULL AND coalesce(never_used(n), false),
               'booted_at', CASE WHEN seconds_to_ready IS NOT NULL THEN ready_at WHEN ready_at IS NULL AND (requested_at IS NOT NULL OR trouble = 'stuck') THEN $4 END,
               'draining_at', draining_at,
               'twin_ended_at', (SELECT ended_at FROM twins WHERE new_id = n.id),
               'has_twin', EXISTS (SELECT FROM twins WHERE old_id = n.id),
               'lines', (SELECT coalesce(json_agg(json_build_array(ARRAY[greatest(starts_at, $3), least(accrued_to, $4)], kind = 'compute', rate::text, currency, is_guess(basis))), '[]')
                         FROM accrued_lines WHERE node_id = n.id AND starts_at < $4 AND accrued_to > $3)
           ) AS "life!: Json<Life>"
           FROM nodes n JOIN clusters c ON c.id = n.cluster_id LEFT JOIN pools p ON p.id = n.pool_id
           LEFT JOIN LATERAL (SELECT name, revision FROM node_templates WHERE node_id = n.id ORDER BY kind IN ('NodePool', 'Provisioner') LIMIT 1) t ON true
           WHERE is_among(n.cluster_id, ids_of($1)) AND is_among(n.pool_id, ids_of($2))
             AND (n.ended_at IS NULL OR n.ended_at > $3) AND started_at < $4 AND billing IS NOT NULL"#,
        json!(scope.places.clusters),
        json!(scope.places.pools),
        range.from,
        range.to,
    )
    .fetch(conn);
    let mut tally = ChurnTally::default();
    while let Some(life) = lives.try_next().await? {
        tally.add(&life, range);
    }
    Ok(tally.findings(&scope.sight, range))
}

pub async fn launches(conn: &mut PgConnection, range: Range) -> Result<Launches> {
    let rows = sqlx::query!(
        r#"SELECT cluster_id, pool_id, count(*) AS "launches!" FROM nodes
           WHERE started_at >= $1 AND started_at < $2 GROUP BY 1, 2"#,
        range.from,
        range.to,
    );
    let mut launches = Launches::new();
    for row in rows.fetch_all(conn).await? {
        launches.insert(
            Place {
                cluster_id: Some(row.cluster_id),
                pool_id: row.pool_id,
            },
            row.launches,
        );
    }
    Ok(launches)
}
