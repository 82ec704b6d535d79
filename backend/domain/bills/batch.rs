//! Sums the rows of a bill in memory, on their way to the database.

use std::collections::HashMap;

use rust_decimal::Decimal;

use crate::domain::bills::charge::{BillRow, BillScope, Charge};

/// Some consecutive rows of a bill, summed by scope and charge.
#[derive(Default)]
pub struct Batch {
    pub scopes: HashMap<BillScope, HashMap<Charge, Sum>>,
}

/// The rows that are stored as one charge. The three lists have the
/// [`RowHashes`](super::charge::RowHashes) of those rows, in the same order.
#[derive(Default)]
pub struct Sum {
    pub invoiced: Decimal,
    pub amortised: Decimal,
    pub subjects: Vec<i64>,
    pub lines: Vec<i64>,
    pub fingerprints: Vec<Option<i64>>,
}

impl Batch {
    pub fn add(&mut self, row: BillRow) {
        let charges = self.scopes.entry(row.scope).or_default();
        let sum = charges.entry(row.charge).or_default();

        sum.invoiced += row.invoiced;
        sum.amortised += row.amortised;
        sum.subjects.push(row.marks.subject);
        sum.lines.push(row.marks.line);
        sum.fingerprints.push(row.marks.fingerprint);
    }
}
