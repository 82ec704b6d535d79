//! The streaming reader behind both entry points of this folder.
//!
//! It goes over the start of a file twice. The first pass, over a sample, finds the layout, the
//! header and the notation. The second pass gives the rows, and goes on to the end of the file.

use std::io::{Cursor, Read};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::header::{Header, SEPARATORS};
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::notation::Notation;
use crate::domain::base::table::records::Records;
use crate::domain::base::table::row::Row;
use crate::domain::base::text;

/// A file's layout is chosen by the headings among this many of its first cells.
const CELLS_FOR_LAYOUT: usize = 2_000;

/// A cursor over the rows of a file.
pub struct Reader<'a> {
    /// Which of the layouts that were given to [`Self::open`] the file has.
    pub layout_index: usize,
    layout: &'a Layout,
    pub header: Header,
    notation: Notation,
    records: Records<Box<dyn Read + 'a>>,
    has_found_row: bool,
}

impl<'a> Reader<'a> {
    /// Opens a file that has one of these layouts. Up to `sample_bytes` of it are held in memory.
    pub fn open(
        file: impl Read + 'a,
        layouts: &[&'a Layout],
        sample_bytes: u64,
    ) -> Result<Self, Invalid> {
        let mut decoded = text::decoder(file);
        let start = read_up_to(&mut decoded, sample_bytes)?;

        // The sample may end within a character. The second pass refuses what is really not UTF-8.
        let sample = String::from_utf8_lossy(&start);
        if let Some(offset) = sample.find('\0') {
            return Err(text::not_utf8().on_line(text::line_at(&sample, offset)));
        }
        let layout_index = likeliest_layout(&sample, layouts);
        let layout = layouts[layout_index];
        let header = Header::find(&sample, layout)?;
        let notation = Notation::learn(&sample, &header, layout);

        let whole_file: Box<dyn Read> = Box::new(Cursor::new(start).chain(decoded));
        let records = Records::new(whole_file, header.separator);
        Ok(Self {
            layout_index,
            layout,
            header,
            notation,
            records,
            has_found_row: false,
        })
    }

    /// The next row, or `None` at the end of the file. After an error, no more can be read.
    ///
    /// A fault of one row is no such error. [`Row::check_form`] finds those.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Invalid> {
        while self.records.advance()? {
            if self.header.is_row(self.records.current()) {
                self.has_found_row = true;
                let record = self.records.current();
                let row = Row::new(record, self.layout, &self.header, self.notation);
                return Ok(Some(row));
            }
        }

        if !self.has_found_row {
            return Err(Invalid::new("the file has a header but no rows"));
        }
        Ok(None)
    }
}

/// Reads so many bytes, or fewer if the input ends before.
pub fn read_up_to(input: &mut impl Read, limit: u64) -> Result<Vec<u8>, Invalid> {
    let mut bytes = Vec::new();
    match input.take(limit).read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(error) => Err(Invalid::new(text::root_cause(&error))),
    }
}

/// The index of the layout of which the sample has the most headings. In a tie, the first wins.
fn likeliest_layout(sample: &str, layouts: &[&Layout]) -> usize {
    let mut best_index = 0;
    let mut most_headings = 0;
    for (index, layout) in layouts.iter().enumerate() {
        // The separator is not known yet, so cells are cut at each that is possible.
        let cells = sample.split(|c| SEPARATORS.contains(&c) || c == '\n' || c == '\r');
        let headings = layout.count_headings(cells.take(CELLS_FOR_LAYOUT));
        if headings > most_headings {
            best_index = index;
            most_headings = headings;
        }
    }
    best_index
}
