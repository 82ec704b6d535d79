//! Finds the header of a file, and with it the separator and the position of each column.

use std::collections::HashMap;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::records::{Record, Records};
use crate::domain::base::text;

/// The characters that may separate cells. Where several fit equally well, the first is taken.
pub const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

/// The header must be among this many records. Those above it are taken for a title.
const MAX_TITLE_ROWS: usize = 30;

/// No spreadsheet has more columns than this.
const MAX_OTHER_COLUMNS: usize = 16_384;

/// The record that names a file's columns.
pub struct Header {
    pub separator: char,
    record: Record,
    /// The index of each of the layout's columns that the file has.
    pub columns: HashMap<&'static str, usize>,
    /// The columns that have a heading and are not in the layout, from left to right.
    pub other_columns: Vec<OtherColumn>,
}

/// A column of a file that its layout does not have.
pub struct OtherColumn {
    pub index: usize,
    pub heading: String,
}

impl Header {
    /// Finds the header in the start of a file, and checks it against the layout.
    pub fn find(sample: &str, layout: &Layout) -> Result<Self, Invalid> {
        let Some(mut header) = Self::likeliest(sample, layout) else {
            let required = layout.required.join(",");
            let message = format!("found no header; the file needs the columns {required}");
            return Err(Invalid::new(message).on_line(1));
        };

        let line = header.record.line;
        header
            .index_columns(layout)
            .map_err(|fault| fault.on_line(line))?;
        header
            .check_columns(layout)
            .map_err(|fault| fault.on_line(line))?;
        Ok(header)
    }

    /// Tries each separator on the first records, and takes the record with the most known
    /// headings. Its columns are not indexed yet.
    fn likeliest(sample: &str, layout: &Layout) -> Option<Self> {
        let mut best = None;
        let mut most_headings = 0;
        for separator in SEPARATORS {
            let mut records = Records::new(sample.as_bytes(), separator);
            for _ in 0..MAX_TITLE_ROWS {
                // A fault here may only mean that the separator is the wrong one.
                let Ok(true) = records.advance() else {
                    break;
                };
                let headings = layout.count_headings(records.current().cells());
                if headings > most_headings {
                    most_headings = headings;
                    best = Some(Self {
                        separator,
                        record: records.current().clone(),
                        columns: HashMap::new(),
                        other_columns: Vec::new(),
                    });
                }
            }
        }
        best
    }

    fn index_columns(&mut self, layout: &Layout) -> Result<(), Invalid> {
        for (index, heading) in self.record.cells().enumerate() {
            if heading.is_empty() {
                continue;
            }
            let Some(column) = layout.column_for(heading) else {
                let heading = heading.to_owned();
                self.other_columns.push(OtherColumn { index, heading });
                continue;
            };
            if let Some(earlier_index) = self.columns.insert(column, index) {
                let earlier = self.record.cell(earlier_index).unwrap_or_default();
                let message = format!(
                    "the header has this column twice, as {earlier:?} and {heading:?}; remove one"
                );
                return Err(Invalid::field(column, text::clean(&message, 300)));
            }
        }
        Ok(())
    }

    fn check_columns(&self, layout: &Layout) -> Result<(), Invalid> {
        if self.other_columns.len() > MAX_OTHER_COLUMNS {
            let message = format!("the header has over {MAX_OTHER_COLUMNS} unknown columns");
            return Err(Invalid::new(message));
        }
        for column in layout.required {
            if !self.columns.contains_key(column) {
                let required = layout.required.join(",");
                let message = format!("the header lacks this column; it needs {required}");
                return Err(Invalid::field(column, message));
            }
        }
        Ok(())
    }

    /// How many cells a row may fill, which is up to the last column that has a heading.
    pub fn width(&self) -> usize {
        let last_known = self.columns.values().copied().max();
        let last_other = self.other_columns.last().map(|column| column.index);
        last_known.max(last_other).map_or(0, |index| index + 1)
    }

    /// Whether a record holds data. Titles, empty records and repeats of the header do not.
    pub fn is_row(&self, record: &Record) -> bool {
        let is_below_header = record.line > self.record.line;
        let is_empty = record.cells().all(str::is_empty);
        // Files that were joined repeat their header, and with it their byte order mark.
        let repeats_header = record
            .cells()
            .map(without_byte_order_mark)
            .eq(self.record.cells());
        is_below_header && !is_empty && !repeats_header
    }
}

/// A byte order mark also hides the cell's quotes from the CSV parser, so those go with it.
fn without_byte_order_mark(cell: &str) -> &str {
    match cell.strip_prefix('\u{feff}') {
        Some(rest) => rest.trim_matches('"'),
        None => cell,
    }
}
