//! Reading a CSV file as people save it.

use std::collections::HashMap;

use csv::{ReaderBuilder, StringRecord, Trim};
use rust_decimal::Decimal;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::spelling::letters;
use crate::domain::base::table::number::{self, Marks, could_group};
use crate::domain::base::text;
use crate::domain::base::time::{self, DateOrder, Time};

/// How many rows may stand above the header.
const MAX_TITLE_ROWS: usize = 30;

/// Reading stops after this many faults: the rest are likely more of the same.
const MAX_FAULTS: usize = 20;

/// A spreadsheet has no more.
const MAX_OTHER_COLUMNS: usize = 16_384;

/// The columns that a kind of file has.
pub struct Layout {
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
    /// Other names for columns, as (alias, column).
    pub aliases: &'static [(&'static str, &'static str)],
    /// The columns that hold decimal numbers.
    pub decimals: &'static [&'static str],
}

pub struct Header {
    pub separator: u8,
    record: StringRecord,
    /// How many records come before it.
    pub position: usize,
    pub columns: HashMap<&'static str, usize>,
    /// The places of the columns that have a heading, and are not in the layout.
    others: Vec<usize>,
}

/// What was read from a file.
pub struct Table<T> {
    pub rows: Vec<T>,
    /// The headings of the columns that its layout does not have.
    pub other_columns: Vec<String>,
}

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

/// The records, each with the line on which it starts.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(separator);
    // Valid UTF-8 in memory, read flexibly, cannot fail.
    builder
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
        .map(move |record| {
            let (line, byte) = record
                .position()
                .map_or((1, 0), |start| (start.line(), start.byte() as usize));
            // A record's position is before the empty lines that precede it.
            let skipped = text
                .as_bytes()
                .iter()
                .skip(byte)
                .take_while(|byte| **byte == b'\n')
                .count();
            (line + skipped as u64, record)
        })
}

pub fn column_of(cell: &str, layout: &Layout) -> Option<&'static str> {
    let cell = letters(cell);
    let own = layout
        .required
        .iter()
        .chain(layout.optional)
        .map(|name| (*name, *name));
    own.chain(layout.aliases.iter().copied())
        .find(|(name, _)| letters(name) == cell)
        .map(|(_, column)| column)
}

pub fn find_header(text: &str, layout: &Layout) -> Result<Header, Invalid> {
    let known = |record: &StringRecord| {
        record
            .iter()
            .filter_map(|cell| column_of(cell, layout))
            .count()
    };
    let best = [b',', b';', b'\t', b'|']
        .into_iter()
        .flat_map(|separator| {
            records(text, separator)
                .take(MAX_TITLE_ROWS)
                .enumerate()
                .map(move |row| (separator, row))
        })
        .min_by_key(|(_, (_, (_, record)))| std::cmp::Reverse(known(record)))
        .filter(|(_, (_, (_, record)))| known(record) > 0);
    let expected = layout.required.join(",");
    let Some((separator, (position, (line, record)))) = best else {
        return Err(Invalid::new(format!(
            "found no header; the file needs the columns {expected}"
        ))
        .on_line(1));
    };
    let mut columns = HashMap::new();
    let mut others = Vec::new();
    for (index, cell) in record.iter().enumerate() {
        let Some(column) = column_of(cell, layout) else {
            others.extend((!cell.is_empty()).then_some(index));
            continue;
        };
        if let Some(first) = columns.insert(column, index) {
            let message = format!(
                "the header has this column twice, as {:?} and {cell:?}; remove one",
                &record[first]
            );
            return Err(Invalid::field(column, text::clean(&message, 300)).on_line(line));
        }
    }
    if others.len() > MAX_OTHER_COLUMNS {
        return Err(Invalid::new(format!(
            "the header has over {MAX_OTHER_COLUMNS} unknown columns"
        ))
        .on_line(line));
    }
    match layout
        .required
        .iter()
        .find(|column| !columns.contains_key(*column))
    {
        Some(column) => Err(Invalid::field(
            column,
            format!("the header lacks this column; it needs {expected}"),
        )
        .on_line(line)),
        None => Ok(Header {
            separator,
            record,
            position,
            columns,
            others,
        }),
    }
}

impl Header {
    /// The rows below the header, without empty ones and repeats of the header.
    fn rows<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (u64, StringRecord)> + 'a {
        records(text, self.separator)
            .skip(self.position + 1)
            .filter(|(_, record)| self.is_row(record))
    }

    /// Files that were joined repeat their header, and with it their byte order mark.
    pub fn is_row(&self, record: &StringRecord) -> bool {
        let cells = record.iter().map(|cell| {
            cell.strip_prefix('\u{feff}')
                .map_or(cell, |rest| rest.trim_matches('"'))
        });
        let is_header = cells.eq(&self.record);
        !is_header && record.iter().any(|cell| !cell.is_empty())
    }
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
