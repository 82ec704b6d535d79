//! Text from outside.

use std::borrow::Cow;
use std::error::Error;

use encoding_rs::UTF_8;

use crate::domain::base::invalid::Invalid;

/// Reads a file as UTF-8, or as UTF-16 if its byte order mark says so. Nothing is guessed.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    let is_fault = |c: char| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER);
    match text.find(is_fault) {
        Some(offset) => Err(not_utf8().on_line(line_at(&text, offset))),
        None => Ok(text),
    }
}

/// The refusal of bytes that are no text. A NUL counts, since UTF-16 without its mark is otherwise valid UTF-8.
pub fn not_utf8() -> Invalid {
    Invalid::new(
        "This line is not UTF-8 text. Save the file as UTF-8; a spreadsheet calls that \"CSV UTF-8\".",
    )
}

/// Lines may end as on any system.
fn line_at(text: &str, offset: usize) -> u64 {
    let before = text[..offset].replace("\r\n", "\n");
    before.matches(['\n', '\r']).count() as u64 + 1
}

/// Makes text fit to store and log: control characters become spaces, and it ends after `limit` characters.
pub fn clean(text: &str, limit: usize) -> String {
    text.chars()
        .take(limit)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}

/// The innermost cause of an error, which is usually the one that says something.
pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    clean(&error.to_string(), 500)
}

/// `1 node`, `2 nodes`.
pub fn count(number: impl TryInto<i64>, noun: &str) -> String {
    match number.try_into().unwrap_or(i64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_chooses_the_encoding() {
        let marked = "\u{feff}city: Zürich";
        let little_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [
            "city: Zürich".as_bytes(),
            marked.as_bytes(),
            &little_endian,
            &big_endian,
        ] {
            assert_eq!(decode(bytes).unwrap(), "city: Zürich");
        }
    }

    #[test]
    fn what_is_not_text_is_refused_with_its_line() {
        let mixed = ["city: Zürich\r\n\r\n# caf".as_bytes(), b"\xe9\r\n"].concat();
        assert_eq!(decode(&mixed), Err(not_utf8().on_line(3)));

        let unmarked: Vec<u8> = "city: Bern"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert_eq!(decode(&unmarked), Err(not_utf8().on_line(1)));

        let half_a_pair = b"\xff\xfea\x00\n\x00\x00\xd8b\x00";
        assert_eq!(decode(half_a_pair), Err(not_utf8().on_line(2)));
    }
}
