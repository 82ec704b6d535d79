//! Reading what was billed beside the estimate of the same nodes and hours.

use sqlx::{Error, PgConnection, Result};

use crate::domain::bills::comparison::{ComparedSum, ComparedSums, whole};
use crate::domain::costs::query::{CostQuery, CostStep};
use crate::store::costs::queries::{parameter, query_chosen};

/// The query must come from [`CostQuery::by_id`].
pub async fn compared_sums(conn: &mut PgConnection, query: &CostQuery) -> Result<ComparedSums> {
    // Time without a price has no estimate, so it is left out of both sides.
    let slices = query_chosen!(
        query,
        r#"SELECT id AS "id!", to_json(ARRAY(
               SELECT all_attributes ->> name FROM unnest($3::text[]) WITH ORDINALITY dimension (name, place) ORDER BY place
           ))::text AS "group!"
           FROM chosen WHERE currency IS NOT NULL"#,
        &query
            .group_by
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
    );
    let slices = slices.fetch_all(&mut *conn).await?;
    let (slice_ids, groups): (Vec<_>, Vec<_>) = slices
        .into_iter()
        .map(|slice| (slice.id, slice.group))
        .unzip();

    let hours = whole(CostStep::Hour, query.range);
    let days = whole(CostStep::Day, hours);
    let rows = sqlx::query_file!(
        "backend/store/costs/sql/billed.sql",
        &slice_ids,
        &groups,
        query.level() as i32,
        hours.from,
        hours.to,
        days.from,
        days.to,
    );

    let mut found = ComparedSums {
        sums: Vec::new(),
        nodes: 0,
        from: None,
        to: None,
    };
    for row in rows.fetch_all(conn).await? {
        found.nodes = row.nodes;
        found.from = row.starts_at;
        found.to = row.ends_at;
        found.sums.push(ComparedSum {
            group: serde_json::from_str(&row.group).map_err(|error| Error::Decode(error.into()))?,
            currency: row.currency,
            billed: row.billed,
            rate_seconds: row.rate_seconds,
            node_seconds: row.node_seconds,
        });
    }
    Ok(found)
}
