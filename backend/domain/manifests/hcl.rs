//! The module blocks of a Terraform file, as a map by their labels. An expression is held as the text `${...}`.

use std::collections::BTreeMap;
use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::parser::parse_body;
use hcl_edit::structure::Block;
use serde_json::{Map, Value};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::splice::{self, Splices, line_at};
use crate::domain::manifests::yaml::read::Place;

/// What Terraform would have to work out, if the value is no literal.
pub fn expression(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix("${")?.strip_suffix('}')
}

fn label(block: &Block) -> &str {
    block.labels.first().map_or("", |label| label.as_str())
}

fn source<'a>(text: &'a str, node: &impl Span) -> &'a str {
    node.span()
        .and_then(|span| text.get(span))
        .unwrap_or_default()
}

fn value(text: &str, written: &Expression) -> Value {
    let opaque = || Value::from(format!("${{{}}}", source(text, written).trim()));
    match written {
        Expression::Null(_) => Value::Null,
        Expression::Bool(flag) => (*flag.value()).into(),
        Expression::Number(_) => source(text, written)
            .trim()
            .parse()
            .unwrap_or_else(|_| opaque()),
        Expression::String(words) if !words.starts_with("${") => words.replace('\0', "").into(),
        Expression::Array(items) => items.iter().map(|item| value(text, item)).collect(),
        Expression::Object(entries) => {
            let entry = |(key, item): (&ObjectKey, &hcl_edit::expr::ObjectValue)| match key {
                ObjectKey::Ident(name) => {
                    Some((name.as_str().to_owned(), value(text, item.expr())))
                }
                ObjectKey::Expression(name) => {
                    Some((name.as_str()?.replace('\0', ""), value(text, item.expr())))
                }
            };
            entries
                .iter()
                .map(entry)
                .collect::<Option<Map<_, _>>>()
                .map_or_else(opaque, Value::from)
        }
        _ => opaque(),
    }
}

pub fn read(text: &str) -> Result<(Value, Place), Invalid> {
    if let Some(offset) = text.find('\0') {
        return Err(Invalid::new("The text has a NUL character.").on_line(line_at(text, offset)));
    }
    let broken = |error: hcl_edit::parser::Error| {
        Invalid::new(format!(
            "This is not valid HCL: {}",
            clean(error.message(), 300)
        ))
        .on_line(error.location().line() as u64)
    };
    let body = parse_body(text).map_err(broken)?;
    let starts: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line = |span: Option<Range<usize>>| {
        span.map_or(1, |span| {
            starts.partition_point(|start| *start < span.start) as u64 + 1
        })
    };
    let (mut modules, mut places) = (Map::new(), BTreeMap::new());
    for block in body.get_blocks("module") {
        let attributes = || {
            block
                .body
                .attributes()
                .map(|attribute| (attribute.key.as_str().to_owned(), attribute))
        };
        let (name, at) = (label(block), line(block.ident.span()));
        if name.is_empty()
            || !name
                .chars()
                .all(|c| c.is_alphanumeric() || "_-".contains(c))
        {
            return Err(
                Invalid::new("A module needs a name of letters, digits, _ and -.").on_line(at),
            );
        }
        if modules
            .insert(
                name.to_owned(),
                attributes()
                    .map(|(key, attribute)| (key, value(text, &attribute.value)))
                    .collect(),
            )
            .is_some()
        {
            return Err(Invalid::new(format!("The module {name:?} is given twice.")).on_line(at));
        }
        places.insert(
            name.to_owned(),
            Place::at(
                at,
                attributes()
                    .map(|(key, attribute)| {
                        (key, Place::at(line(attribute.key.span()), BTreeMap::new()))
                    })
                    .collect(),
            ),
        );
    }
    Ok((modules.into(), Place::at(1, places)))
}

fn written(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(written)).join(", "))
        }
        Value::Object(entries) => format!(
            "{{ {} }}",
            Vec::from_iter(entries.iter().map(|(key, item)| format!(
                "{} = {}",
                Value::from(key.as_str()),
                written(item)
            )))
            .join(", ")
        ),
        // A heredoc must end its line.
        _ => expression(value).map_or_else(
            || value.to_string().replace("${", "$${").replace("%{", "%%{"),
            |code| format!("{code}{}", if code.starts_with("<<") { "\n" } else { "" }),
        ),
    }
}

pub fn emit(modules: &Value) -> String {
    let block = |(name, module): (&String, &Value)| {
        let lines = module
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| format!("  {key} = {}\n", written(value)));
        format!("module \"{name}\" {{\n{}}}\n", String::from_iter(lines))
    };
    Vec::from_iter(modules.as_object().into_iter().flatten().map(block)).join("\n")
}

/// Sets, adds and removes the modules' arguments, and touches nothing else.
pub fn edit(text: &str, after: &Value) -> String {
    let Ok(body) = parse_body(text) else {
        return text.to_owned();
    };
    let mut splices = Splices::new(text);
    for block in body.get_blocks("module") {
        if let Some(arguments) = after[label(block)].as_object() {
            edit_module(&mut splices, block, arguments);
        }
    }
    splices.apply().unwrap_or_else(|| text.to_owned())
}

fn edit_module(splices: &mut Splices, block: &Block, arguments: &Map<String, Value>) {
    for attribute in block.body.attributes() {
        let Some(key) = attribute.key.span() else {
            continue;
        };
        let Some(old) = attribute.value.span() else {
            continue;
        };
        match arguments.get(attribute.key.as_str()) {
            Some(new) => edit_value(splices, &attribute.value, new),
            None if splices.starts_line(key.start) => {
                splices.remove(splices.lines(key.start..old.end))
            }
            None => splices.remove(key.start..old.end),
        }
    }
    let added = arguments
        .iter()
        .filter(|(key, _)| !block.body.has_attribute(key));
    let lines: String = added
        .map(|(key, new)| format!("  {key} = {}\n", written(new)))
        .collect();
    let Some(closing) = block
        .span()
        .and_then(|span| splices.slice(0..span.end).rfind('}'))
    else {
        return;
    };
    if splices.starts_line(closing) {
        splices.insert(splices.line_start(closing), lines);
    } else if !lines.is_empty() {
        // A block on one line may have only one argument.
        let first = block
            .body
            .attributes()
            .next()
            .and_then(|attribute| attribute.key.span());
        splices.insert(first.map_or(closing, |key| key.start), "\n  ");
        splices.insert(closing, format!("\n{lines}"));
    }
}

fn edit_value(splices: &mut Splices, old: &Expression, new: &Value) {
    let before = value(splices.text, old);
    let Some(span) = old.span() else { return };
    match (old, &before, new) {
        _ if before == *new => {}
        (Expression::Array(items), Value::Array(old_items), Value::Array(new_items)) => {
            let alignment = splice::align(old_items, new_items);
            for (index, new_item) in alignment.kept {
                if let Some(item) = items.get(index) {
                    edit_value(splices, item, new_item);
                }
            }
            let extents: Vec<_> = items
                .iter()
                .map(|item| item.span().unwrap_or_default())
                .collect();
            let slots = alignment
                .slots
                .into_iter()
                .map(|slot| slot.written(written))
                .collect();
            splices.edit_bracketed(span.start + 1, &extents, slots);
        }
        _ => splices.replace(span, written(new)),
    }
}
