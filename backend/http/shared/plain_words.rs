//! Puts serde's complaints about a value, which name Rust's types, into a user's words.

/// What the value of a field must be. A message that is already ours is returned as it is.
pub fn explain(message: &str) -> String {
    if let Some((_, choices)) = message
        .strip_prefix("unknown variant ")
        .and_then(|rest| rest.rsplit_once(", expected "))
    {
        return format!("must be {}", choices.replace('`', ""));
    }
    if message.starts_with("invalid type: ") || message.starts_with("invalid value: ") {
        let expected = message
            .rsplit_once(", expected ")
            .map_or("", |(_, expected)| expected);
        return format!("must be {}", describe(expected));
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
