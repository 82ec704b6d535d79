//! Reading the charges of a bill, whatever its form.

use std::io::Read;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::stream;
use crate::domain::bills::charge::BillRow;
use crate::domain::bills::view::BillFormat;
use crate::domain::bills::{cur, focus};

/// Unpacked.
pub const MAX_BYTES: u64 = 10 << 30;

/// Sub-accounts times billing periods, in one file.
pub const MAX_SCOPES: u64 = 100_000;

/// How a file is laid out.
#[derive(Debug)]
pub struct Form {
    pub format: BillFormat,
    /// Those of its columns that are read, sorted. Two files can be compared row by row only if these are the same.
    pub columns: Vec<String>,
}

/// Reads a bill as it streams in. `take` gets each row, and returns false to stop.
pub fn read(input: impl Read, mut take: impl FnMut(BillRow) -> bool) -> Result<Form, Invalid> {
    let formats = [BillFormat::Focus, BillFormat::Cur];
    let mut columns = Vec::new();
    let chosen = stream::stream(input, &[&focus::LAYOUT, &cur::LAYOUT], |layout, row| {
        if columns.is_empty() {
            columns = row.columns();
        }
        let found = match formats[layout] {
            BillFormat::Focus => Some(focus::read(row)?),
            BillFormat::Cur => cur::read(row)?,
        };
        Ok(found.is_none_or(&mut take))
    })?;
    Ok(Form {
        format: formats[chosen],
        columns,
    })
}
