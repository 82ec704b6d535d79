//! Reading a CSV file as people save it.

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::header::find_header;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::row::{Row, find_habits};
use crate::domain::base::text;

/// Reading stops after this many faults: the rest are likely more of the same.
const MAX_FAULTS: usize = 20;

/// What was read from a file.
pub struct Table<T> {
    pub rows: Vec<T>,
    /// The headings of the columns that its layout does not have.
    pub other_columns: Vec<String>,
}

/// Reads every row, or reports what is wrong with the file.
pub fn read<T>(
    bytes: &[u8],
    layout: &Layout,
    mut read_row: impl FnMut(&Row) -> Result<T, Invalid>,
) -> Result<Table<T>, Vec<Invalid>> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\x1f\x8b") {
        return Err(vec![Invalid::new(
            "this is a workbook or an archive; save or unpack it as CSV",
        )]);
    }
    let text = text::decode(bytes).map_err(|fault| vec![fault])?;
    // The CSV reader counts lines by their line feeds.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let header = find_header(&text, layout).map_err(|fault| vec![fault])?;
    let habits = find_habits(&text, &header, layout);
    let (mut items, mut faults) = (Vec::new(), Vec::new());
    for (line, record) in header.rows(&text) {
        let row = Row {
            record: &record,
            header: &header,
            habits,
            line,
        };
        match row
            .check_quotes(layout)
            .and_then(|()| row.check_width())
            .and_then(|()| read_row(&row))
        {
            Ok(item) => items.push(item),
            Err(fault) => faults.push(fault.on_line(line)),
        }
        if faults.len() == MAX_FAULTS {
            break;
        }
    }
    if items.is_empty() && faults.is_empty() {
        faults.push(Invalid::new("the file has a header but no rows"));
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    let other_columns = header
        .others
        .iter()
        .map(|index| text::clean(&header.record[*index], 100))
        .collect();
    Ok(Table {
        rows: items,
        other_columns,
    })
}
