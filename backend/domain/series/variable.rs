//! Reads the values of a Grafana variable back from the one text that Grafana makes of them.
//!
//! A dashboard chooses among many formats for that text, and does not say which it used. So each
//! `from_` function here recognises one format, and returns `None` for a text in any other.

use percent_encoding::percent_decode_str;

/// The values in a text. A text that is in no format is itself the only value.
///
/// Several formats escape nothing, so a name such as `a,b` cannot be told from two names. Callers
/// should therefore first look the whole text up as a name.
pub fn values_in(text: &str) -> Vec<String> {
    from_json(text)
        .or_else(|| from_query_parameters(text))
        .or_else(|| from_percent_encoding(text))
        .or_else(|| from_lucene(text))
        .or_else(|| from_regex_list(text))
        .or_else(|| from_glob(text))
        .or_else(|| from_quoted_list(text))
        .or_else(|| from_escaped_value(text))
        .unwrap_or_else(|| split_plain_list(text))
}

/// Reads `["a","b"]`.
fn from_json(text: &str) -> Option<Vec<String>> {
    serde_json::from_str(text).ok()
}

/// Reads `var-pool=a&var-pool=b`.
fn from_query_parameters(text: &str) -> Option<Vec<String>> {
    let mut values = Vec::new();
    for parameter in text.split('&') {
        let (_variable, value) = parameter.strip_prefix("var-")?.split_once('=')?;
        values.push(percent_decode(value)?);
    }
    Some(values)
}

/// Reads `%7Ba%2Cb%7D`, which is the glob format in percent encoding, or one encoded value.
fn from_percent_encoding(text: &str) -> Option<Vec<String>> {
    let decoded = percent_decode(text)?;
    if decoded == text {
        return None;
    }
    Some(from_glob(&decoded).unwrap_or_else(|| vec![decoded]))
}

/// Reads `("a" OR "b")`.
fn from_lucene(text: &str) -> Option<Vec<String>> {
    let inner = text.strip_prefix("(\"")?.strip_suffix("\")")?;
    Some(inner.split("\" OR \"").map(unescape).collect())
}

/// Reads `(a|m5\.large)`. One value in brackets, such as `(unrequested)`, is no such list.
fn from_regex_list(text: &str) -> Option<Vec<String>> {
    let inner = text.strip_prefix('(')?.strip_suffix(')')?;

    let mut values = Vec::new();
    let mut value = String::new();
    let mut characters = inner.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => value.extend(characters.next()),
            '|' => values.push(std::mem::take(&mut value)),
            _ => value.push(character),
        }
    }
    values.push(value);

    (values.len() > 1).then_some(values)
}

/// Reads `{a,b}`.
fn from_glob(text: &str) -> Option<Vec<String>> {
    let inner = text.strip_prefix('{')?.strip_suffix('}')?;
    Some(inner.split(',').map(str::to_owned).collect())
}

/// Reads `'a','b'` or `"a","b"`.
fn from_quoted_list(text: &str) -> Option<Vec<String>> {
    let quote = text.chars().next()?;
    if !matches!(quote, '\'' | '"') {
        return None;
    }
    let inner = text.strip_prefix(quote)?.strip_suffix(quote)?;
    let separator = format!("{quote},{quote}");
    Some(inner.split(&separator).map(unescape_quotes).collect())
}

/// Reads `m5\.large`, which is one value that was escaped for a regular expression or for Lucene.
fn from_escaped_value(text: &str) -> Option<Vec<String>> {
    if !text.contains('\\') {
        return None;
    }
    // Neither format escapes a letter or a digit, so the backslash in `corp\east` is no escape.
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character == '\\' && characters.next()?.is_alphanumeric() {
            return None;
        }
    }
    Some(vec![unescape(text)])
}

/// Reads the formats that only join values: `a|b`, `a + b`, `a,b`, `a, b` and `a,pool=b`.
fn split_plain_list(text: &str) -> Vec<String> {
    for separator in ["|", " + "] {
        if text.contains(separator) {
            return text.split(separator).map(str::to_owned).collect();
        }
    }
    let Some((first, others)) = text.split_once(',') else {
        return vec![text.to_owned()];
    };

    let mut values = vec![first.to_owned()];
    for part in others.split(',') {
        let (_variable, value) = part.split_once('=').unwrap_or(("", part));
        values.push(value.trim().to_owned());
    }
    values
}

fn percent_decode(text: &str) -> Option<String> {
    let decoded = percent_decode_str(text).decode_utf8().ok()?;
    Some(decoded.into_owned())
}

/// Drops the backslash before each escaped character.
fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => plain.extend(characters.next()),
            _ => plain.push(character),
        }
    }
    plain
}

/// A quote within a quoted value has a backslash before it, or for SQL is doubled.
fn unescape_quotes(value: &str) -> String {
    value
        .replace("''", "'")
        .replace("\\'", "'")
        .replace("\\\"", "\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_the_same_values() {
        for (format, one, two) in [
            ("csv, raw", "m5.large", "m5.large,a-b"),
            ("distributed", "m5.large", "m5.large,kind=a-b"),
            ("doublequote", r#""m5.large""#, r#""m5.large","a-b""#),
            ("glob", "m5.large", "{m5.large,a-b}"),
            ("html", "m5.large", "m5.large, a-b"),
            ("json", r#"["m5.large"]"#, r#"["m5.large","a-b"]"#),
            ("lucene", r#"("m5.large")"#, r#"("m5.large" OR "a\-b")"#),
            ("percentencode", "%7Bm5.large%7D", "%7Bm5.large%2Ca-b%7D"),
            ("pipe", "m5.large", "m5.large|a-b"),
            (
                "queryparam",
                "var-kind=m5.large",
                "var-kind=m5.large&var-kind=a-b",
            ),
            ("regex", r"m5\.large", r"(m5\.large|a-b)"),
            ("singlequote, sqlstring", "'m5.large'", "'m5.large','a-b'"),
            ("text", "m5.large", "m5.large + a-b"),
            ("uriencode", "%7Bm5.large%7D", "%7Bm5.large,a-b%7D"),
        ] {
            assert_eq!(values_in(one), ["m5.large"], "{format}");
            assert_eq!(values_in(two), ["m5.large", "a-b"], "{format}");
        }
    }

    #[test]
    fn what_a_format_escaped_comes_out_whole() {
        assert_eq!(
            values_in(r#"(R&D, "east"|a\|b|c\\|d)"#),
            [r#"R&D, "east""#, "a|b", r"c\", "d"]
        );
        assert_eq!(values_in(r"east, west \(old\)"), ["east, west (old)"]);
        assert_eq!(values_in("R%26D%2C%20east"), ["R&D, east"]);
        assert_eq!(values_in(r"'it''s, ours','it\'s'"), ["it's, ours", "it's"]);
    }

    #[test]
    fn a_plain_value_stays_as_it_is() {
        for plain in [
            "(unrequested)",
            "Debian GNU/Linux 12 (bookworm)",
            r"corp\east",
            "100%",
            "a=b",
            "'",
            "",
        ] {
            assert_eq!(values_in(plain), [plain]);
        }
    }
}
