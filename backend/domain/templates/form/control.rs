//! How a value is shown in an input of the form, and how what was typed there is read back.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::domain::manifests::field::{Field, is_blank};

/// The type of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Text,
    /// A whole number.
    Number,
    /// `true` or `false`.
    Flag,
    /// One of these texts.
    Choice(&'static [&'static str]),
    /// A list of texts, with commas between them.
    Words,
    /// A map, with `key=value` or `key: value` on each line.
    Pairs,
}

impl Control {
    /// The text that the input shows for a field.
    pub(super) fn show(self, field: &Field) -> String {
        match self {
            Self::Words if field.value.is_array() => {
                let words: Vec<_> = field.items().iter().map(Field::shown).collect();
                words.join(", ")
            }
            Self::Pairs => {
                let entries = field.entries();
                let lines: Vec<_> = entries
                    .iter()
                    .map(|(key, value)| show_pair(key, value))
                    .collect();
                lines.join("\n")
            }
            _ => field.shown(),
        }
    }

    /// Whether what a browser sent back is what the input showed.
    pub(super) fn is_untouched(self, shown: &str, typed: &str) -> bool {
        // A browser takes the line breaks out of an input of one line.
        let sent_if_untouched = if self == Self::Pairs {
            shown.replace("\r\n", "\n")
        } else {
            shown.replace(['\r', '\n'], "")
        };
        typed.trim() == sent_if_untouched.trim() || typed.trim() == shown.trim()
    }

    /// Reads what was typed in place of the value `old`. A cleared input gives `None`.
    ///
    /// What cannot be read as its type stays text, for validation to point at.
    pub(super) fn read(self, typed: &str, old: &Value) -> Option<Value> {
        if typed.is_empty() {
            return None;
        }

        let value = match self {
            Self::Text | Self::Choice(_) => typed.into(),
            Self::Number => match typed.parse::<i64>() {
                Ok(number) => number.into(),
                Err(_) => typed.into(),
            },
            Self::Flag => match typed.parse::<bool>() {
                Ok(flag) => flag.into(),
                Err(_) => typed.into(),
            },
            // An expression stands for the whole list, as the one before it did.
            Self::Words if old.is_string() && is_expression(typed) => typed.into(),
            Self::Words => read_words(typed, &Field::root(old)),
            Self::Pairs => read_pairs(typed, &Field::root(old)),
        };
        if is_blank(&value) { None } else { Some(value) }
    }
}

fn is_expression(text: &str) -> bool {
    text.starts_with("${") && text.ends_with('}')
}

fn show_pair(key: &str, value: &Field) -> String {
    format!("{key}={}", value.shown())
}

/// Reads a list. An item that was not changed keeps its type.
fn read_words(typed: &str, old: &Field) -> Value {
    let mut old_items = BTreeMap::new();
    for item in old.items() {
        old_items.insert(item.shown().trim().to_owned(), item.value);
    }

    let mut items = Vec::new();
    for word in split(typed, ',', old_items.keys()) {
        match old_items.get(word) {
            Some(&unchanged) => items.push(unchanged.clone()),
            None => items.push(word.into()),
        }
    }
    Value::Array(items)
}

/// Reads a map. An entry that was not changed keeps its type.
fn read_pairs(typed: &str, old: &Field) -> Value {
    let mut old_keys_by_line = BTreeMap::new();
    for (key, value) in old.entries() {
        old_keys_by_line.insert(show_pair(key, &value).trim().to_owned(), key);
    }

    let mut entries = Map::new();
    for line in split(typed, '\n', old_keys_by_line.keys()) {
        if let Some(&key) = old_keys_by_line.get(line) {
            entries.insert(key.to_owned(), old.value[key].clone());
        } else {
            let pair = Pair::read(line, old.value);
            entries.insert(pair.key.trim().to_owned(), pair.value.trim().into());
        }
    }
    entries.into()
}

/// Splits a text, but not within a piece that was shown with the separator in it.
fn split<'a, 'b>(
    typed: &'a str,
    separator: char,
    shown_pieces: impl Iterator<Item = &'b String>,
) -> Vec<&'a str> {
    let unsplittable: Vec<_> = shown_pieces
        .filter(|piece| piece.contains(separator))
        .collect();

    let mut pieces = Vec::new();
    let mut rest = typed;
    while !rest.is_empty() {
        let leading = unsplittable
            .iter()
            .find(|piece| rest.starts_with(piece.as_str()));
        let search_from = leading.map_or(0, |piece| piece.len());
        let end = match rest[search_from..].find(separator) {
            Some(offset) => search_from + offset,
            None => rest.len(),
        };

        let piece = rest[..end].trim();
        if !piece.is_empty() {
            pieces.push(piece);
        }
        rest = rest.get(end + 1..).unwrap_or_default().trim_start();
    }
    pieces
}

/// One line of a map.
struct Pair<'a> {
    key: &'a str,
    value: &'a str,
}

impl<'a> Pair<'a> {
    /// A key may have colons, as `aws::ids` has, and a value may have colons and equals signs.
    fn read(line: &'a str, old_map: &Value) -> Self {
        if let Some((key, value)) = line.split_once('=')
            && (!key.contains(": ") || old_map.get(key.trim()).is_some())
        {
            return Self { key, value };
        }

        // A line with a colon has usually been copied from YAML, with its quotes.
        let (key, value) = line
            .split_once(": ")
            .or(line.split_once(':'))
            .unwrap_or((line, ""));
        Self {
            key: unquoted(key),
            value: unquoted(value),
        }
    }
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    for quote in ['"', '\''] {
        if let Some(rest) = text.strip_prefix(quote)
            && let Some(inner) = rest.strip_suffix(quote)
        {
            return inner;
        }
    }
    text
}
