//! Writes the items of a list as a CSV file. The cells are taken from each item's JSON form.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use rust_decimal::Decimal;
use serde::Serialize;
use serde_json::Value;

/// The names of the nested fields that lead to a cell, from the outermost.
pub type Column = Vec<String>;

/// Replies with all the items as the file `NAME.csv`.
pub fn download_whole(
    name: &str,
    columns: &[Column],
    items: &[impl Serialize],
) -> anyhow::Result<Response> {
    let mut file = header_row(columns);
    file.extend(rows(columns, items)?);
    Ok(download(name, Body::from(file)))
}

/// Replies with `body` as the file `NAME.csv`.
pub fn download(name: &str, body: Body) -> Response {
    let disposition = format!("attachment; filename=\"{name}.csv\"");
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    (headers, body).into_response()
}

pub fn header_row(columns: &[Column]) -> Vec<u8> {
    let names: Vec<String> = columns.iter().map(|column| name_of(column)).collect();
    format!("{}\n", names.join(",")).into_bytes()
}

fn name_of(column: &[String]) -> String {
    match column {
        // The columns of a cost's group are named as its dimensions are.
        [first, dimension @ ..] if first == "group" && !dimension.is_empty() => dimension.join("_"),
        _ => column.join("_"),
    }
}

pub fn rows(columns: &[Column], items: &[impl Serialize]) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for item in items {
        let item = serde_json::to_value(item)?;
        let cells = columns.iter().map(|column| cell(value_in(&item, column)));
        writer.write_record(cells)?;
    }
    Ok(writer.into_inner()?)
}

/// The value is null if the item lacks one of the column's fields.
fn value_in<'a>(item: &'a Value, column: &[String]) -> &'a Value {
    let mut value = item;
    for field in column {
        value = &value[field];
    }
    value
}

fn cell(value: &Value) -> String {
    let text = text_of(value);
    let is_number = value.is_number() || text.parse::<Decimal>().is_ok();
    let starts_like_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    // A spreadsheet would run such a text, unless a quote comes before it.
    if starts_like_formula && !is_number {
        return format!("'{text}");
    }
    text
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let texts: Vec<String> = items.iter().map(list_item).collect();
            texts.join("; ")
        }
        Value::Object(fields) => {
            let texts: Vec<String> = fields.values().map(text_of).collect();
            texts.join(" ")
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// An item that has the separator is quoted, as a field of CSV would be.
fn list_item(item: &Value) -> String {
    let text = text_of(item);
    if text.contains(';') || text.starts_with('"') {
        return format!("\"{}\"", text.replace('"', "\"\""));
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_finished_cell_is_a_number_or_no_formula() {
        assert_eq!(cell(&json!("-1.5")), "-1.5");
        assert_eq!(cell(&json!(-1e-40)), "-1e-40");
        assert_eq!(cell(&json!(" =1+1")), "' =1+1");
        assert_eq!(
            cell(&json!([{"amount": "-1", "currency": "USD"}])),
            "'-1 USD"
        );
        assert_eq!(cell(&json!(["-1", "-2"])), "'-1; -2");
    }

    #[test]
    fn the_items_of_a_list_can_be_told_apart() {
        assert_eq!(cell(&json!(["a; \"b\"", "c"])), r#""a; ""b"""; c"#);
    }
}
