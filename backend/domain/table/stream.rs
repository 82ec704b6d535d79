//! The same files, when they are too large to hold.

use std::{
    cell::Cell,
    io::{self, Read},
};

use csv::{ReaderBuilder, StringRecord, Trim};
use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Layout, Row, column_of, find_header, find_marks};
use crate::domain::{invalid::Invalid, text};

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
                return Err(io::Error::other("a row is longer than 1 MiB; is a quote left open?"));
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

fn sample(input: &mut impl Read, bytes: u64) -> Result<Vec<u8>, Invalid> {
    let mut sample = Vec::new();
    input.take(bytes).read_to_end(&mut sample).map_err(|error| Invalid::new(text::root_cause(&error)))?;
    Ok(sample)
}

/// Reads a file of one of these layouts up to its first fault, and says which. `take` returns false to stop.
pub fn stream(
    mut input: impl Read,
    layouts: &[&Layout],
    mut take: impl FnMut(usize, &Row) -> Result<bool, Invalid>,
) -> Result<usize, Invalid> {
    let start = sample(&mut input, 4)?;
    let encoding = match start.as_slice() {
        b"PK\x03\x04" | b"PAR1" => {
            return Err(Invalid::new("this is a workbook, a zip archive or Parquet; export it as CSV"));
        }
        [1..=127, 0, ..] => Some(UTF_16LE),
        [0, 1..=127, ..] => Some(UTF_16BE),
        _ => None,
    };
    let pending = Cell::new(0);
    let decoded =
        DecodeReaderBytesBuilder::new().encoding(encoding).strip_bom(true).build(start.as_slice().chain(input));
    let mut input = Lines { input: decoded, after_return: false, pending: &pending };
    let head = sample(&mut input, SAMPLE_BYTES)?;
    let text = String::from_utf8_lossy(&head);
    let known = |layout: &Layout| {
        text.split([',', ';', '\t', '|', '\n']).take(2_000).filter(|cell| column_of(cell, layout).is_some()).count()
    };
    let chosen = (0..layouts.len()).rev().max_by_key(|index| known(layouts[*index])).unwrap_or_default();
    let header = find_header(&text, layouts[chosen])?;
    let marks = find_marks(&text, &header, layouts[chosen]);

    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::All).delimiter(header.separator).buffer_capacity(64 << 10);
    // The last row is a mark of our own, which a quote that is left open swallows.
    let mut reader = builder.from_reader(head.as_slice().chain(input).chain(&b"\n\x04\n"[..]));
    let (mut bytes, mut records, mut rows) = (csv::ByteRecord::new(), 0, 0);
    while reader
        .read_byte_record(&mut bytes)
        .map_err(|error| Invalid::new(text::root_cause(&error)).on_line(reader.position().line()))?
    {
        match bytes.as_slice() {
            b"\x04" => break,
            [.., b'\n', 4] => return Err(Invalid::new("the file ends inside a quote; is it cut off?")),
            _ => pending.set(0),
        }
        records += 1;
        let line = reader
            .position()
            .line()
            .saturating_sub(1 + bytes.as_slice().iter().filter(|byte| **byte == b'\n').count() as u64);
        let record = StringRecord::from_byte_record_lossy(bytes);
        if records > header.position + 1 && record.iter().any(|cell| !cell.is_empty()) && record != header.record {
            rows += 1;
            let row = Row { record: &record, header: &header, marks, line };
            let checked =
                row.check_quotes(layouts[chosen]).and_then(|()| row.check_width()).and_then(|()| row.check_length());
            if !checked.and_then(|()| take(chosen, &row)).map_err(|fault| fault.on_line(line))? {
                break;
            }
        }
        bytes = record.into_byte_record();
    }
    if rows == 0 { Err(Invalid::new("the file has a header but no rows")) } else { Ok(chosen) }
}

impl Row<'_> {
    fn check_length(&self) -> Result<(), Invalid> {
        match self.header.columns.values().any(|index| *index >= self.record.len()) {
            true => Err(Invalid::new("the row has fewer cells than the header; is the file cut off?")),
            false => Ok(()),
        }
    }
}
