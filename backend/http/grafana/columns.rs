//! A column of one of Grafana's tables, and how a field of our JSON becomes its cell.

use chrono::DateTime;
use serde::Serialize;
use serde_json::{Value, json};

/// Serializes as Grafana describes a column.
#[derive(Serialize)]
pub struct Column {
    /// Also the name of the field that its cells are read from.
    #[serde(rename = "text")]
    pub name: &'static str,
    #[serde(rename = "type")]
    kind: ColumnKind,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnKind {
    String,
    Number,
    Time,
    Other,
}

impl Column {
    pub const fn new(name: &'static str, kind: ColumnKind) -> Self {
        Self { name, kind }
    }

    /// The column's cell for one item. Our JSON has times and amounts as texts, but Grafana wants
    /// epoch milliseconds and numbers.
    pub fn cell(&self, item: &Value) -> Value {
        let field = &item[self.name];
        let Some(text) = field.as_str() else {
            return field.clone();
        };
        match self.kind {
            ColumnKind::Time => match DateTime::parse_from_rfc3339(text) {
                Ok(time) => json!(time.timestamp_millis()),
                Err(_) => Value::Null,
            },
            ColumnKind::Number => json!(text.parse::<f64>().ok()),
            ColumnKind::String | ColumnKind::Other => field.clone(),
        }
    }
}
