//! The same files, when they are too large to hold.

use std::cell::Cell;
use std::io::{self, Read};

use csv::{ReaderBuilder, StringRecord, Trim};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::header::{column_of, find_header};
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::row::{Row, find_habits};
use crate::domain::base::text;

/// The header and the decimal mark are found in this much of the file.
const SAMPLE_BYTES: u64 = 256 << 10;
const MAX_ROW_BYTES: usize = 1 << 20;

/// Makes every line end a line feed, and refuses a row without end.
struct Lines<'a, R> {
    input: R,
    after_return: bool,
    /// Since the last whole row.
    pending: &'a Cell<usize>,
}

impl<R: Read> Read for Lines<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (length, mut kept) = (self.input.read(buffer)?, 0);
            for index in 0..length {
                let byte = buffer[index];
                if !(std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if self.pending.replace(self.pending.get() + kept) > MAX_ROW_BYTES {
                return Err(io::Error::other(
                    "a row is longer than 1 MiB; is a quote left open?",
                ));
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

fn sample(input: &mut impl Read, bytes: u64) -> Result<Vec<u8>, Invalid> {
    let mut sample = Vec::new();
    input
        .take(bytes)
        .read_to_end(&mut sample)
        .map_err(|error| Invalid::new(text::root_cause(&error)))?;
    Ok(sample)
}

/// Reads a file of one of these layouts up to its first fault, and says which. `take` returns false to stop.
pub fn stream(
    mut input: impl Read,
    layouts: &[&Layout],
    mut take: impl FnMut(usize, &Row) -> Result<bool, Invalid>,
) -> Result<usize, Invalid> {
    let start = sample(&mut input, 4)?;
    if matches!(start.as_slice(), b"PK\x03\x04" | b"PAR1") {
        return Err(Invalid::new(
            "this is a workbook, a zip archive or Parquet; export it as CSV",
        ));
    }
    let pending = Cell::new(0);
    // UTF-8 passes as it is, so that a byte that is not valid can be refused with its line.
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(start.as_slice().chain(input));
    let mut input = Lines {
        input: decoded,
        after_return: false,
        pending: &pending,
    };
    let head = sample(&mut input, SAMPLE_BYTES)?;
    // The sample may end within a character, and each row is checked below.
    let text = String::from_utf8_lossy(&head);
    if let Some(index) = text.lines().position(|line| line.contains('\0')) {
        return Err(text::not_utf8().on_line(index as u64 + 1));
    }
    let known = |layout: &Layout| {
        text.split([',', ';', '\t', '|', '\n'])
            .take(2_000)
            .filter(|cell| column_of(cell, layout).is_some())
            .count()
    };
    let chosen = (0..layouts.len())
        .rev()
        .max_by_key(|index| known(layouts[*index]))
        .unwrap_or_default();
    let header = find_header(&text, layouts[chosen])?;
    let habits = find_habits(&text, &header, layouts[chosen]);

    let mut builder = ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(header.separator)
        .buffer_capacity(64 << 10);
    // The last row is a mark of our own, which a quote that is left open swallows.
    let mut reader = builder.from_reader(head.as_slice().chain(input).chain(&b"\n\x04\n"[..]));
    let (mut bytes, mut records, mut rows) = (csv::ByteRecord::new(), 0, 0);
    while reader
        .read_byte_record(&mut bytes)
        .map_err(|error| Invalid::new(text::root_cause(&error)).on_line(reader.position().line()))?
    {
        match bytes.as_slice() {
            b"\x04" => break,
            [.., b'\n', 4] => {
                return Err(Invalid::new("the file ends inside a quote; is it cut off?"));
            }
            _ => pending.set(0),
        }
        records += 1;
        let line = reader.position().line().saturating_sub(
            1 + bytes
                .as_slice()
                .iter()
                .filter(|byte| **byte == b'\n')
                .count() as u64,
        );
        let record =
            StringRecord::from_byte_record(bytes).map_err(|_| text::not_utf8().on_line(line))?;
        if records > header.position + 1 && header.is_row(&record) {
            rows += 1;
            let row = Row {
                record: &record,
                header: &header,
                habits,
                line,
            };
            row.check_whole(layouts[chosen])
                .map_err(|fault| fault.on_line(line))?;
            let goes_on = take(chosen, &row).map_err(|fault| fault.on_line(line))?;
            if !goes_on {
                break;
            }
        }
        bytes = record.into_byte_record();
    }
    if rows == 0 {
        Err(Invalid::new("the file has a header but no rows"))
    } else {
        Ok(chosen)
    }
}

impl Row<'_> {
    fn check_whole(&self, layout: &Layout) -> Result<(), Invalid> {
        self.check_quotes(layout)?;
        self.check_width()?;
        for index in self.header.columns.values() {
            let Some(cell) = self.record.get(*index) else {
                return Err(Invalid::new(
                    "the row has fewer cells than the header; is the file cut off?",
                ));
            };
            // The decoder writes this in the place of broken UTF-16.
            if cell.contains(char::REPLACEMENT_CHARACTER) {
                return Err(text::not_utf8());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CITIES: Layout = Layout {
        required: &["city", "cost"],
        optional: &[],
        aliases: &[],
        decimals: &["cost"],
    };
    const FILE: &str = "city,cost\r\nBern,1\r\nZürich,2\r\n";

    fn cities(file: &[u8]) -> Result<Vec<String>, Invalid> {
        let mut cities = Vec::new();
        stream(file, &[&CITIES], |_, row| {
            cities.push(row.text("city")?.to_owned());
            Ok(true)
        })?;
        Ok(cities)
    }

    fn utf16(units: impl Iterator<Item = u16>) -> Vec<u8> {
        units.flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn a_byte_order_mark_chooses_the_encoding() {
        let marked = format!("\u{feff}{FILE}");
        for file in [
            FILE.as_bytes(),
            marked.as_bytes(),
            &utf16(marked.encode_utf16()),
        ] {
            assert_eq!(cities(file).unwrap(), ["Bern", "Zürich"]);
        }
    }

    #[test]
    fn files_that_were_joined_read_as_one() {
        let marked = format!("\u{feff}{FILE}");
        assert_eq!(
            cities(marked.repeat(2).as_bytes()).unwrap(),
            ["Bern", "Zürich", "Bern", "Zürich"]
        );
    }

    #[test]
    fn a_name_that_is_not_text_is_refused_with_its_line() {
        let latin1: Vec<u8> = FILE.chars().map(|c| c as u8).collect();
        assert_eq!(cities(&latin1), Err(text::not_utf8().on_line(3)));
        assert_eq!(
            cities(&[b"\xef\xbb\xbf", latin1.as_slice()].concat()),
            Err(text::not_utf8().on_line(3))
        );
        assert_eq!(
            cities(&utf16(FILE.encode_utf16())),
            Err(text::not_utf8().on_line(1))
        );

        let marked = format!("\u{feff}{FILE}");
        let half_a_pair = marked
            .encode_utf16()
            .map(|unit| if unit == 0xfc { 0xd800 } else { unit });
        assert_eq!(
            cities(&utf16(half_a_pair)),
            Err(text::not_utf8().on_line(3))
        );
    }
}
