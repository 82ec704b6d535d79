//! Which spot prices are still to be fetched.

use super::{Conn, Result};
use crate::domain::time::Time;

/// The types that have run as spot in an AWS region since a time, each with when its prices are first needed.
pub async fn spot_types(conn: &mut Conn, source: &str, region: &str, since: Time) -> Result<Vec<(String, Time)>> {
    let rows = sqlx::query!(
        r#"SELECT instance_type AS "name!", greatest($3, min(started_at), (
               SELECT min(latest) FROM (
                   SELECT max(valid_from) AS latest FROM prices JOIN price_sources s ON s.id = source_id
                   WHERE s.name = $1 AND key = lower(n.instance_type) AND region = $2 GROUP BY zone, os) zones)) AS "since!"
           FROM nodes n WHERE cloud = 'aws' AND region = $2 AND capacity_type = 'spot' AND instance_type IS NOT NULL
             AND (ended_at IS NULL OR ended_at > $3) GROUP BY 1"#,
        source,
        region,
        since,
    );
    Ok(rows.fetch_all(conn).await?.into_iter().map(|row| (row.name, row.since)).collect())
}
