//! Learns how a file writes numbers and dates.
//!
//! Some cells have two readings, such as `1,234` and `3/4/2026`. Other cells of the same file, such
//! as `0,5` and `3/14/2026`, often show which reading is meant.

use crate::domain::base::table::header::Header;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::number::DecimalMarks;
use crate::domain::base::table::records::{Record, Records};
use crate::domain::base::time::DateOrder;

/// What a file's cells show about its decimal mark and about its order of day and month.
#[derive(Clone, Copy)]
pub struct Notation {
    pub decimal_marks: DecimalMarks,
    pub date_order: DateOrder,
}

impl Notation {
    /// Learns from the rows in the start of a file.
    pub fn learn(sample: &str, header: &Header, layout: &Layout) -> Self {
        let mut notation = Self {
            decimal_marks: DecimalMarks::for_separator(header.separator),
            date_order: DateOrder::default(),
        };

        // A fault ends the learning. It is reported when the rows are read.
        let mut records = Records::new(sample.as_bytes(), header.separator);
        while let Ok(true) = records.advance() {
            if header.is_row(records.current()) {
                notation.learn_from_row(records.current(), header, layout);
            }
        }
        notation
    }

    fn learn_from_row(&mut self, row: &Record, header: &Header, layout: &Layout) {
        for (column, index) in &header.columns {
            let Some(cell) = row.cell(*index) else {
                continue;
            };
            if layout.decimals.contains(column) {
                self.decimal_marks.learn_from(cell);
            } else if cell.contains('/') {
                self.date_order.learn_from(cell);
            }
        }
    }
}
