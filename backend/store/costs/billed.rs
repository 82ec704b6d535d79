//! Reading what was billed, beside the estimate for the same nodes and hours.

use serde_json::json;
use sqlx::{Error, PgConnection, Result};

use crate::domain::bills::comparison::{ComparedSum, ComparedSums, whole};
use crate::domain::costs::query::{CostQuery, CostStep};
use crate::store::costs::slice_filter;
use crate::store::postgres::columns::column;

/// Both sides for each group of a query, which must come from [`CostQuery::by_id`].
pub async fn compared_sums(conn: &mut PgConnection, query: &CostQuery) -> Result<ComparedSums> {
    let mut slices = slice_filter::matching(conn, query, query.level()).await?;
    // Time without a price has no estimate, and so is not compared.
    slices.retain(|slice| slice.currency.is_some());

    let hours = whole(CostStep::Hour, query.range);
    let days = whole(CostStep::Day, hours);
    let rows = sqlx::query_file!(
        "backend/store/costs/sql/billed.sql",
        &column(&slices, |slice| slice.id.0),
        &column(&slices, |slice| json!(slice.group).to_string()),
        query.level() as i32,
        hours.from,
        hours.to,
        days.from,
        days.to,
    )
    .fetch_all(conn)
    .await?;

    let mut compared = ComparedSums {
        sums: Vec::new(),
        nodes: 0,
        from: None,
        to: None,
    };
    for row in rows {
        // These three are of the whole comparison, and the same in every row.
        compared.nodes = row.nodes;
        compared.from = row.starts_at;
        compared.to = row.ends_at;

        let group =
            serde_json::from_str(&row.group_key).map_err(|error| Error::Decode(error.into()))?;
        compared.sums.push(ComparedSum {
            group,
            currency: row.currency,
            billed: row.billed,
            rate_seconds: row.rate_seconds,
            node_seconds: row.node_seconds,
        });
    }
    Ok(compared)
}
