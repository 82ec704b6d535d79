//! Reads TOML into a JSON value, with the line of every key, and edits it without losing comments.
//!
//! The values are converted here and not by `toml_edit`'s serde support, which reads a date as a
//! map with a private key, and refuses to write a table that holds a null.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use toml_edit::{Document, DocumentMut, InlineTable, Item, Table, TableLike, TomlError};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::changed_paths;
use crate::domain::manifests::field::{FieldPath, Step};
use crate::domain::manifests::line_index::LineIndex;
use crate::domain::manifests::splice::Splices;
use crate::domain::manifests::yaml::read::Place;

/// Reads a text's value, and the line of each key.
pub fn read(text: &str) -> Result<(Value, Place), Invalid> {
    let lines = LineIndex::new(text);
    let document = Document::parse(text).map_err(|error| syntax_error(&lines, &error))?;

    let value = table_to_json(document.as_table());
    let place = Place::at(1, key_places(&lines, document.as_table()));
    Ok((value, place))
}

fn syntax_error(lines: &LineIndex, error: &TomlError) -> Invalid {
    let message = format!("This is not valid TOML: {}", clean(error.message(), 300));
    let span = error.span().unwrap_or_default();
    Invalid::new(message).on_line(lines.line_at(span.start))
}

fn key_places(lines: &LineIndex, table: &dyn TableLike) -> BTreeMap<String, Place> {
    let mut places = BTreeMap::new();
    for (name, item) in table.iter() {
        let span = table
            .key(name)
            .and_then(|key| key.span())
            .unwrap_or_default();
        let children = match item.as_table_like() {
            Some(inner) => key_places(lines, inner),
            None => BTreeMap::new(),
        };
        places.insert(
            name.to_owned(),
            Place::at(lines.line_at(span.start), children),
        );
    }
    places
}

fn table_to_json(table: &dyn TableLike) -> Value {
    let mut map = Map::new();
    for (key, item) in table.iter() {
        let value = match item {
            Item::None => Value::Null,
            Item::Value(value) => to_json(value),
            Item::Table(inner) => table_to_json(inner),
            Item::ArrayOfTables(tables) => {
                tables.iter().map(|inner| table_to_json(inner)).collect()
            }
        };
        map.insert(without_nul(key), value);
    }
    map.into()
}

fn to_json(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => Value::from(without_nul(text.value())),
        toml_edit::Value::Integer(number) => Value::from(*number.value()),
        toml_edit::Value::Float(number) => Value::from(*number.value()),
        toml_edit::Value::Boolean(flag) => Value::from(*flag.value()),
        toml_edit::Value::Datetime(time) => Value::from(time.value().to_string()),
        toml_edit::Value::Array(items) => items.iter().map(to_json).collect(),
        toml_edit::Value::InlineTable(table) => table_to_json(table),
    }
}

/// Postgres cannot store a NUL character, in text or in JSON.
fn without_nul(text: &str) -> String {
    text.replace('\0', "")
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        // TOML has no null.
        Value::Null => toml_edit::Value::from(""),
        Value::Bool(flag) => toml_edit::Value::from(*flag),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => toml_edit::Value::from(whole),
            None => toml_edit::Value::from(number.as_f64().unwrap_or_default()),
        },
        Value::String(text) => toml_edit::Value::from(text.as_str()),
        Value::Array(items) => toml_edit::Value::Array(items.iter().map(to_toml).collect()),
        Value::Object(map) => {
            let mut table = InlineTable::new();
            for (key, item) in map {
                table.insert(key, to_toml(item));
            }
            toml_edit::Value::InlineTable(table)
        }
    }
}

/// Makes a text say `after`, and keeps its comments. A text that is no TOML comes back as it is.
pub fn edit(text: &str, after: &Value) -> String {
    let shortened = without_removed_lines(text, after).unwrap_or_else(|| text.to_owned());
    let Ok(mut document) = shortened.parse::<DocumentMut>() else {
        return text.to_owned();
    };

    let before = table_to_json(document.as_table());
    for path in changed_paths::finest_paths(&before, after) {
        let Some((parent_path, last_step)) = path.split_last() else {
            continue;
        };
        let Some(parent) = item_at(&mut document, &parent_path) else {
            continue;
        };
        if let Some(new) = after.pointer(&path.pointer()) {
            set(parent, last_step, new);
        } else if let Some(table) = parent.as_table_like_mut() {
            table.remove(&last_step.token());
        }
    }
    document.to_string()
}

fn item_at<'a>(document: &'a mut DocumentMut, path: &FieldPath) -> Option<&'a mut Item> {
    let mut item = document.as_item_mut();
    for step in path.steps() {
        item = child(item, step)?;
    }
    Some(item)
}

/// For a key that a table lacks, `toml_edit` adds an empty item and returns that.
fn child<'a>(parent: &'a mut Item, step: &Step) -> Option<&'a mut Item> {
    match step {
        Step::Index(index) => parent.get_mut(*index),
        Step::Name(key) | Step::Key(key) => parent.get_mut(key.as_str()),
    }
}

fn set(parent: &mut Item, step: &Step, new: &Value) {
    // An inline table cannot hold a table that has a `[header]`.
    let may_have_header = parent.is_table();
    let Some(item) = child(parent, step) else {
        return;
    };

    *item = match to_toml(new) {
        toml_edit::Value::InlineTable(table) if may_have_header && item.is_none() => {
            Item::Table(table.into_table())
        }
        mut value => {
            // The decor is the space and the comment around a value.
            if let Some(old) = item.as_value() {
                *value.decor_mut() = old.decor().clone();
            }
            Item::Value(value)
        }
    };
}

/// Takes out the lines of the keys and tables that `after` lacks. If `toml_edit` removed them, it
/// would take the comments above them too.
fn without_removed_lines(text: &str, after: &Value) -> Option<String> {
    let document = Document::parse(text).ok()?;
    let mut splices = Splices::new(text);
    remove_lines(&mut splices, document.as_table(), after);
    splices.apply()
}

fn remove_lines(splices: &mut Splices, table: &Table, after: &Value) {
    for (name, item) in table {
        let is_removed = after.get(name).is_none();
        match item {
            Item::Table(inner) => {
                let has_header = !inner.is_implicit() && !inner.is_dotted();
                if is_removed
                    && has_header
                    && let Some(span) = inner.span()
                {
                    let header_line = splices.lines(span.start..span.start);
                    splices.remove(header_line);
                }
                remove_lines(splices, inner, &after[name]);
            }
            Item::Value(value) if is_removed => {
                if let Some(span) = value.span() {
                    splices.remove(splices.lines(span));
                }
            }
            _ => {}
        }
    }
}
