//! Puts serde's complaints about a value, which name Rust's types, into a user's words.

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text;

/// A complaint may quote the input, which can be of any length.
const LONGEST_MESSAGE: usize = 500;

/// Says which field could not be deserialised, and what it must be.
pub fn fault_of(error: &serde_path_to_error::Error<impl ToString>) -> Invalid {
    let complaint = error.inner().to_string();

    // These two complaints are about a whole struct, so only their text names the field.
    let quoted_name = complaint.split('`').nth(1).unwrap_or_default();
    if complaint.starts_with("missing field `") {
        return Invalid::field(quoted_name, "is required");
    }
    if complaint.starts_with("duplicate field `") {
        return Invalid::field(quoted_name, "may be given only once");
    }

    let message = text::clean(&explain(&complaint), LONGEST_MESSAGE);
    let path = error.path().to_string();
    // The path is `.` for the input as a whole, and `?` if the field is not known.
    if path == "." || path == "?" {
        return Invalid::new(message);
    }
    Invalid::field(&path, message)
}

/// What the value of a field must be. A message that is already ours is returned as it is.
fn explain(message: &str) -> String {
    let expected = message
        .rsplit_once(", expected ")
        .map(|(_, expected)| expected);
    if message.starts_with("unknown variant ")
        && let Some(choices) = expected
    {
        return format!("must be {}", choices.replace('`', ""));
    }
    if message.starts_with("invalid type: ") || message.starts_with("invalid value: ") {
        return format!("must be {}", describe(expected.unwrap_or_default()));
    }

    let plain = match message {
        "invalid digit found in string" => "must be a whole number, and not negative",
        "number too large to fit in target type" => "is too large",
        "number too small to fit in target type" => "is too small",
        "cannot parse integer from empty string" => "must be a whole number",
        "invalid float literal" => "must be a number",
        "provided string was not `true` or `false`" => "must be true or false",
        _ if message.starts_with("UUID parsing failed") => "must be an id, as the API gives it",
        _ => message,
    };
    plain.to_owned()
}

/// Words the type that serde expected.
fn describe(expected: &str) -> &str {
    match expected {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65,535",
        "u32" | "u64" | "usize" => "a whole number that is not negative or too large",
        "i16" | "i32" | "i64" => "a whole number that is not too large",
        "f32" | "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "a map" => "an object",
        "string or map" => "a string",
        _ if expected.starts_with("struct ") => "an object",
        _ if expected.starts_with("enum ") => "a string",
        _ if expected.contains("Decimal") => "a number in a string, such as \"0.5\"",
        _ if expected.contains("UUID") => "an id, as the API gives it",
        _ => expected,
    }
}
