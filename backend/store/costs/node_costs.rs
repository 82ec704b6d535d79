//! What single nodes cost within a range of time.

use std::collections::HashMap;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::NodeId;
use crate::domain::base::money::{Amounts, Money};
use crate::domain::base::time::Time;

/// The range may be open at either end. A node that has no priced time in it is left out.
pub async fn between(
    conn: &mut PgConnection,
    nodes: &[NodeId],
    from: Option<Time>,
    to: Option<Time>,
) -> Result<HashMap<NodeId, Amounts>> {
    let ids = Vec::from_iter(nodes.iter().map(|id| id.0));
    let rows = sqlx::query!(
        r#"SELECT node_id AS "node!: NodeId", currency AS "currency!",
                  sum(rate * extract(epoch FROM least(accrued_to, $3) - greatest(starts_at, $2))) AS "rate_seconds!"
           FROM accrued_lines
           WHERE node_id = ANY($1) AND currency IS NOT NULL AND greatest(starts_at, $2) < least(accrued_to, $3)
           GROUP BY node_id, currency"#,
        &ids,
        from,
        to,
    );
    let mut costs: HashMap<NodeId, Amounts> = HashMap::new();
    for row in rows.fetch_all(conn).await? {
        costs
            .entry(row.node)
            .or_default()
            .add(Money::from_rate_seconds(row.rate_seconds), &row.currency);
    }
    Ok(costs)
}
