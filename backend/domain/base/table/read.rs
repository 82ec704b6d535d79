//! Reads a file that fits in memory, such as a price file.
//!
//! People edit such files by hand, so several faults are reported at once, and a row may leave out
//! its empty cells at the end.

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::reader::Reader;
use crate::domain::base::table::row::Row;
use crate::domain::base::text;

/// Reading stops after this many faults, because the rest are likely more of the same.
const MAX_FAULTS: usize = 20;

/// The first bytes of a zip archive, which a workbook is too, and of a gzip file.
const ARCHIVE_SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\x1f\x8b"];

/// What was read from a file.
pub struct Table<T> {
    pub rows: Vec<T>,
    /// The headings of the file's columns that its layout does not have.
    pub other_columns: Vec<String>,
}

/// Reads every row with `read_row`, or reports what is wrong with the file.
pub fn read<T>(
    file: &[u8],
    layout: &Layout,
    mut read_row: impl FnMut(&Row) -> Result<T, Invalid>,
) -> Result<Table<T>, Vec<Invalid>> {
    if ARCHIVE_SIGNATURES
        .iter()
        .any(|signature| file.starts_with(signature))
    {
        let message = "this is a workbook or an archive; save or unpack it as CSV";
        return Err(vec![Invalid::new(message)]);
    }
    // The whole file is the sample, so that any of its rows can show its notation.
    let mut reader = Reader::open(file, &[layout], u64::MAX).map_err(|fault| vec![fault])?;

    let mut rows = Vec::new();
    let mut faults = Vec::new();
    while let Some(row) = reader.next_row().map_err(|fault| vec![fault])? {
        match row.check_form().and_then(|()| read_row(&row)) {
            Ok(item) => rows.push(item),
            Err(fault) => faults.push(fault.on_line(row.line)),
        }
        if faults.len() == MAX_FAULTS {
            break;
        }
    }
    if !faults.is_empty() {
        return Err(faults);
    }

    let other_columns = reader
        .header
        .other_columns
        .iter()
        .map(|column| text::clean(&column.heading, 100))
        .collect();
    Ok(Table {
        rows,
        other_columns,
    })
}

#[cfg(test)]
mod tests {
    use rust_decimal::{Decimal, dec};

    use super::*;

    const CITIES: Layout = Layout {
        required: &["city", "cost"],
        optional: &["country"],
        aliases: &[],
        decimals: &["cost"],
    };

    fn costs(rows: &str) -> Result<Vec<Decimal>, Vec<Invalid>> {
        let file = format!("city|cost|country\n{rows}");
        let table = read(file.as_bytes(), &CITIES, |row| row.decimal("cost"))?;
        Ok(table.rows)
    }

    #[test]
    fn the_first_twenty_faults_are_reported() {
        let faults = costs(&"Bern|dear|CH\n".repeat(30)).unwrap_err();
        assert_eq!(faults.len(), 20);
        assert_eq!(faults[19].line, Some(21));
    }

    #[test]
    fn a_row_may_leave_out_its_last_cells() {
        assert_eq!(costs("Bern|1"), Ok(vec![dec!(1)]));
    }

    #[test]
    fn the_last_row_of_a_long_file_can_show_the_decimal_mark() {
        let rows = "Bern|1,234|CH\n".repeat(20_000) + "Bern|0,5|CH";
        assert_eq!(costs(&rows).unwrap()[0], dec!(1.234));
    }
}
