//! Storing a batch of a bill's rows as scopes and charges.

use std::iter::repeat_n;

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::BillId;
use crate::domain::base::time::Time;
use crate::domain::bills::batch::{Batch, Sum};
use crate::domain::bills::charge::{BillScope, Charge};
use crate::store::postgres::columns::column;

struct ChargeRow<'a> {
    scope_id: Uuid,
    charge: &'a Charge,
    sum: &'a Sum,
}

/// The hashes of all rows of a batch, one list for each column.
#[derive(Default)]
struct HashColumns {
    /// The place of each row's charge among the batch's charges, counted from 1.
    charge_numbers: Vec<i64>,
    subjects: Vec<i64>,
    lines: Vec<i64>,
    fingerprints: Vec<Option<i64>>,
}

/// Stores the charges of a batch, and those of its scopes that no earlier batch had.
pub async fn store(conn: &mut PgConnection, bill: BillId, batch: &Batch) -> Result<()> {
    let scopes = Vec::from_iter(batch.scopes.keys());
    store_scopes(conn, bill, &scopes).await?;

    let mut rows = Vec::new();
    for (scope, sums) in &batch.scopes {
        let scope_id = id_of_scope(bill, scope);
        for (charge, sum) in sums {
            rows.push(ChargeRow {
                scope_id,
                charge,
                sum,
            });
        }
    }
    store_charges(conn, &rows).await
}

/// Derives a scope's id, so that every batch of a bill arrives at the same one.
fn id_of_scope(bill: BillId, scope: &BillScope) -> Uuid {
    Uuid::new_v5(&bill.0, format!("{scope:?}").as_bytes())
}

async fn store_scopes(conn: &mut PgConnection, bill: BillId, scopes: &[&BillScope]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO bill_scopes (bill_id, id, provider, account, sub_account, period, currency)
         SELECT $1::uuid, scope.*
         FROM unnest(
             $2::uuid[], $3::text[], $4::text[], $5::text[], $6::timestamptz[], $7::text[]
         ) AS scope
         ON CONFLICT DO NOTHING",
        bill.0,
        &column(scopes, |scope| id_of_scope(bill, scope)),
        &column(scopes, |scope| scope.provider.as_str()) as &[&str],
        &column(scopes, |scope| scope.account.as_str()) as &[&str],
        &column(scopes, |scope| scope.sub_account.as_deref()) as &[Option<&str>],
        &column(scopes, |scope| scope.period),
        &column(scopes, |scope| scope.currency.as_str()) as &[&str],
    )
    .execute(conn)
    .await?;
    Ok(())
}

async fn store_charges(conn: &mut PgConnection, rows: &[ChargeRow<'_>]) -> Result<()> {
    let hashes = hash_columns(rows);
    sqlx::query_file!(
        "backend/store/bills/sql/store_charges.sql",
        &column(rows, |row| row.scope_id),
        &column(rows, |row| row.charge.starts_at),
        &column(rows, |row| row.charge.ends_at) as &[Option<Time>],
        &column(rows, |row| row.charge.service.as_str()) as &[&str],
        &column(rows, |row| row.charge.instance.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.sum.invoiced),
        &column(rows, |row| row.sum.amortised),
        &hashes.charge_numbers,
        &hashes.subjects,
        &hashes.lines,
        &hashes.fingerprints as &[Option<i64>],
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Joins the charges' lists of hashes end to end, since `unnest` cannot take a list of lists.
fn hash_columns(rows: &[ChargeRow]) -> HashColumns {
    let mut hashes = HashColumns::default();
    for (charge_number, row) in (1..).zip(rows) {
        let sum = row.sum;
        hashes
            .charge_numbers
            .extend(repeat_n(charge_number, sum.subjects.len()));
        hashes.subjects.extend(&sum.subjects);
        hashes.lines.extend(&sum.lines);
        hashes.fingerprints.extend(&sum.fingerprints);
    }
    hashes
}
