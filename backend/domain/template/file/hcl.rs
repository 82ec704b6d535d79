//! The module blocks of a Terraform file, as a map by their labels. An expression is held as the text `${...}`.

use std::{collections::BTreeMap, ops::Range};

use hcl_edit::{
    Span,
    expr::{Expression, ObjectKey},
    parser::parse_body,
    structure::Block,
};
use serde_json::{Map, Value};

use super::line_at;
use crate::domain::{
    invalid::Invalid,
    template::{diff, yaml::Place},
    text::clean,
};

/// What Terraform would have to work out, if the value is no literal.
pub fn expression(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix("${")?.strip_suffix('}')
}

fn label(block: &Block) -> &str {
    block.labels.first().map_or("", |label| label.as_str())
}

fn source<'a>(text: &'a str, node: &impl Span) -> &'a str {
    node.span().and_then(|span| text.get(span)).unwrap_or_default()
}

fn value(text: &str, written: &Expression) -> Value {
    let opaque = || Value::from(format!("${{{}}}", source(text, written).trim()));
    match written {
        Expression::Null(_) => Value::Null,
        Expression::Bool(flag) => (*flag.value()).into(),
        Expression::Number(_) => source(text, written).trim().parse().unwrap_or_else(|_| opaque()),
        Expression::String(words) if !words.starts_with("${") => words.replace('\0', "").into(),
        Expression::Array(items) => items.iter().map(|item| value(text, item)).collect(),
        Expression::Object(entries) => {
            let entry = |(key, item): (&ObjectKey, &hcl_edit::expr::ObjectValue)| match key {
                ObjectKey::Ident(name) => Some((name.as_str().to_owned(), value(text, item.expr()))),
                ObjectKey::Expression(name) => Some((name.as_str()?.replace('\0', ""), value(text, item.expr()))),
            };
            entries.iter().map(entry).collect::<Option<Map<_, _>>>().map_or_else(opaque, Value::from)
        }
        _ => opaque(),
    }
}

pub fn read(text: &str) -> Result<(Value, Place), Invalid> {
    if let Some(offset) = text.find('\0') {
        return Err(Invalid::new("The text has a NUL character.").on_line(line_at(text, offset)));
    }
    let broken = |error: hcl_edit::parser::Error| {
        Invalid::new(format!("This is not valid HCL: {}", clean(error.message(), 300)))
            .on_line(error.location().line() as u64)
    };
    let body = parse_body(text).map_err(broken)?;
    let starts: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line = |span: Option<Range<usize>>| {
        span.map_or(1, |span| starts.partition_point(|start| *start < span.start) as u64 + 1)
    };
    let (mut modules, mut places) = (Map::new(), BTreeMap::new());
    for block in body.get_blocks("module") {
        let attributes = || block.body.attributes().map(|attribute| (attribute.key.as_str().to_owned(), attribute));
        let (name, at) = (label(block), line(block.ident.span()));
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
            return Err(Invalid::new("A module needs a name of letters, digits, _ and -.").on_line(at));
        }
        if modules
            .insert(
                name.to_owned(),
                attributes().map(|(key, attribute)| (key, value(text, &attribute.value))).collect(),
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
                    .map(|(key, attribute)| (key, Place::at(line(attribute.key.span()), BTreeMap::new())))
                    .collect(),
            ),
        );
    }
    Ok((modules.into(), Place::at(1, places)))
}

fn written(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(written)).join(", ")),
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
        let lines =
            module.as_object().into_iter().flatten().map(|(key, value)| format!("  {key} = {}\n", written(value)));
        format!("module \"{name}\" {{\n{}}}\n", String::from_iter(lines))
    };
    Vec::from_iter(modules.as_object().into_iter().flatten().map(block)).join("\n")
}

/// Sets, adds and removes the modules' arguments, and touches nothing else.
pub fn edit(text: &str, after: &Value) -> String {
    let before = read(text).map(|(before, _)| before).unwrap_or_default();
    diff::paths(&before, after).iter().fold(text.to_owned(), |text, path| match path.0.as_slice() {
        [module, key, ..] => {
            splice(&text, &module.token(), &key.token(), after[module.token()].get(key.token())).unwrap_or(text)
        }
        _ => text,
    })
}

fn splice(text: &str, module: &str, key: &str, new: Option<&Value>) -> Option<String> {
    let body = parse_body(text).ok()?;
    let block = body.get_blocks("module").find(|block| label(block) == module)?;
    let (span, with) = match (block.body.get_attribute(key), new) {
        (Some(attribute), Some(new)) => (attribute.value.span()?, written(new)),
        (Some(attribute), None) => {
            let (start, end) = (attribute.key.span()?.start, attribute.value.span()?.end);
            (text.get(..start)?.rfind('\n')?..end + text.get(end..)?.find('\n')?, String::new())
        }
        (None, new) => {
            let brace = text.get(..block.span()?.end)?.rfind('}')?;
            (brace..brace, format!("  {key} = {}\n", written(new?)))
        }
    };
    Some(format!("{}{with}{}", text.get(..span.start)?, text.get(span.end..)?))
}
