//! Finding the header of a file.

use std::collections::HashMap;

use csv::{ReaderBuilder, StringRecord, Trim};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::spelling::letters;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::text;

/// How many rows may stand above the header.
const MAX_TITLE_ROWS: usize = 30;

/// A spreadsheet has no more.
const MAX_OTHER_COLUMNS: usize = 16_384;

pub struct Header {
    pub separator: u8,
    pub record: StringRecord,
    /// How many records come before it.
    pub position: usize,
    pub columns: HashMap<&'static str, usize>,
    /// The places of the columns that have a heading, and are not in the layout.
    pub others: Vec<usize>,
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
    pub fn rows<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (u64, StringRecord)> + 'a {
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
