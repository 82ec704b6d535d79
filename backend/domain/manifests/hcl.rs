//! Reads, writes and edits the `module` blocks of a Terraform file.
//!
//! The file's value is a map from each module's name to its arguments. An argument that is no
//! literal, such as `var.count`, becomes the string `${var.count}`. Other blocks are not read, and
//! an edit leaves them as they are.

use std::collections::BTreeMap;

use hcl_edit::Span;
use hcl_edit::expr::{Array, Expression, Object, ObjectKey};
use hcl_edit::parser::parse_body;
use hcl_edit::structure::Block;
use serde_json::{Map, Value};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::line_index::LineIndex;
use crate::domain::manifests::splice::{self, Splices};
use crate::domain::manifests::yaml::read::Place;

/// The Terraform code that a value stands for, or `None` if the value is a literal.
pub fn expression(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix("${")?.strip_suffix('}')
}

/// Reads a file's modules, and the line of each module and argument.
pub fn read(text: &str) -> Result<(Value, Place), Invalid> {
    let lines = LineIndex::new(text);
    if let Some(offset) = text.find('\0') {
        return Err(Invalid::new("The text has a NUL character.").on_line(lines.line_at(offset)));
    }
    let body = parse_body(text).map_err(syntax_error)?;

    let mut modules = Map::new();
    let mut module_places = BTreeMap::new();
    for block in body.get_blocks("module") {
        let name = module_name(block);
        let line = line_of(&lines, &block.ident);
        if !is_module_name(name) {
            let message = "A module needs a name of letters, digits, _ and -.";
            return Err(Invalid::new(message).on_line(line));
        }
        if modules.contains_key(name) {
            let message = format!("The module {name:?} is given twice.");
            return Err(Invalid::new(message).on_line(line));
        }

        let mut arguments = Map::new();
        let mut argument_places = BTreeMap::new();
        for attribute in block.body.attributes() {
            let key = attribute.key.as_str();
            let place = Place::at(line_of(&lines, &attribute.key), BTreeMap::new());
            arguments.insert(key.to_owned(), read_value(text, &attribute.value));
            argument_places.insert(key.to_owned(), place);
        }
        modules.insert(name.to_owned(), arguments.into());
        module_places.insert(name.to_owned(), Place::at(line, argument_places));
    }
    Ok((modules.into(), Place::at(1, module_places)))
}

fn syntax_error(error: hcl_edit::parser::Error) -> Invalid {
    let message = format!("This is not valid HCL: {}", clean(error.message(), 300));
    Invalid::new(message).on_line(error.location().line() as u64)
}

fn module_name(block: &Block) -> &str {
    block.labels.first().map_or("", |label| label.as_str())
}

fn is_module_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-".contains(c))
}

fn line_of(lines: &LineIndex, node: &impl Span) -> u64 {
    let span = node.span().unwrap_or_default();
    lines.line_at(span.start)
}

/// An expression as it is written in the file.
fn source_code<'a>(text: &'a str, expression: &Expression) -> &'a str {
    let span = expression.span().unwrap_or_default();
    text.get(span).unwrap_or_default().trim()
}

/// The value of a literal, or else the expression's code as the string `${...}`.
fn read_value(text: &str, expression: &Expression) -> Value {
    match read_literal(text, expression) {
        Some(literal) => literal,
        None => format!("${{{}}}", source_code(text, expression)).into(),
    }
}

fn read_literal(text: &str, expression: &Expression) -> Option<Value> {
    match expression {
        Expression::Null(_) => Some(Value::Null),
        Expression::Bool(flag) => Some(Value::Bool(*flag.value())),
        Expression::Number(_) => source_code(text, expression).parse().ok(),
        // A string that starts like an expression would be taken for one, so it is kept as code.
        Expression::String(string) if !string.starts_with("${") => {
            Some(string.replace('\0', "").into())
        }
        Expression::Array(items) => Some(items.iter().map(|item| read_value(text, item)).collect()),
        Expression::Object(object) => read_object(text, object),
        _ => None,
    }
}

/// Returns `None` if Terraform would have to work out one of the keys.
fn read_object(text: &str, object: &Object) -> Option<Value> {
    let mut map = Map::new();
    for (key, item) in object.iter() {
        let key = match key {
            ObjectKey::Ident(name) => name.as_str().to_owned(),
            ObjectKey::Expression(quoted) => quoted.as_str()?.replace('\0', ""),
        };
        map.insert(key, read_value(text, item.expr()));
    }
    Some(map.into())
}

/// Writes modules as a new Terraform file.
pub fn emit(modules: &Value) -> String {
    let Some(modules) = modules.as_object() else {
        return String::new();
    };
    let mut blocks = Vec::new();
    for (name, arguments) in modules {
        let mut lines = String::new();
        for (key, value) in arguments.as_object().into_iter().flatten() {
            lines.push_str(&argument_line(key, value));
        }
        blocks.push(format!("module \"{name}\" {{\n{lines}}}\n"));
    }
    blocks.join("\n")
}

fn argument_line(key: &str, value: &Value) -> String {
    format!("  {key} = {}\n", write_value(value))
}

fn write_value(value: &Value) -> String {
    if let Some(code) = expression(value) {
        // A heredoc must end its line.
        let line_end = if code.starts_with("<<") { "\n" } else { "" };
        return format!("{code}{line_end}");
    }
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(write_value).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(map) => {
            let mut entries = Vec::new();
            for (key, item) in map {
                let quoted_key = Value::from(key.as_str());
                entries.push(format!("{quoted_key} = {}", write_value(item)));
            }
            format!("{{ {} }}", entries.join(", "))
        }
        // A scalar is written as in JSON, with what would start a template escaped.
        scalar => scalar.to_string().replace("${", "$${").replace("%{", "%%{"),
    }
}

/// Sets, adds and removes arguments so that the modules say `after`, and touches nothing else.
pub fn edit(text: &str, after: &Value) -> String {
    let Ok(body) = parse_body(text) else {
        return text.to_owned();
    };
    let mut splices = Splices::new(text);
    for block in body.get_blocks("module") {
        if let Some(arguments) = after[module_name(block)].as_object() {
            edit_old_arguments(&mut splices, block, arguments);
            add_new_arguments(&mut splices, block, arguments);
        }
    }
    splices.apply().unwrap_or_else(|| text.to_owned())
}

/// Changes or removes each argument that the block has now.
fn edit_old_arguments(splices: &mut Splices, block: &Block, arguments: &Map<String, Value>) {
    for attribute in block.body.attributes() {
        if let Some(new) = arguments.get(attribute.key.as_str()) {
            edit_value(splices, &attribute.value, new);
        } else if let Some(key) = attribute.key.span()
            && let Some(value) = attribute.value.span()
        {
            let argument = key.start..value.end;
            if splices.starts_line(key.start) {
                splices.remove(splices.lines(argument));
            } else {
                splices.remove(argument);
            }
        }
    }
}

/// Adds the arguments that the block lacks, just before its closing brace.
fn add_new_arguments(splices: &mut Splices, block: &Block, arguments: &Map<String, Value>) {
    let mut lines = String::new();
    for (key, value) in arguments {
        if !block.body.has_attribute(key) {
            lines.push_str(&argument_line(key, value));
        }
    }

    let block_span = block.span().unwrap_or_default();
    let Some(closing_brace) = splices.slice(0..block_span.end).rfind('}') else {
        return;
    };
    if splices.starts_line(closing_brace) {
        splices.insert(splices.line_start(closing_brace), lines);
    } else if !lines.is_empty() {
        // A block on one line may have only one argument, so it is spread over several lines.
        let first_argument = block.body.attributes().next();
        let first_key = first_argument.and_then(|attribute| attribute.key.span());
        splices.insert(first_key.map_or(closing_brace, |key| key.start), "\n  ");
        splices.insert(closing_brace, format!("\n{lines}"));
    }
}

fn edit_value(splices: &mut Splices, expression: &Expression, after: &Value) {
    let before = read_value(splices.text, expression);
    if before == *after {
        return;
    }
    let Some(span) = expression.span() else {
        return;
    };

    if let Expression::Array(list) = expression
        && let Value::Array(old_items) = &before
        && let Value::Array(new_items) = after
    {
        edit_list(splices, list, span.start, old_items, new_items);
    } else {
        splices.replace(span, write_value(after));
    }
}

/// Edits a list item by item, so that the comments in it stay.
fn edit_list(
    splices: &mut Splices,
    list: &Array,
    opening_bracket: usize,
    old_items: &[Value],
    new_items: &[Value],
) {
    let alignment = splice::align(old_items, new_items);
    for kept in &alignment.kept {
        if let Some(item) = list.get(kept.old_index) {
            edit_value(splices, item, kept.new_value);
        }
    }

    let item_spans: Vec<_> = list
        .iter()
        .map(|item| item.span().unwrap_or_default())
        .collect();
    let slots = alignment.written_slots(write_value);
    splices.edit_bracketed(opening_bracket, &item_spans, slots);
}
