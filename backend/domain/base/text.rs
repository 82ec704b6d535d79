//! Decodes the text of files, cleans text that comes from outside, and words counts for messages.

use std::borrow::Cow;
use std::error::Error;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::domain::base::invalid::Invalid;

/// Streams a file as UTF-8. It is taken for UTF-16 only if its byte order mark says so.
///
/// Nothing is guessed, and the caller must refuse what is not text. Bytes that are not valid UTF-8
/// pass as they are, and broken UTF-16 becomes [`char::REPLACEMENT_CHARACTER`].
pub fn decoder(file: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file)
}

/// Decodes a whole file with [`decoder`], or names the first line that is not text.
pub fn decode(file: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    // A dump of a cluster has hundreds of megabytes, and plain UTF-8 needs no copy.
    if let Ok(text) = str::from_utf8(file)
        && !text.contains('\0')
    {
        return Ok(Cow::Borrowed(text.strip_prefix('\u{feff}').unwrap_or(text)));
    }

    let mut decoded = Vec::with_capacity(file.len());
    decoder(file)
        .read_to_end(&mut decoded)
        .map_err(|_| not_utf8())?;
    let text = String::from_utf8_lossy(&decoded);

    // In valid UTF-8, a replacement character is the author's own and marks no fault.
    let fault_offset = if str::from_utf8(file).is_ok() {
        text.find('\0')
    } else {
        text.find(['\0', char::REPLACEMENT_CHARACTER])
    };
    match fault_offset {
        Some(offset) => Err(not_utf8().on_line(line_at(&text, offset))),
        None => Ok(Cow::Owned(text.into_owned())),
    }
}

/// The fault of a line that is not text. A NUL counts as such, because UTF-16 without its byte
/// order mark would otherwise pass for UTF-8.
pub fn not_utf8() -> Invalid {
    Invalid::new(
        "This line is not UTF-8 text. Save the file as UTF-8; \
         a spreadsheet calls that \"CSV UTF-8\".",
    )
}

/// The number of the line that has this byte offset. Lines may end in LF, CR LF or CR.
pub fn line_at(text: &str, offset: usize) -> u64 {
    let before = text[..offset].replace("\r\n", "\n");
    before.matches(['\n', '\r']).count() as u64 + 1
}

/// Makes text fit to store and to log. Control characters become spaces, and the text is cut
/// after `limit` characters.
pub fn clean(text: &str, limit: usize) -> String {
    text.chars()
        .take(limit)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}

/// The message of an error's innermost cause, which is usually the one that helps.
pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    clean(&error.to_string(), 500)
}

/// Joins names as a sentence does, as in `a, b and c`.
pub fn listed(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

/// Writes a number with its noun, as in `1 node` and `2 nodes`.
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
    fn a_replacement_character_in_valid_utf8_is_text() {
        assert_eq!(decode("a \u{fffd}".as_bytes()).unwrap(), "a \u{fffd}");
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
