//! Writes values as YAML: whole documents, and the pieces that an edit puts into an existing text.
//!
//! A string gets quotes unless every YAML reader would take it for the same string without them.

use serde_json::Value;

use crate::domain::manifests::field::{FieldPath, is_blank};
use crate::domain::manifests::splice::Splices;
use crate::domain::manifests::yaml::read::read_one;
use crate::domain::manifests::yaml::scalar::non_string_value;

/// How far each level of a document is indented.
const INDENT: usize = 2;

/// Which strings between brackets get quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    WhereNeeded,
    /// All of them do, so that a text which is also JSON stays JSON.
    Always,
}

/// Writes a value in block style, with the keys of each map in order.
pub fn emit(value: &Value) -> String {
    match value {
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .map(|(key, field)| format!("{}:{}", quoted_if_needed(key), after_colon(field)))
            .collect(),
        Value::Array(items) if !items.is_empty() => items
            .iter()
            .map(|item| format!("-{}", after_dash(item)))
            .collect(),
        Value::String(text) => format!("{}\n", quoted_if_needed(text)),
        other => format!("{other}\n"),
    }
}

/// An item of a list, from just after its dash to the end of its last line.
pub(super) fn after_dash(item: &Value) -> String {
    if item.is_string() {
        return after_colon(item);
    }
    format!(" {}", indent(&emit(item), INDENT))
}

/// A value in a map, from just after its key's colon to the end of its last line.
pub(super) fn after_colon(value: &Value) -> String {
    match value {
        Value::String(text) if suits_literal_block(text) => {
            // `|` keeps the last line break, and `|-` says that there is none.
            let header = if text.ends_with('\n') { "|" } else { "|-" };
            let lines = indent(text.trim_end_matches('\n'), INDENT);
            format!(" {header}\n  {lines}\n")
        }
        Value::Object(_) | Value::Array(_) if !is_blank(value) => {
            format!("\n  {}", indent(&emit(value), INDENT))
        }
        _ => format!(" {}", emit(value)),
    }
}

/// Whether a string has several lines, and would be read back unchanged from a `|` block.
fn suits_literal_block(text: &str) -> bool {
    let without_last_break = text.strip_suffix('\n').unwrap_or(text);
    text.contains('\n')
        && text.chars().all(is_printable)
        && !text.starts_with(char::is_whitespace)
        && !without_last_break.ends_with(char::is_whitespace)
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | '\t' | ' '..='~') || c.is_alphanumeric()
}

fn quoted_if_needed(text: &str) -> String {
    if is_safe_without_quotes(text) {
        text.to_owned()
    } else {
        quoted(text)
    }
}

fn is_safe_without_quotes(text: &str) -> bool {
    let is_one_word = text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-@:=".contains(c))
        && !text.ends_with(':');
    // Some readers take `2026-01-01` for a date, and `1:30` for a number.
    let may_be_date_or_time =
        text.starts_with(|c: char| c.is_ascii_digit()) && text.contains([':', '-']);

    is_one_word && !may_be_date_or_time && non_string_value(text).is_none()
}

/// A string in double quotes, which YAML reads much as JSON does.
pub(super) fn quoted(text: &str) -> String {
    let json = Value::from(text).to_string();
    let mut yaml = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            // JSON leaves these characters as they are, but YAML wants them escaped.
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                yaml.push_str(&format!("\\u{:04x}", c as u32));
            }
            _ => yaml.push(c),
        }
    }
    yaml
}

/// Takes the quotes off the values at `paths` in a text that [`emit`] wrote. The text comes back
/// unchanged if that would change what it says.
pub fn unquote(text: &str, paths: &[FieldPath]) -> String {
    let Some(document) = read_one(text) else {
        return text.to_owned();
    };
    let mut places: Vec<_> = paths
        .iter()
        .filter_map(|path| document.place.find(path))
        .collect();
    places.sort_by_key(|place| place.start);
    places.dedup_by_key(|place| place.start..place.end);

    let mut splices = Splices::new(text);
    for place in places {
        let written = splices.slice(place.start..place.end);
        // Without its quotes, `{{ x }}` would be a map.
        if written.starts_with('"') && !written.starts_with("\"{") {
            splices.replace(place.start..place.end, written.trim_matches('"'));
        }
    }

    if let Some(unquoted) = splices.apply()
        && let Some(read_back) = read_one(&unquoted)
        && read_back.value == document.value
    {
        return unquoted;
    }
    text.to_owned()
}

/// Indents all lines but the first and the empty ones.
pub(super) fn indent(text: &str, width: usize) -> String {
    let margin = " ".repeat(width);
    let mut indented = String::new();
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if index > 0 && line != "\n" {
            indented.push_str(&margin);
        }
        indented.push_str(line);
    }
    indented
}

/// Writes a value on one line, as it may stand between brackets.
pub(super) fn inline(value: &Value, quoting: Quoting) -> String {
    match value {
        Value::Object(fields) => {
            let entries: Vec<_> = fields
                .iter()
                .map(|(key, field)| inline_entry(key, field, quoting))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| inline(item, quoting)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::String(text) => inline_string(text, quoting),
        other => other.to_string(),
    }
}

/// Writes `key: value` on one line, as it may stand between braces.
pub(super) fn inline_entry(key: &str, value: &Value, quoting: Quoting) -> String {
    format!(
        "{}: {}",
        inline_string(key, quoting),
        inline(value, quoting)
    )
}

fn inline_string(text: &str, quoting: Quoting) -> String {
    // Between brackets, older parsers refuse a colon that is not in quotes.
    if quoting == Quoting::Always || text.contains(':') {
        quoted(text)
    } else {
        quoted_if_needed(text)
    }
}
