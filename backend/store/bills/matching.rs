//! Matching the charges that count to nodes.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{BillId, NodeId};
use crate::domain::base::money::{Amounts, Money};
use crate::domain::bills::view::Unmatched;

/// Marks the bills whose charges must be spread anew, because their nodes are about to get these
/// cost lines. `lines` is a JSON array of rows of `cost_lines`.
pub async fn note_moves(conn: &mut PgConnection, lines: &serde_json::Value) -> Result<()> {
    sqlx::query_file!("backend/store/bills/sql/note_moves.sql", lines)
        .execute(conn)
        .await?;
    Ok(())
}

/// Matches the charges of one stale bill to nodes, and returns false if no bill is stale. It needs
/// a transaction.
pub async fn reconcile_one(conn: &mut PgConnection) -> Result<bool> {
    let Some(bill) = take_stale(conn).await? else {
        return Ok(false);
    };
    sqlx::query_file!("backend/store/bills/sql/clear_matches.sql", bill.0)
        .execute(&mut *conn)
        .await?;
    sqlx::query_file!("backend/store/bills/sql/reconcile.sql", bill.0)
        .execute(conn)
        .await?;
    Ok(true)
}

/// Locks a complete bill whose charges or nodes have changed, and that nobody else is matching.
async fn take_stale(conn: &mut PgConnection) -> Result<Option<BillId>> {
    sqlx::query_scalar!(
        "SELECT id FROM bills
         WHERE (is_stale OR id IN (SELECT bill_id FROM bill_rechecks)) AND digest IS NOT NULL
         LIMIT 1
         FOR NO KEY UPDATE SKIP LOCKED"
    )
    .fetch_optional(conn)
    .await
}

/// Lists a bill's charges that match no node, the largest first. Those of machines are summed by
/// machine, and the rest by service.
pub async fn unmatched(
    conn: &mut PgConnection,
    bill: BillId,
    skip: i64,
    rows: i64,
) -> Result<Vec<Unmatched>> {
    sqlx::query_as!(
        Unmatched,
        r#"SELECT service, instance, amount AS "amount: Money", currency
           FROM unmatched
           WHERE bill_id = $1
           ORDER BY abs(amount) DESC, service, instance, currency
           OFFSET $2 LIMIT $3"#,
        bill.0,
        skip,
        rows,
    )
    .fetch_all(conn)
    .await
}

/// Sums the charges that count for a node. Several nodes can have had the same machine, and
/// `node_charged` tells which of them a charge is for.
pub async fn of_node(conn: &mut PgConnection, node: NodeId) -> Result<Amounts> {
    let sums = sqlx::query!(
        r#"SELECT s.currency, sum(c.amortised) AS "amount!: Money"
           FROM nodes n
           JOIN charges c ON c.instance = lower(n.instance_id)
           JOIN bill_scopes s ON s.id = c.scope_id AND s.counts
           WHERE n.id = $1 AND n.id = (SELECT * FROM node_charged(c.instance, c.starts_at))
           GROUP BY s.currency"#,
        node.0,
    )
    .fetch_all(conn)
    .await?;

    let mut amounts = Amounts::default();
    for sum in sums {
        amounts.add(sum.amount, &sum.currency);
    }
    Ok(amounts)
}
