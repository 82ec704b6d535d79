//! Reading the cells of one row.

use csv::StringRecord;
use rust_decimal::Decimal;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::header::Header;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::number::{self, Marks, could_group};
use crate::domain::base::time::{self, DateOrder, Time};

/// How a file writes what could be read in two ways, as far as its other cells show it.
#[derive(Clone, Copy)]
pub struct Habits {
    marks: Marks,
    date_order: DateOrder,
}

pub struct Row<'a> {
    pub record: &'a StringRecord,
    pub header: &'a Header,
    pub habits: Habits,
    pub line: u64,
}

pub fn find_habits(text: &str, header: &Header, layout: &Layout) -> Habits {
    let mut marks = Marks {
        semicolons: header.separator == b';',
        ..Marks::default()
    };
    let mut date_order = DateOrder::default();
    for (_, record) in header.rows(text) {
        for (column, index) in &header.columns {
            let Some(cell) = record.get(*index) else {
                continue;
            };
            if layout.decimals.contains(column) {
                marks.learn_from(cell);
            } else if cell.contains('/') {
                date_order.learn_from(cell);
            }
        }
    }
    Habits { marks, date_order }
}

impl Row<'_> {
    pub fn has(&self, column: &str) -> bool {
        self.header.columns.contains_key(column)
    }

    /// The layout's columns that the file has, sorted.
    pub fn columns(&self) -> Vec<String> {
        let mut columns: Vec<_> = self
            .header
            .columns
            .keys()
            .map(ToString::to_string)
            .collect();
        columns.sort();
        columns
    }

    /// A cell's text, unless it is empty or the file has no such column.
    pub fn optional(&self, column: &str) -> Option<&str> {
        let cell = self.record.get(*self.header.columns.get(column)?)?;
        // The streaming reader leaves non-breaking spaces.
        Some(cell.trim()).filter(|cell| !cell.is_empty())
    }

    /// The heading and the text of each filled cell in a column that the layout does not have.
    pub fn others(&self) -> impl Iterator<Item = (&str, &str)> {
        let cells = self
            .header
            .others
            .iter()
            .map_while(|index| Some((&self.header.record[*index], self.record.get(*index)?)));
        cells.filter(|(_, cell)| !cell.is_empty())
    }

    pub fn text(&self, column: &str) -> Result<&str, Invalid> {
        match self.optional(column) {
            None => Err(Invalid::field(column, "is empty")),
            Some(cell) if cell.len() > 200 => Err(Invalid::field(
                column,
                "is longer than 200 bytes; is a quote left open?",
            )),
            Some(cell) if cell.contains(char::is_control) => {
                Err(Invalid::field(column, "has a control character"))
            }
            Some(cell) => Ok(cell),
        }
    }

    pub fn parse<T>(
        &self,
        column: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, Invalid> {
        parse(self.text(column)?).map_err(|message| Invalid::field(column, message))
    }

    /// Applies `read` to a column that is filled in.
    pub fn filled<T>(
        &self,
        column: &str,
        read: impl FnOnce(&str) -> Result<T, Invalid>,
    ) -> Result<Option<T>, Invalid> {
        self.optional(column).map(|_| read(column)).transpose()
    }

    pub fn time(&self, column: &str) -> Result<Time, Invalid> {
        self.parse(column, |cell| {
            time::parse_cell_in(cell, self.habits.date_order)
        })
    }

    pub fn decimal(&self, column: &str) -> Result<Decimal, Invalid> {
        self.parse(column, |cell| number::read(cell, self.habits.marks, None))
    }

    /// A number that may have the sign of this currency.
    pub fn amount(&self, column: &str, currency: &str) -> Result<Decimal, Invalid> {
        self.parse(column, |cell| {
            number::read(cell, self.habits.marks, Some(currency))
        })
    }

    /// A count. It has no decimals, so `16,384` and `16.384` can only be grouped thousands, unless the decimals are zeros.
    pub fn whole<T: TryFrom<u64>>(&self, column: &str) -> Result<T, Invalid> {
        self.parse(column, |number| {
            let digits = match [',', '.', ' ', '\u{a0}', '\u{202f}', '\'']
                .into_iter()
                .find(|mark| could_group(number, *mark) && number.contains(*mark))
            {
                Some(mark) => number.replace(mark, ""),
                None => number.trim_end_matches(".0").to_owned(),
            };
            let digits = number
                .strip_suffix(".000")
                .filter(|_| !self.habits.marks.comma && !self.habits.marks.semicolons)
                .map_or(digits, str::to_owned);
            let count = digits
                .parse::<u64>()
                .ok()
                .and_then(|count| T::try_from(count).ok());
            count.ok_or_else(|| format!("{number:?} is not a whole number"))
        })
    }

    /// A quote that is left open swallows the rows below it, even in a column that is not read.
    pub fn check_quotes(&self, layout: &Layout) -> Result<(), Invalid> {
        let is_row = |line: &str| {
            line.split(char::from(self.header.separator)).count() >= layout.required.len()
        };
        match self
            .record
            .iter()
            .any(|cell| cell.lines().skip(1).any(is_row))
        {
            true => Err(Invalid::new(
                "a quote is left open, so the rows below are part of one cell; close or remove it",
            )),
            false => Ok(()),
        }
    }

    pub fn check_width(&self) -> Result<(), Invalid> {
        let width = self
            .header
            .record
            .iter()
            .collect::<Vec<_>>()
            .iter()
            .rposition(|cell| !cell.is_empty());
        if self
            .record
            .iter()
            .skip(width.map_or(0, |last| last + 1))
            .all(str::is_empty)
        {
            return Ok(());
        }
        Err(Invalid::new(
            "the row has more cells than the header; put quotes around a value that holds the separator",
        ))
    }
}
