//! Storing each distinct spec of a cluster's live pods once, and deleting it after its last pod.
//!
//! Only the holder of the cluster's lease writes these rows, so no pod can take up a spec while it
//! is being deleted.

use std::collections::HashMap;

use sqlx::{Error, PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::ClusterId;
use crate::domain::kubernetes::pod_spec::PodSpec;

/// Adds the specs that are not stored yet, and returns the id of each.
pub async fn add<'a>(
    conn: &mut PgConnection,
    cluster: ClusterId,
    specs: Vec<&'a PodSpec>,
) -> Result<HashMap<&'a PodSpec, Uuid>> {
    let mut id_by_spec = HashMap::new();
    let mut ids = Vec::new();
    let mut bodies = Vec::new();
    for spec in specs {
        if id_by_spec.contains_key(spec) {
            continue;
        }
        let body = serde_json::to_string(spec).map_err(|error| Error::Encode(error.into()))?;
        let id = cluster.pod_spec(&body);
        id_by_spec.insert(spec, id);
        ids.push(id);
        bodies.push(body);
    }
    if ids.is_empty() {
        return Ok(id_by_spec);
    }

    sqlx::query!(
        "INSERT INTO pod_specs (cluster_id, id, body)
         SELECT $1::uuid, id, body::jsonb FROM unnest($2::uuid[], $3::text[]) AS spec (id, body)
         ON CONFLICT DO NOTHING",
        cluster.0,
        &ids,
        &bodies,
    )
    .execute(conn)
    .await?;
    Ok(id_by_spec)
}

/// Deletes the specs that no live pod has, among some or else among all of the cluster's.
pub async fn delete_unused(
    conn: &mut PgConnection,
    cluster: ClusterId,
    among: Option<&[Uuid]>,
) -> Result<()> {
    if among.is_some_and(<[Uuid]>::is_empty) {
        return Ok(());
    }
    // `OFFSET 0` makes this one look into the index for each spec, even before any statistics.
    sqlx::query!(
        "DELETE FROM pod_specs spec
         WHERE cluster_id = $1 AND ($2::uuid[] IS NULL OR id = ANY($2))
           AND NOT EXISTS (SELECT FROM pods WHERE spec_id = spec.id AND ended_at IS NULL OFFSET 0)",
        cluster.0,
        among,
    )
    .execute(conn)
    .await?;
    Ok(())
}
