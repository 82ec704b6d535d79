//! Reads a file that may be too large to hold in memory, such as a cloud's bill.
//!
//! Programs write such files, so reading stops at the first fault, and a short row is taken as a
//! sign that the file was cut off.

use std::io::Read;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::reader::{Reader, read_up_to};
use crate::domain::base::table::row::Row;

/// The header and the notation are found in this much of the file.
const SAMPLE_BYTES: u64 = 256 << 10;

/// The first four bytes of a zip archive, which a workbook is too, and of a Parquet file.
const BINARY_SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"PAR1"];

/// Reads a file that has one of these layouts, and returns that layout's index.
///
/// `take_row` gets the same index and each row. It returns false to stop the reading.
pub fn stream(
    mut file: impl Read,
    layouts: &[&Layout],
    mut take_row: impl FnMut(usize, &Row) -> Result<bool, Invalid>,
) -> Result<usize, Invalid> {
    let signature = read_up_to(&mut file, 4)?;
    if BINARY_SIGNATURES.contains(&signature.as_slice()) {
        return Err(Invalid::new(
            "this is a workbook, a zip archive or Parquet; export it as CSV",
        ));
    }
    let whole_file = signature.as_slice().chain(file);
    let mut reader = Reader::open(whole_file, layouts, SAMPLE_BYTES)?;

    let layout_index = reader.layout_index;
    while let Some(row) = reader.next_row()? {
        let wants_more = row
            .check_form()
            .and_then(|()| row.check_complete())
            .and_then(|()| take_row(layout_index, &row))
            .map_err(|fault| fault.on_line(row.line))?;
        if !wants_more {
            break;
        }
    }
    Ok(layout_index)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::text;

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
