//! One row of a file, whose cells are read by the names of their columns.

use rust_decimal::Decimal;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::header::Header;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::notation::Notation;
use crate::domain::base::table::number;
use crate::domain::base::table::records::Record;
use crate::domain::base::text;
use crate::domain::base::time::{self, Time};

const MAX_CELL_BYTES: usize = 200;

/// A row of data. Each method that reads a cell names the column in its fault.
pub struct Row<'a> {
    /// The line on which the row starts, counted from 1.
    pub line: u64,
    record: &'a Record,
    layout: &'a Layout,
    header: &'a Header,
    notation: Notation,
}

/// A filled cell in a column that the layout does not have.
pub struct OtherCell<'a> {
    pub heading: &'a str,
    pub text: &'a str,
}

impl<'a> Row<'a> {
    pub(super) fn new(
        record: &'a Record,
        layout: &'a Layout,
        header: &'a Header,
        notation: Notation,
    ) -> Self {
        Self {
            line: record.line,
            record,
            layout,
            header,
            notation,
        }
    }

    /// Whether the file has this column.
    pub fn has(&self, column: &str) -> bool {
        self.header.columns.contains_key(column)
    }

    /// The layout's columns that the file has, sorted.
    pub fn columns(&self) -> Vec<String> {
        let mut columns: Vec<String> = self
            .header
            .columns
            .keys()
            .map(ToString::to_string)
            .collect();
        columns.sort();
        columns
    }

    /// The filled cells in the columns that the layout does not have.
    pub fn other_cells(&self) -> impl Iterator<Item = OtherCell<'_>> {
        let cells = self.header.other_columns.iter().map_while(|column| {
            Some(OtherCell {
                heading: &column.heading,
                text: self.record.cell(column.index)?,
            })
        });
        cells.filter(|cell| !cell.text.is_empty())
    }

    /// A cell's text, or `None` if the cell is empty or the file has no such column.
    pub fn optional(&self, column: &str) -> Option<&str> {
        let index = self.header.columns.get(column)?;
        self.record.cell(*index).filter(|cell| !cell.is_empty())
    }

    /// A cell's text, which must be filled in, short and on one line.
    pub fn text(&self, column: &str) -> Result<&str, Invalid> {
        let Some(cell) = self.optional(column) else {
            return Err(Invalid::field(column, "is empty"));
        };
        if cell.len() > MAX_CELL_BYTES {
            let message = format!("is longer than {MAX_CELL_BYTES} bytes; is a quote left open?");
            return Err(Invalid::field(column, message));
        }
        if cell.contains(char::is_control) {
            return Err(Invalid::field(column, "has a control character"));
        }
        Ok(cell)
    }

    /// Parses a cell that must be filled in.
    pub fn parse<T>(
        &self,
        column: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, Invalid> {
        let cell = self.text(column)?;
        parse(cell).map_err(|message| Invalid::field(column, message))
    }

    /// Parses a cell, or returns `None` if it is empty.
    pub fn parse_optional<T>(
        &self,
        column: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Invalid> {
        self.filled(column, |column| self.parse(column, parse))
    }

    /// Calls `read` with the column's name if its cell is filled in, and returns `None` if not.
    pub fn filled<T>(
        &self,
        column: &str,
        read: impl FnOnce(&str) -> Result<T, Invalid>,
    ) -> Result<Option<T>, Invalid> {
        match self.optional(column) {
            Some(_) => read(column).map(Some),
            None => Ok(None),
        }
    }

    /// Reads a date or a time.
    pub fn time(&self, column: &str) -> Result<Time, Invalid> {
        let order = self.notation.date_order;
        self.parse(column, |cell| time::parse_cell_in(cell, order))
    }

    /// Reads a number that has no currency.
    pub fn decimal(&self, column: &str) -> Result<Decimal, Invalid> {
        let marks = self.notation.decimal_marks;
        self.parse(column, |cell| number::read(cell, marks, None))
    }

    /// Reads a number that may have the sign or code of this currency.
    pub fn amount(&self, column: &str, currency: &str) -> Result<Decimal, Invalid> {
        let marks = self.notation.decimal_marks;
        self.parse(column, |cell| number::read(cell, marks, Some(currency)))
    }

    /// Reads a whole number that is not negative.
    pub fn whole<T: TryFrom<u64>>(&self, column: &str) -> Result<T, Invalid> {
        let marks = self.notation.decimal_marks;
        self.parse(column, |cell| number::read_whole(cell, marks))
    }

    /// Refuses a row whose cells cannot be trusted to be what their author meant.
    pub(super) fn check_form(&self) -> Result<(), Invalid> {
        if self
            .record
            .cells()
            .any(|cell| self.has_swallowed_rows(cell))
        {
            return Err(Invalid::new(
                "a quote is left open, so the rows below are part of one cell; close or remove it",
            ));
        }
        if self.record.ends_inside_quote {
            return Err(Invalid::new("the file ends inside a quote; is it cut off?"));
        }

        let mut surplus_cells = self.record.cells().skip(self.header.width());
        if surplus_cells.any(|cell| !cell.is_empty()) {
            return Err(Invalid::new(
                "the row has more cells than the header; \
                 put quotes around a value that holds the separator",
            ));
        }

        for index in self.header.columns.values() {
            let cell = self.record.cell(*index).unwrap_or_default();
            // The decoder writes this character in the place of broken UTF-16.
            if cell.contains(char::REPLACEMENT_CHARACTER) {
                return Err(text::not_utf8());
            }
        }
        Ok(())
    }

    /// Whether a cell's later lines look like rows. A quote that is left open does that, even in a
    /// column that is not read.
    fn has_swallowed_rows(&self, cell: &str) -> bool {
        let mut later_lines = cell.lines().skip(1);
        later_lines
            .any(|line| line.split(self.header.separator).count() >= self.layout.required.len())
    }

    /// Refuses a row that ends before the last of the layout's columns.
    pub(super) fn check_complete(&self) -> Result<(), Invalid> {
        let mut indexes = self.header.columns.values();
        if indexes.any(|index| self.record.cell(*index).is_none()) {
            return Err(Invalid::new(
                "the row has fewer cells than the header; is the file cut off?",
            ));
        }
        Ok(())
    }
}
