//! Reads the rows of a bill as it streams in. The header tells which format the bill has.

use std::io::Read;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::stream;
use crate::domain::bills::charge::BillRow;
use crate::domain::bills::view::BillFormat;
use crate::domain::bills::{cur, focus};

/// The most bytes that a file may have once it is unpacked.
pub const MAX_BYTES: u64 = 10 << 30;

/// The most scopes that a file may have, which are its sub-accounts times its billing periods.
pub const MAX_SCOPES: u64 = 100_000;

/// How a file is laid out.
#[derive(Debug)]
pub struct Form {
    pub format: BillFormat,
    /// Those of the file's columns that are read, sorted. Two files can be compared row by row only
    /// if these are the same.
    pub columns: Vec<String>,
}

/// Reads a bill. `take` gets each row, and returns false to stop the reading.
pub fn read(input: impl Read, mut take: impl FnMut(BillRow) -> bool) -> Result<Form, Invalid> {
    // The table reader names the layout that it found by its index in these.
    let layouts = [&focus::LAYOUT, &cur::LAYOUT];
    let formats = [BillFormat::Focus, BillFormat::Cur];

    let mut columns = Vec::new();
    let layout_index = stream::stream(input, &layouts, |layout_index, row| {
        if columns.is_empty() {
            columns = row.columns();
        }
        let bill_row = match formats[layout_index] {
            BillFormat::Focus => Some(focus::read(row)?),
            BillFormat::Cur => cur::read(row)?,
        };
        let goes_on = match bill_row {
            Some(bill_row) => take(bill_row),
            None => true,
        };
        Ok(goes_on)
    })?;

    Ok(Form {
        format: formats[layout_index],
        columns,
    })
}
