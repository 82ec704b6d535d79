//! Writing values as YAML.

use serde_json::Value;

use crate::domain::manifests::field::{FieldPath, is_blank};
use crate::domain::manifests::yaml;
use crate::domain::manifests::yaml::read::read;

/// Block style, keys in order. Whatever kubectl would not read as the same text is quoted.
pub fn emit(value: &Value) -> String {
    match value {
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .map(|(key, value)| format!("{}:{}", quoted(key), after_colon(value)))
            .collect(),
        Value::Array(items) if !items.is_empty() => items
            .iter()
            .map(|item| format!("-{}", after_dash(item)))
            .collect(),
        Value::String(text) => format!("{}\n", quoted(text)),
        other => format!("{other}\n"),
    }
}

pub(super) fn after_dash(item: &Value) -> String {
    if item.is_string() {
        after_colon(item)
    } else {
        format!(" {}", indent(&emit(item), 2))
    }
}

pub(super) fn after_colon(value: &Value) -> String {
    let is_printable =
        |c: char| c == '\n' || c == '\t' || (' '..='~').contains(&c) || c.is_alphanumeric();
    match value {
        Value::String(text)
            if text.contains('\n')
                && text.chars().all(is_printable)
                && !text.starts_with(char::is_whitespace)
                && !text
                    .strip_suffix('\n')
                    .unwrap_or(text)
                    .ends_with(char::is_whitespace) =>
        {
            let chomp = if text.ends_with('\n') { "" } else { "-" };
            format!(" |{chomp}\n  {}\n", indent(text.trim_end_matches('\n'), 2))
        }
        Value::Object(_) | Value::Array(_) if !is_blank(value) => {
            format!("\n  {}", indent(&emit(value), 2))
        }
        _ => format!(" {}", emit(value)),
    }
}

fn quoted(text: &str) -> String {
    let is_safe = text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-@:=".contains(c))
        && !text.ends_with(':')
        // Dates and times, to some readers.
        && !(text.starts_with(|c: char| c.is_ascii_digit()) && text.contains([':', '-']))
        && yaml::read::plain(text).is_none();
    if is_safe {
        text.to_owned()
    } else {
        in_quotes(text)
    }
}

fn in_quotes(text: &str) -> String {
    // JSON leaves these as they are, and YAML does not allow them so.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", c as u32)
        }
        c => c.to_string(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}

/// Takes the quotes off these values of an emitted text, if it then says the same.
pub fn unquote(text: &str, paths: &[FieldPath]) -> String {
    let parse = |text: &str| read(text).ok()?.pop();
    let Some(document) = parse(text) else {
        return text.to_owned();
    };
    let mut places: Vec<_> = paths
        .iter()
        .filter_map(|path| document.place.find(path))
        .collect();
    places.sort_by_key(|place| place.start);
    let mut bare = String::new();
    let mut copied = 0;
    for place in places {
        let written = text.get(place.start..place.end).unwrap_or_default();
        // Without its quotes, `{{ x }}` would be a map.
        if place.start >= copied && written.starts_with('"') && !written.starts_with("\"{") {
            bare.push_str(&text[copied..place.start]);
            bare.push_str(written.trim_matches('"'));
            copied = place.end;
        }
    }
    bare.push_str(&text[copied..]);
    if parse(&bare).is_some_and(|read| read.value == document.value) {
        bare
    } else {
        text.to_owned()
    }
}

/// Indents all lines but the first and the empty ones.
pub(super) fn indent(text: &str, width: usize) -> String {
    let lines = text.split_inclusive('\n').enumerate();
    lines
        .map(|(number, line)| {
            format!(
                "{}{line}",
                " ".repeat(if number == 0 || line == "\n" {
                    0
                } else {
                    width
                })
            )
        })
        .collect()
}

/// On one line, as it may stand between brackets. With `is_json`, all texts get quotes.
pub(super) fn inline(value: &Value, is_json: bool) -> String {
    match value {
        Value::Object(fields) => {
            let entries: Vec<_> = fields
                .iter()
                .map(|(key, field)| inline_entry(key, field, is_json))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| inline(item, is_json)).collect();
            format!("[{}]", items.join(", "))
        }
        // Between brackets, older parsers refuse a bare colon.
        Value::String(text) if is_json || text.contains(':') => in_quotes(text),
        Value::String(text) => quoted(text),
        other => other.to_string(),
    }
}

pub(super) fn inline_entry(key: &str, value: &Value, is_json: bool) -> String {
    format!(
        "{}: {}",
        inline(&key.into(), is_json),
        inline(value, is_json)
    )
}
