//! Metrics as Grafana's series and tables.

use chrono::TimeDelta;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde_json::{Value, json};

use crate::domain::access::scope::Scope;
use crate::domain::series::metric::Metric;
use crate::domain::series::query::{Lines, Series, SeriesQuery, step_for};
use crate::http::grafana::notices;
use crate::http::grafana::request::{GrafanaRequest, refuse};
use crate::http::grafana::settings::Settings;
use crate::service::app::App;
use crate::service::shared::error::Result;

const DEFAULT_POINTS: f64 = 1_000.0;

pub async fn query(
    app: &App,
    scope: &Scope,
    metric: Metric,
    mut settings: Settings,
    request: &GrafanaRequest,
) -> Result<SeriesQuery> {
    let (range, dimensions) = (request.range()?, metric.dimensions());
    let group_by = settings.take("group_by");
    let is_known = |name: &&String| {
        dimensions.contains(&name.as_str()) || metric.is_of_ledger() && name.starts_with("label:")
    };
    if let Some(odd) = group_by.iter().find(|name| !is_known(name)) {
        return Err(refuse(
            "group_by",
            format!("{odd:?} is not one of {}", dimensions.join(", ")),
        ));
    }
    let chosen = settings.take_one("step", |word| match word {
        "total" => Ok(None),
        step => step
            .parse()
            .map(Some)
            .map_err(|fault| format!("{fault}, total")),
    })?;
    let step = chosen.unwrap_or_else(|| {
        let interval = TimeDelta::try_milliseconds(request.interval_ms.unwrap_or_default() as i64);
        step_for(
            range,
            interval?,
            request
                .max_data_points
                .unwrap_or(DEFAULT_POINTS)
                .min(100_000.0) as usize,
        )
    });
    let mut percentile = None;
    if metric == Metric::TimeToReady {
        percentile = settings.take_number("percentile", 100)?;
    }
    let matchers = settings
        .matchers(app, scope, request, &dimensions, metric.is_of_ledger())
        .await?;
    Ok(SeriesQuery {
        metric,
        range,
        step,
        group_by,
        matchers,
        percentile: percentile.map_or(50, |rank| rank as u8),
    })
}

fn number(value: Option<Decimal>) -> Option<f64> {
    value?.to_f64()
}

fn unit(metric: Metric, currency: Option<&str>) -> Option<String> {
    match currency {
        Some("USD") => Some("currencyUSD".to_owned()),
        Some(currency) => Some(format!("currency:{currency}")),
        None => (metric == Metric::TimeToReady).then(|| "s".to_owned()),
    }
}

pub fn series(query: &SeriesQuery, answer: &Lines) -> Vec<Value> {
    let lines = &answer.series;
    let is_mixed = lines.iter().any(|line| line.currency != lines[0].currency);
    let frame = |line: &Series| {
        let group = Vec::from_iter(
            line.titles
                .iter()
                .map(|value| value.as_deref().unwrap_or("(none)")),
        );
        let mut name = if group.is_empty() {
            query.metric.to_string()
        } else {
            group.join(" / ")
        };
        if is_mixed && line.currency.as_deref() != Some("USD") {
            name += &format!(" ({})", line.currency.as_deref().unwrap_or("no price"));
        }
        let points = line
            .points
            .iter()
            .map(|(at, value)| json!([number(*value), at.timestamp_millis()]));
        let unit = unit(query.metric, line.currency.as_deref());
        let unwatched_hours = answer
            .scope
            .sight
            .unwatched_hours(line.place.cluster_id, answer.range);
        let meta = notices::meta(notices::of_lines(
            std::slice::from_ref(line),
            unwatched_hours,
        ));
        json!({"target": name, "unit": unit, "datapoints": Vec::from_iter(points), "meta": meta})
    };
    lines.iter().map(frame).collect()
}

pub fn table(query: &SeriesQuery, answer: &Lines) -> Value {
    let lines = &answer.series;
    let has_currency = query.metric.is_money();
    let mut columns = vec![json!({"text": "time", "type": "time"})];
    let names = query
        .group_by
        .iter()
        .map(String::as_str)
        .chain(has_currency.then_some("currency"));
    columns.extend(names.map(|name| json!({"text": name, "type": "string"})));
    columns.push(json!({"text": query.metric, "type": "number", "unit": unit(query.metric, None)}));
    let rows = lines.iter().flat_map(|line| {
        line.points.iter().map(move |(at, value)| {
            let words = line
                .titles
                .iter()
                .chain(has_currency.then_some(&line.currency))
                .map(|word| json!(word));
            Value::from_iter(
                [json!(at.timestamp_millis())]
                    .into_iter()
                    .chain(words)
                    .chain([json!(number(*value))]),
            )
        })
    });
    let meta = notices::meta(notices::of_lines(
        lines,
        answer.scope.sight.unwatched_hours(None, answer.range),
    ));
    json!({"type": "table", "columns": columns, "rows": Vec::from_iter(rows), "meta": meta})
}
