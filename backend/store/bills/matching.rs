//! Matching the charges that count to nodes.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{BillId, NodeId};
use crate::domain::base::money::{Amounts, Money};
use crate::domain::bills::view::Unmatched;

/// Marks the bills whose charges must be spread anew, because their nodes are about to get these cost lines.
pub async fn note_moves(conn: &mut PgConnection, lines: &serde_json::Value) -> Result<()> {
    sqlx::query_file!("backend/store/bills/sql/note_moves.sql", lines)
        .execute(conn)
        .await
        .map(drop)
}

/// Matches the charges of one stale bill to nodes, if there is one. Needs a transaction.
pub async fn reconcile_one(conn: &mut PgConnection) -> Result<bool> {
    let stale = sqlx::query_scalar!(
        "SELECT id FROM bills WHERE (is_stale OR id IN (TABLE bill_rechecks)) AND digest IS NOT NULL LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED"
    );
    let Some(bill) = stale.fetch_optional(&mut *conn).await? else {
        return Ok(false);
    };
    sqlx::query!(
        "WITH buckets AS (DELETE FROM billed WHERE bill_id = $1),
              spans AS (DELETE FROM billed_spans WHERE bill_id = $1),
              rechecks AS (DELETE FROM bill_rechecks WHERE bill_id = $1 OR bill_id NOT IN (SELECT id FROM bills))
         DELETE FROM unmatched WHERE bill_id = $1",
        bill.0
    )
    .execute(&mut *conn)
    .await?;
    sqlx::query_file!("backend/store/bills/sql/reconcile.sql", bill.0)
        .execute(conn)
        .await?;
    Ok(true)
}

/// The largest first: machines of no node one by one, and the rest by service.
pub async fn unmatched(
    conn: &mut PgConnection,
    bill: BillId,
    skip: i64,
    rows: i64,
) -> Result<Vec<Unmatched>> {
    sqlx::query_as!(
        Unmatched,
        r#"SELECT service, instance, amount AS "amount: Money", currency FROM unmatched WHERE bill_id = $1
           ORDER BY abs(amount) DESC, service, instance, currency OFFSET $2 LIMIT $3"#,
        bill.0,
        skip,
        rows,
    )
    .fetch_all(conn)
    .await
}

pub async fn of_node(conn: &mut PgConnection, node: NodeId) -> Result<Amounts> {
    let sums = sqlx::query!(
        r#"SELECT s.currency, sum(c.amortised) AS "amount!: Money"
           FROM nodes n
           JOIN charges c ON c.instance = lower(n.instance_id)
           JOIN bill_scopes s ON s.id = c.scope_id AND s.counts
           WHERE n.id = $1 AND n.id = (SELECT * FROM node_charged(c.instance, c.starts_at)) GROUP BY 1"#,
        node.0,
    );
    let mut amounts = Amounts::default();
    for sum in sums.fetch_all(conn).await? {
        amounts.add(sum.amount, &sum.currency);
    }
    Ok(amounts)
}
