//! TOML, with the line of every key, and edits that keep comments.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use toml_edit::{Document, DocumentMut, Item, Table, TableLike};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::changed_paths;
use crate::domain::manifests::field::Step;
use crate::domain::manifests::splice::{Splices, line_at};
use crate::domain::manifests::yaml::read::Place;

fn of_value(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().replace('\0', "").into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
        toml_edit::Value::Array(items) => items.iter().map(of_value).collect(),
        toml_edit::Value::InlineTable(table) => of_table(table),
    }
}

fn of_table(table: &dyn TableLike) -> Value {
    let of_item = |item: &Item| match item {
        Item::None => Value::Null,
        Item::Value(value) => of_value(value),
        Item::Table(table) => of_table(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| of_table(table)).collect(),
    };
    Map::from_iter(
        table
            .iter()
            .map(|(key, item)| (key.replace('\0', ""), of_item(item))),
    )
    .into()
}

fn places(starts: &[usize], table: &dyn TableLike) -> BTreeMap<String, Place> {
    let place = |(name, item): (&str, &Item)| {
        let start = table
            .key(name)
            .and_then(|key| key.span())
            .map_or(0, |span| span.start);
        let line = starts.partition_point(|own| *own < start) as u64 + 1;
        (
            name.to_owned(),
            Place::at(
                line,
                item.as_table_like()
                    .map(|inner| places(starts, inner))
                    .unwrap_or_default(),
            ),
        )
    };
    table.iter().map(place).collect()
}

pub fn read(text: &str) -> Result<(Value, Place), Invalid> {
    let broken = |error: toml_edit::TomlError| {
        Invalid::new(format!(
            "This is not valid TOML: {}",
            clean(error.message(), 300)
        ))
        .on_line(line_at(text, error.span().map_or(0, |span| span.start)))
    };
    let (document, starts) = (
        Document::parse(text).map_err(broken)?,
        Vec::from_iter(text.match_indices('\n').map(|(offset, _)| offset)),
    );
    Ok((
        of_table(document.as_table()),
        Place::at(1, places(&starts, document.as_table())),
    ))
}

fn written(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::Array(items) => toml_edit::Value::Array(items.iter().map(written).collect()),
        Value::Object(entries) => toml_edit::Value::InlineTable(
            entries
                .iter()
                .map(|(key, item)| (key.as_str(), written(item)))
                .collect(),
        ),
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// Makes a text say `after`.
pub fn edit(text: &str, after: &Value) -> String {
    let shortened = without_removed(text, after).unwrap_or_else(|| text.to_owned());
    let Ok(mut document) = shortened.parse::<DocumentMut>() else {
        return text.to_owned();
    };
    for path in changed_paths::finest_paths(&of_table(document.as_table()), after) {
        let Some((parents, last)) = path.split_last() else {
            continue;
        };
        let Some(parent) = parents.0.iter().try_fold(document.as_item_mut(), step_into) else {
            continue;
        };
        match after.pointer(&path.pointer()) {
            Some(new) => set(parent, last, new),
            None => drop(
                parent
                    .as_table_like_mut()
                    .map(|table| table.remove(&last.token())),
            ),
        }
    }
    document.to_string()
}

fn set(parent: &mut Item, step: &Step, new: &Value) {
    let may_have_tables = parent.is_table();
    let Some(item) = step_into(parent, step) else {
        return;
    };
    *item = match written(new) {
        toml_edit::Value::InlineTable(table) if may_have_tables && item.is_none() => {
            Item::Table(table.into_table())
        }
        mut value => {
            if let Some(old) = item.as_value() {
                *value.decor_mut() = old.decor().clone();
            }
            Item::Value(value)
        }
    };
}

/// Takes out the lines of the keys and tables that `after` lacks. toml_edit would take the comments above them too.
fn without_removed(text: &str, after: &Value) -> Option<String> {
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
                    splices.remove(splices.lines(span.start..span.start));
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

fn step_into<'a>(item: &'a mut Item, step: &Step) -> Option<&'a mut Item> {
    match step {
        Step::Index(index) => item.get_mut(*index),
        _ => item.get_mut(step.token()),
    }
}
