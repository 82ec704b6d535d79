//! Reading the values of a Grafana variable back from the one text that its formats make of them.

use percent_encoding::percent_decode_str;

/// The values in a text. A text that is in no format is its own one value.
///
/// Several formats escape nothing, so a name such as `a,b` cannot be told from two. Look a text up as a name first.
pub fn values_in(text: &str) -> Vec<String> {
    let formats = [
        json,
        query_parameters,
        percent_encoded,
        lucene,
        regex_list,
        glob,
        quoted,
        escaped,
    ];
    formats
        .iter()
        .find_map(|read| read(text))
        .unwrap_or_else(|| separated(text))
}

/// `["a","b"]`
fn json(text: &str) -> Option<Vec<String>> {
    serde_json::from_str(text).ok()
}

/// `var-pool=a&var-pool=b`
fn query_parameters(text: &str) -> Option<Vec<String>> {
    let value_of = |pair: &str| percent_decoded(pair.strip_prefix("var-")?.split_once('=')?.1);
    text.split('&').map(value_of).collect()
}

/// `%7Ba%2Cb%7D`, in which even one value has its braces.
fn percent_encoded(text: &str) -> Option<Vec<String>> {
    let decoded = percent_decoded(text)?;
    if decoded == text {
        return None;
    }
    Some(glob(&decoded).unwrap_or_else(|| vec![decoded]))
}

/// `("a" OR "b")`
fn lucene(text: &str) -> Option<Vec<String>> {
    let inner = text.strip_prefix("(\"")?.strip_suffix("\")")?;
    Some(inner.split("\" OR \"").map(unescaped).collect())
}

/// `(a|m5\.large)`
fn regex_list(text: &str) -> Option<Vec<String>> {
    let inner = text.strip_prefix('(')?.strip_suffix(')')?;
    let mut is_escaped = false;
    let is_separator = |character| {
        let separates = character == '|' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        separates
    };
    let values: Vec<_> = inner.split(is_separator).map(unescaped).collect();
    (values.len() > 1).then_some(values)
}

/// `{a,b}`
fn glob(text: &str) -> Option<Vec<String>> {
    let inner = text.strip_prefix('{')?.strip_suffix('}')?;
    Some(inner.split(',').map(str::to_owned).collect())
}

/// `'a','b'` or `"a","b"`. A quote within a value is escaped, or for SQL doubled.
fn quoted(text: &str) -> Option<Vec<String>> {
    let quote = text
        .chars()
        .next()
        .filter(|first| ['\'', '"'].contains(first))?;
    let inner = text.strip_prefix(quote)?.strip_suffix(quote)?;
    let separator = format!("{quote},{quote}");
    let unquoted = |value: &str| {
        value
            .replace("''", "'")
            .replace("\\'", "'")
            .replace("\\\"", "\"")
    };
    Some(inner.split(&separator).map(unquoted).collect())
}

/// `m5\.large`: one value, escaped for a regular expression or for Lucene. Neither escapes a letter or a digit.
fn escaped(text: &str) -> Option<Vec<String>> {
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character == '\\' && characters.next()?.is_alphanumeric() {
            return None;
        }
    }
    text.contains('\\').then(|| vec![unescaped(text)])
}

/// `a|b`, `a + b`, `a,b`, `a, b` or `a,pool=b`
fn separated(text: &str) -> Vec<String> {
    for separator in ["|", " + "] {
        if text.contains(separator) {
            return text.split(separator).map(str::to_owned).collect();
        }
    }
    let mut parts = text.split(',');
    let mut values = Vec::from_iter(parts.next().map(str::to_owned));
    for part in parts {
        let value = part
            .split_once('=')
            .map_or(part, |(_variable, value)| value);
        values.push(value.trim().to_owned());
    }
    values
}

fn percent_decoded(text: &str) -> Option<String> {
    percent_decode_str(text)
        .decode_utf8()
        .ok()
        .map(String::from)
}

fn unescaped(text: &str) -> String {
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
