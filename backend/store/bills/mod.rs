//! Bills, and matching their charges to nodes.

use std::collections::HashMap;

use serde::Serialize;
use sqlx::types::Json;

use super::{Conn, Result};
use crate::domain::{
    bill::{Bill, BillFormat, Charge, Charged, Unmatched},
    ids::{self, BillId, NodeId},
    money::{Amounts, Money},
};

/// Newest first.
pub async fn list(conn: &mut Conn) -> Result<Vec<Bill>> {
    sqlx::query_as!(
        Bill,
        r#"SELECT id, name, delivery, format, digest IS NOT NULL AS "complete!", rows, bytes_read, bytes_total, starts_at AS from, last_at AS to,
                  invoiced AS "invoiced_cost: Amounts", amortised AS "amortised_cost: Amounts", matched AS "matched_cost: Amounts",
                  imported_by, created_at
           FROM bills ORDER BY id DESC"#
    )
    .fetch_all(conn)
    .await
}

/// It does not count until [`complete`].
pub async fn begin(
    conn: &mut Conn,
    name: &str,
    delivery: Option<&str>,
    bytes_total: Option<i64>,
    imported_by: &str,
) -> Result<BillId> {
    let id: BillId = ids::fresh();
    sqlx::query!(
        "INSERT INTO bills (id, name, delivery, bytes_total, imported_by) VALUES ($1, $2, $3, $4, $5)",
        id.0,
        name,
        delivery,
        bytes_total,
        imported_by
    )
    .execute(conn)
    .await?;
    Ok(id)
}

pub async fn add(
    conn: &mut Conn,
    bill: BillId,
    charges: &HashMap<Charge, Charged>,
    rows: i64,
    bytes_read: i64,
) -> Result<()> {
    #[derive(Serialize)]
    struct Row<'a> {
        bill_id: BillId,
        #[serde(flatten)]
        charge: &'a Charge,
        #[serde(flatten)]
        charged: &'a Charged,
    }
    let charges: Vec<_> = charges.iter().map(|(charge, charged)| Row { bill_id: bill, charge, charged }).collect();
    sqlx::query!(
        "WITH noted AS (UPDATE bills SET rows = $3, bytes_read = $4, touched_at = now() WHERE id = $1)
         INSERT INTO charges SELECT * FROM jsonb_populate_recordset(NULL::charges, $2)",
        bill.0,
        Json(charges) as _,
        rows,
        bytes_read,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Makes a bill count, in the place of what other deliveries say of its providers, accounts and periods.
/// If the same file is there already, it is dropped, and that one is returned. Needs a transaction.
pub async fn complete(conn: &mut Conn, bill: BillId, format: BillFormat, digest: &[u8]) -> Result<BillId> {
    sqlx::query!("SELECT FROM pg_advisory_xact_lock(hashtext('nodeledger bills'), 0)").execute(&mut *conn).await?;
    let same = sqlx::query_scalar!(
        "SELECT old.id FROM bills old, bills new WHERE new.id = $1 AND old.digest = $2 AND 
           (new.delivery = old.delivery OR new.delivery IS NULL AND EXISTS (SELECT FROM charges WHERE bill_id = old.id)) LIMIT 1",
        bill.0,
        digest,
    );
    if let Some(same) = same.fetch_optional(&mut *conn).await? {
        return delete(conn, bill).await.map(|_| same);
    }
    sqlx::query!(
        "WITH replaced AS (
             DELETE FROM charges
             WHERE (provider, account, period) IN (SELECT DISTINCT provider, account, period FROM charges WHERE bill_id = $1)
               AND bill_id IN (SELECT old.id FROM bills old, bills new WHERE new.id = $1 AND old.digest IS NOT NULL AND coalesce(old.delivery <> new.delivery, true))
             RETURNING bill_id
         )
         UPDATE bills SET is_stale = true WHERE id IN (SELECT bill_id FROM replaced)",
        bill.0,
    )
    .execute(&mut *conn)
    .await?;
    // A named delivery is kept when nothing is left of it, so that sending it again cannot undo a later one.
    sqlx::query!(
        "WITH emptied AS (DELETE FROM bills WHERE digest IS NOT NULL AND delivery IS NULL AND is_stale AND NOT EXISTS (SELECT FROM charges WHERE bill_id = bills.id))
         UPDATE bills SET format = $2, digest = $3 WHERE id = $1",
        bill.0,
        format.as_str(),
        digest,
    )
    .execute(&mut *conn)
    .await?;
    while reconcile_one(conn).await? {}
    Ok(bill)
}

pub async fn delete(conn: &mut Conn, bill: BillId) -> Result<()> {
    sqlx::query!("DELETE FROM bills WHERE id = $1", bill.0).execute(conn).await.map(drop)
}

/// Deletes the imports whose process has died.
pub async fn forget_abandoned(conn: &mut Conn) -> Result<()> {
    sqlx::query!("DELETE FROM bills WHERE digest IS NULL AND touched_at < now() - interval '1 hour'")
        .execute(conn)
        .await
        .map(drop)
}

/// Marks the bills that charge for the nodes which are about to get these cost lines, if that moves them to other slices.
pub(super) async fn note_moves(conn: &mut Conn, lines: &serde_json::Value) -> Result<()> {
    sqlx::query!(
        r"INSERT INTO bill_rechecks SELECT DISTINCT bill_id FROM nodes n JOIN charges c
              ON c.instance IN (lower(instance_id), regexp_replace(lower(instance_id), '/virtualmachines/\d+$', ''))
             AND (c.instance = lower(instance_id) OR c.starts_at >= date_trunc('day', n.started_at))
          WHERE EXISTS (SELECT FROM bills) AND n.id IN (
              SELECT node_id FROM jsonb_to_recordset($1) new (node_id uuid, slice_ids uuid[])
              WHERE NOT EXISTS (SELECT FROM cost_lines WHERE node_id = new.node_id AND slice_ids = new.slice_ids))",
        lines,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Matches the charges of one stale bill to nodes, if there is one. Needs a transaction.
pub async fn reconcile_one(conn: &mut Conn) -> Result<bool> {
    let stale = sqlx::query_scalar!(
        "SELECT id FROM bills WHERE (is_stale OR id IN (TABLE bill_rechecks)) AND digest IS NOT NULL LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED"
    );
    let Some(bill) = stale.fetch_optional(&mut *conn).await? else { return Ok(false) };
    sqlx::query!(
        "WITH gone AS (DELETE FROM billed WHERE bill_id = $1),
         taken AS (DELETE FROM bill_rechecks WHERE bill_id = $1 OR bill_id NOT IN (SELECT id FROM bills))
         DELETE FROM unmatched WHERE bill_id = $1",
        bill.0
    )
    .execute(&mut *conn)
    .await?;
    // Azure bills a uniform scale set as one, so any of its nodes stands for it.
    sqlx::query!(
        "WITH placed AS MATERIALIZED (
             SELECT c.*, line.slice_ids FROM charges c
             LEFT JOIN LATERAL (
                 SELECT slice_ids FROM compute_line_at(coalesce(
                     (SELECT * FROM node_charged(instance, c.starts_at)),
                     (SELECT id FROM nodes WHERE instance LIKE '%/virtualmachinescalesets/%' AND billing IS NOT NULL
                        AND lower(instance_id) ~>=~ (instance || '/') AND lower(instance_id) ~<~ (instance || '0') LIMIT 1)
                 ), c.starts_at) WHERE instance IS NOT NULL
             ) line ON true
             WHERE bill_id = $1
         ), matched AS (
             INSERT INTO billed
             SELECT $1, slice_id, is_daily, date_trunc(CASE WHEN is_daily THEN 'day' ELSE 'hour' END, starts_at), currency, sum(amortised)
             FROM placed, unnest(slice_ids) slice_id, unnest('{true, false}'::boolean[]) is_daily GROUP BY 2, 3, 4, 5
         ), others AS (
             INSERT INTO unmatched SELECT $1, service, instance, currency, sum(amortised) FROM placed WHERE slice_ids IS NULL GROUP BY 2, 3, 4
         ), totals AS (
             SELECT currency, min(starts_at) AS first, max(starts_at) AS last, sum(invoiced) AS invoiced, sum(amortised) AS amortised,
                    coalesce(sum(amortised) FILTER (WHERE slice_ids IS NOT NULL), 0) AS matched
             FROM placed GROUP BY 1
         )
         UPDATE bills SET is_stale = false, (starts_at, last_at, invoiced, amortised, matched) = (
             SELECT min(first), max(last),
                    coalesce(jsonb_agg(jsonb_build_object('currency', currency, 'amount', round(invoiced, 10)::text) ORDER BY currency), '[]'),
                    coalesce(jsonb_agg(jsonb_build_object('currency', currency, 'amount', round(amortised, 10)::text) ORDER BY currency), '[]'),
                    coalesce(jsonb_agg(jsonb_build_object('currency', currency, 'amount', round(matched, 10)::text) ORDER BY currency), '[]')
             FROM totals)
         WHERE id = $1",
        bill.0,
    )
    .execute(conn)
    .await?;
    Ok(true)
}

/// The largest first: machines of no node one by one, and the rest by service.
pub async fn unmatched(conn: &mut Conn, bill: BillId, skip: i64, rows: i64) -> Result<Vec<Unmatched>> {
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

pub async fn of_node(conn: &mut Conn, node: NodeId) -> Result<Amounts> {
    let rows = sqlx::query!(
        r#"SELECT c.currency, sum(c.amortised) AS "amount!: Money"
           FROM nodes n JOIN charges c ON c.instance = lower(n.instance_id) JOIN bills b ON b.id = bill_id AND digest IS NOT NULL
           WHERE n.id = $1 AND n.id = (SELECT * FROM node_charged(c.instance, c.starts_at)) GROUP BY 1"#,
        node.0,
    );
    let mut amounts = Amounts::default();
    rows.fetch_all(conn).await?.iter().for_each(|row| amounts.add(row.amount, &row.currency));
    Ok(amounts)
}
