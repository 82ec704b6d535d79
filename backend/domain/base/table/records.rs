//! Splits a stream of text into CSV records, each with its line number.
//!
//! The `csv` crate does the parsing. This file adds what that crate leaves to its caller: exact
//! line numbers, a limit on a record's size, and noticing a file that ends inside a quote.

use std::io::{self, Chain, Read, Take};

use csv::{ErrorKind, ReaderBuilder, StringRecord};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text;

const MAX_RECORD_BYTES: u64 = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// A line that is appended to every file. It arrives as a record of its own, unless a quote that
/// was left open swallows it.
const END_MARK: &str = "\n\x04\n";

/// One record of a file, which may be a title, the header or a row.
#[derive(Clone, Default)]
pub struct Record {
    cells: StringRecord,
    /// The line on which the record starts, counted from 1.
    pub line: u64,
    /// Whether the file ended while a quote in this record was still open.
    pub ends_inside_quote: bool,
}

impl Record {
    /// The texts of the cells, without surrounding space.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }

    /// The text of one cell, without surrounding space.
    pub fn cell(&self, index: usize) -> Option<&str> {
        self.cells.get(index).map(str::trim)
    }
}

/// A cursor over the records of a file. Every record is read into the same memory.
pub struct Records<R> {
    csv: csv::Reader<Take<Chain<LineFeeds<R>, &'static [u8]>>>,
    current: Record,
}

impl<R: Read> Records<R> {
    /// `input` is the file after [`text::decoder`]. The separator must be an ASCII character.
    pub fn new(input: R, separator: char) -> Self {
        let lines = LineFeeds {
            input,
            is_after_return: false,
        };
        // `advance` sets the limit anew for each record.
        let limited = lines.chain(END_MARK.as_bytes()).take(0);
        let csv = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator as u8)
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(limited);
        Self {
            csv,
            current: Record::default(),
        }
    }

    /// The record to which [`Self::advance`] last moved.
    pub fn current(&self) -> &Record {
        &self.current
    }

    /// Moves to the next record. Returns false at the end of the file.
    pub fn advance(&mut self) -> Result<bool, Invalid> {
        if !self.read_cells()? {
            return Ok(false);
        }
        let content = self.current.cells.as_slice();
        if content == END_MARK.trim() {
            return Ok(false);
        }

        // The position that `csv` gives a record lies before the empty lines above it, so the line
        // is counted back from the record's end.
        let ends_inside_quote = content.ends_with(END_MARK);
        let mut line_feeds = content.matches('\n').count() as u64;
        if !ends_inside_quote {
            line_feeds += 1;
        }
        self.current.line = self.next_line().saturating_sub(line_feeds);
        self.current.ends_inside_quote = ends_inside_quote;
        Ok(true)
    }

    fn read_cells(&mut self) -> Result<bool, Invalid> {
        let first_line = self.next_line();
        // The reader fills its buffer beyond the record's end, which must not count against it.
        let limit = MAX_RECORD_BYTES + BUFFER_BYTES as u64;
        self.csv.get_mut().set_limit(limit);

        let outcome = self.csv.read_record(&mut self.current.cells);
        if self.csv.get_ref().limit() == 0 {
            let fault = Invalid::new("a row is longer than 1 MiB; is a quote left open?");
            return Err(fault.on_line(first_line));
        }
        outcome.map_err(|error| match error.kind() {
            ErrorKind::Utf8 { .. } => text::not_utf8().on_line(self.next_line() - 1),
            _ => Invalid::new(text::root_cause(&error)).on_line(self.next_line()),
        })
    }

    /// The number of the first line that has not been read to its end.
    fn next_line(&self) -> u64 {
        self.csv.position().line()
    }
}

/// Turns CR LF and CR into LF, because `csv` counts lines by their line feeds.
struct LineFeeds<R> {
    input: R,
    is_after_return: bool,
}

impl<R> LineFeeds<R> {
    /// Rewrites the line ends in place, and returns how many bytes are left.
    fn rewrite(&mut self, bytes: &mut [u8]) -> usize {
        let mut kept = 0;
        for index in 0..bytes.len() {
            let byte = bytes[index];
            let completes_line_end = self.is_after_return && byte == b'\n';
            self.is_after_return = byte == b'\r';
            if !completes_line_end {
                bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += 1;
            }
        }
        kept
    }
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.input.read(buffer)?;
            let kept = self.rewrite(&mut buffer[..length]);
            // Zero means the end of the file, so a read that gave only a dropped LF is repeated.
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of_records(file: &str) -> Vec<u64> {
        let mut records = Records::new(file.as_bytes(), ',');
        let mut lines = Vec::new();
        while records.advance().unwrap() {
            lines.push(records.current().line);
        }
        lines
    }

    #[test]
    fn a_record_has_the_line_on_which_it_starts() {
        let file = "a\n\n\"b\nb\n\"\nc\n\n\"left open\n";
        for line_end in ["\n", "\r\n", "\r"] {
            let lines = lines_of_records(&file.replace('\n', line_end));
            assert_eq!(lines, [1, 3, 6, 8], "{line_end:?}");
        }
    }

    #[test]
    fn the_limit_is_for_each_record_and_not_for_the_file() {
        let longest = "x".repeat(MAX_RECORD_BYTES as usize - 1) + "\n";
        assert_eq!(lines_of_records(&longest.repeat(3)), [1, 2, 3]);
    }
}
