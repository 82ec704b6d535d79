//! Reading what single nodes cost within a range of time.

use std::collections::HashMap;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::NodeId;
use crate::domain::base::money::{Amounts, Money};
use crate::domain::base::time::Time;
use crate::store::postgres::columns::column;

/// The cost of each node in a range that may be open at either end. A node that has no priced time
/// in the range is left out.
pub async fn between(
    conn: &mut PgConnection,
    nodes: &[NodeId],
    from: Option<Time>,
    to: Option<Time>,
) -> Result<HashMap<NodeId, Amounts>> {
    // `greatest` and `least` pass over a null, which is an open end.
    let rows = sqlx::query!(
        r#"SELECT node_id AS "node!: NodeId",
                  currency AS "currency!",
                  sum(rate * extract(epoch FROM least(accrued_to, $3) - greatest(starts_at, $2)))
                      AS "rate_seconds!"
           FROM accrued_lines
           WHERE node_id = ANY($1) AND currency IS NOT NULL
             AND greatest(starts_at, $2) < least(accrued_to, $3)
           GROUP BY node_id, currency"#,
        &column(nodes, |id| id.0),
        from,
        to,
    )
    .fetch_all(conn)
    .await?;

    let mut costs: HashMap<NodeId, Amounts> = HashMap::new();
    for row in rows {
        let cost = Money::from_rate_seconds(row.rate_seconds);
        costs.entry(row.node).or_default().add(cost, &row.currency);
    }
    Ok(costs)
}
