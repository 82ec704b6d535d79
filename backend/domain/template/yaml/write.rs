//! Writing YAML, whole or into a text that someone typed.

use serde_json::{Value, json};

use super::{Parsed, read};
use crate::domain::template::{
    diff,
    field::{FieldPath, Step},
};

/// Block style, keys in order. Whatever kubectl would not read as the same text is quoted.
pub fn emit(value: &Value) -> String {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().map(|(key, value)| format!("{}:{}", quoted(key), nested(value))).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            let item =
                |item: &Value| if item.is_string() { nested(item) } else { format!(" {}", indent(&emit(item), 2)) };
            items.iter().map(|value| format!("-{}", item(value))).collect()
        }
        Value::String(text) => format!("{}\n", quoted(text)),
        other => format!("{other}\n"),
    }
}

/// What follows a colon or a dash.
fn nested(value: &Value) -> String {
    let is_printable = |c: char| c == '\n' || c == '\t' || (' '..='~').contains(&c) || c.is_alphanumeric();
    match value {
        Value::String(text)
            if text.contains('\n')
                && text.chars().all(is_printable)
                && !text.starts_with(char::is_whitespace)
                && !text.strip_suffix('\n').unwrap_or(text).ends_with(char::is_whitespace) =>
        {
            let chomp = if text.ends_with('\n') { "" } else { "-" };
            format!(" |{chomp}\n  {}\n", indent(text.trim_end_matches('\n'), 2))
        }
        Value::Object(_) | Value::Array(_) if !crate::domain::template::field::is_blank(value) => {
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
        && read::plain(text).is_none();
    if is_safe {
        return text.to_owned();
    }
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
    let Some(document) = parse(text) else { return text.to_owned() };
    let mut places: Vec<_> = paths.iter().filter_map(|path| document.place.find(path)).collect();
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
    if parse(&bare).is_some_and(|read| read.value == document.value) { bare } else { text.to_owned() }
}

/// Indents all lines but the first and the empty ones.
fn indent(text: &str, width: usize) -> String {
    let lines = text.split_inclusive('\n').enumerate();
    lines
        .map(|(number, line)| format!("{}{line}", " ".repeat(if number == 0 || line == "\n" { 0 } else { width })))
        .collect()
}

/// Makes a document's text say `after`, touching as little as it can. Comments elsewhere stay.
pub fn edit(text: &str, after: &Value) -> String {
    let parse = |text: &str| read(text).ok()?.pop();
    let spliced = || {
        let mut text = text.to_owned();
        for path in diff::finest_paths(&parse(&text)?.value, after) {
            let document = parse(&text)?;
            if document.value.pointer(&path.pointer()) != after.pointer(&path.pointer()) {
                text = splice(&text, &document, &path, after)?;
            }
        }
        // Anchors and odd layouts can defeat a splice.
        (parse(&text)?.value == *after).then_some(text)
    };
    spliced().unwrap_or_else(|| emit(after))
}

fn splice(text: &str, document: &Parsed, path: &FieldPath, after: &Value) -> Option<String> {
    let (parent_path, step) = path.split_last()?;
    let (place, new) = (document.place.find(path), after.pointer(&path.pointer()));
    let replace = |from: usize, to: usize, with: &str| Some(format!("{}{with}{}", text.get(..from)?, text.get(to..)?));
    let is_word = |value: &Value| {
        !value.is_null() && !value.is_array() && !value.is_object() && !value.to_string().contains("\\n")
    };
    if let (Some(place), Some(new)) = (place, new.filter(|new| is_word(new)))
        && document.value.pointer(&path.pointer()).is_some_and(is_word)
    {
        return replace(place.start, place.end, emit(new).trim_end());
    }
    let parent = document.place.find(&parent_path).filter(|parent| parent.is_block && !matches!(step, Step::Index(_)));
    let Some(parent) = parent else { return splice(text, document, &parent_path, after) };
    let line_start = |offset: usize| Some(text.get(..offset)?.rfind('\n').map_or(0, |newline| newline + 1));
    let line_end = |offset: usize| Some(offset + text.get(offset..)?.find('\n').unwrap_or(text.len() - offset));
    let first_key = parent.children.values().filter_map(|child| child.key_start).min()?;
    let margin = first_key - line_start(first_key)?;
    let entry = new.map(|new| indent(emit(&json!({step.token(): new})).trim_end(), margin));
    match (place, entry) {
        (Some(place), Some(entry)) => replace(place.key_start?, line_end(place.end)?, &entry),
        (None, Some(entry)) => {
            replace(line_end(parent.end)?, line_end(parent.end)?, &format!("\n{}{entry}", " ".repeat(margin)))
        }
        (Some(place), None)
            if parent.children.len() > 1 && text[line_start(place.key_start?)?..place.key_start?].trim().is_empty() =>
        {
            replace(line_start(place.key_start?)?, (line_end(place.end)? + 1).min(text.len()), "")
        }
        _ => splice(text, document, &parent_path, after),
    }
}
