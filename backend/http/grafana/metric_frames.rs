//! Writes the lines of a metric as Grafana's frames: a series for each line, or one table of all.

use std::slice;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde_json::{Value, json};

use crate::domain::base::reserved::NONE;
use crate::domain::series::metric::Metric;
use crate::domain::series::query::{Lines, Series, SeriesQuery};
use crate::http::grafana::notices;

pub fn series(query: &SeriesQuery, answer: &Lines) -> Vec<Value> {
    let lines = &answer.series;
    let sight = &answer.scope.sight;
    let has_mixed_currencies = lines.iter().any(|line| line.currency != lines[0].currency);

    let mut frames = Vec::new();
    for line in lines {
        let mut points = Vec::new();
        for (at, figure) in &line.points {
            points.push(json!([number(*figure), at.timestamp_millis()]));
        }
        let unwatched_hours = sight.unwatched_hours(line.place.cluster_id, answer.range);
        let notices = notices::of_lines(slice::from_ref(line), unwatched_hours);
        frames.push(json!({
            "target": legend(query.metric, line, has_mixed_currencies),
            "unit": unit(query.metric, line.currency.as_deref()),
            "datapoints": points,
            "meta": notices::meta(notices),
        }));
    }
    frames
}

/// A line's name in the legend. Among mixed currencies, it names any but the US dollar.
fn legend(metric: Metric, line: &Series, has_mixed_currencies: bool) -> String {
    let mut titles = Vec::new();
    for title in &line.titles {
        titles.push(title.as_deref().unwrap_or(NONE));
    }
    let name = if titles.is_empty() {
        metric.to_string()
    } else {
        titles.join(" / ")
    };

    let currency = line.currency.as_deref().unwrap_or("no price");
    if has_mixed_currencies && currency != "USD" {
        return format!("{name} ({currency})");
    }
    name
}

/// A table with a row for each point of each line.
pub fn table(query: &SeriesQuery, answer: &Lines) -> Value {
    let mut rows = Vec::new();
    for line in &answer.series {
        for (at, figure) in &line.points {
            let mut cells = vec![json!(at.timestamp_millis())];
            for title in &line.titles {
                cells.push(json!(title));
            }
            if query.metric.is_money() {
                cells.push(json!(line.currency));
            }
            cells.push(json!(number(*figure)));
            rows.push(cells);
        }
    }

    let unwatched_hours = answer.scope.sight.unwatched_hours(None, answer.range);
    let notices = notices::of_lines(&answer.series, unwatched_hours);
    json!({
        "type": "table",
        "columns": table_columns(query),
        "rows": rows,
        "meta": notices::meta(notices),
    })
}

fn table_columns(query: &SeriesQuery) -> Vec<Value> {
    let metric = query.metric;
    let mut columns = vec![json!({"text": "time", "type": "time"})];
    for dimension in &query.group_by {
        columns.push(json!({"text": dimension, "type": "string"}));
    }
    if metric.is_money() {
        columns.push(json!({"text": "currency", "type": "string"}));
    }
    columns.push(json!({"text": metric, "type": "number", "unit": unit(metric, None)}));
    columns
}

fn number(figure: Option<Decimal>) -> Option<f64> {
    figure?.to_f64()
}

/// Grafana's name for the unit of the figures.
fn unit(metric: Metric, currency: Option<&str>) -> Option<String> {
    match currency {
        Some("USD") => Some("currencyUSD".to_owned()),
        Some(currency) => Some(format!("currency:{currency}")),
        None if metric == Metric::TimeToReady => Some("s".to_owned()),
        None => None,
    }
}
