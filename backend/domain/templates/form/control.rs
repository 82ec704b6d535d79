//! How a value is shown in an input, and read back from it.

use serde_json::{Map, Value};

use crate::domain::manifests::field::{Field, is_blank};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Text,
    Number,
    Flag,
    Choice(&'static [&'static str]),
    /// A list of texts, with commas between them.
    Words,
    /// A map, with `key=value` or `key: value` on each line.
    Pairs,
}

impl Control {
    pub(super) fn show(self, field: &Field) -> String {
        match self {
            Self::Words if field.value.is_array() => field
                .items()
                .iter()
                .map(Field::shown)
                .collect::<Vec<_>>()
                .join(", "),
            Self::Pairs => field
                .entries()
                .iter()
                .map(|(key, value)| pair(key, value))
                .collect::<Vec<_>>()
                .join("\n"),
            _ => field.shown(),
        }
    }

    pub(super) fn is_untouched(self, shown: &str, typed: &str) -> bool {
        // A browser takes the line breaks out of an input of one line.
        let sent = if self == Self::Pairs {
            shown.replace("\r\n", "\n")
        } else {
            shown.replace(['\r', '\n'], "")
        };
        typed.trim() == sent.trim() || typed.trim() == shown.trim()
    }

    /// `None` if it was cleared. What cannot be read as its type stays text, for validation to point at.
    pub(super) fn read(self, typed: &str, old: &Value) -> Option<Value> {
        let value = match self {
            _ if typed.is_empty() => return None,
            Self::Number => typed
                .parse::<i64>()
                .map_or_else(|_| typed.into(), Value::from),
            Self::Flag => typed
                .parse::<bool>()
                .map_or_else(|_| typed.into(), Value::from),
            Self::Text | Self::Choice(_) => typed.into(),
            // An expression stands for the whole list, as the one before it did.
            Self::Words if old.is_string() && typed.starts_with("${") && typed.ends_with('}') => {
                typed.into()
            }
            Self::Words => words(typed, &Field::root(old)),
            Self::Pairs => pairs(typed, &Field::root(old)),
        };
        (!is_blank(&value)).then_some(value)
    }
}

fn pair(key: &str, value: &Field) -> String {
    format!("{key}={}", value.shown())
}

/// Splits a text, but not within a piece that was shown with the separator in it.
fn pieces<'a>(mut typed: &'a str, separator: char, shown: &[&str]) -> Vec<&'a str> {
    let unsplittable: Vec<_> = shown
        .iter()
        .filter(|piece| piece.contains(separator))
        .collect();
    let mut pieces = Vec::new();
    while !typed.is_empty() {
        let whole = unsplittable
            .iter()
            .find(|piece| typed.starts_with(**piece))
            .map_or(0, |piece| piece.len());
        let end = typed[whole..]
            .find(separator)
            .map_or(typed.len(), |offset| whole + offset);
        pieces.push(typed[..end].trim());
        typed = typed.get(end + 1..).unwrap_or_default().trim_start();
    }
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

/// An item that was not changed keeps its type.
fn words(typed: &str, old: &Field) -> Value {
    let shown: Map<_, _> = old
        .items()
        .iter()
        .map(|item| (item.shown().trim().to_owned(), item.value.clone()))
        .collect();
    let known: Vec<_> = shown.keys().map(String::as_str).collect();
    let read = |word: &str| shown.get(word).cloned().unwrap_or_else(|| word.into());
    pieces(typed, ',', &known).into_iter().map(read).collect()
}

/// An entry that was not changed keeps its type.
fn pairs(typed: &str, old: &Field) -> Value {
    let keys: Map<_, _> = old
        .entries()
        .iter()
        .map(|(key, value)| (pair(key, value).trim().to_owned(), Value::from(*key)))
        .collect();
    let known: Vec<_> = keys.keys().map(String::as_str).collect();
    let mut entries = Map::new();
    for line in pieces(typed, '\n', &known) {
        if let Some(key) = keys.get(line).and_then(Value::as_str) {
            entries.insert(key.to_owned(), old.value[key].clone());
        } else {
            let (key, value) = split_pair(line, old.value);
            entries.insert(key.trim().to_owned(), value.trim().into());
        }
    }
    entries.into()
}

/// A key may have colons, as `aws::ids` has, and a value may have both colons and equals signs.
fn split_pair<'a>(line: &'a str, old: &Value) -> (&'a str, &'a str) {
    match line.split_once('=') {
        Some((key, value)) if !key.contains(": ") || old.get(key.trim()).is_some() => (key, value),
        _ => {
            let (key, value) = line
                .split_once(": ")
                .or(line.split_once(':'))
                .unwrap_or((line, ""));
            (unquoted(key), unquoted(value))
        }
    }
}

/// A line with a colon has usually been copied from YAML.
fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .iter()
        .find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote))
        .unwrap_or(text)
}
