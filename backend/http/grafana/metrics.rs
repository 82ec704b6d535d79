//! Turns a metric's settings and Grafana's request into a query for series.

use chrono::TimeDelta;

use crate::domain::access::scope::Scope;
use crate::domain::base::time::Range;
use crate::domain::costs::query::CostStep;
use crate::domain::series::metric::Metric;
use crate::domain::series::query::{SeriesQuery, step_for};
use crate::http::grafana::dimensions::Dimensions;
use crate::http::grafana::request::GrafanaRequest;
use crate::http::grafana::settings::Settings;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};

const DEFAULT_POINTS: f64 = 1_000.0;
const MOST_POINTS: f64 = 100_000.0;
const MEDIAN: u8 = 50;

pub async fn query(
    app: &App,
    scope: &Scope,
    metric: Metric,
    mut settings: Settings,
    request: &GrafanaRequest,
) -> Result<SeriesQuery> {
    let range = request.range()?;
    let dimensions = Dimensions::of_metric(metric);
    let group_by = take_group_by(&mut settings, &dimensions)?;
    let step = match settings.take_one("step", read_step)? {
        Some(chosen) => chosen,
        None => step_for_panel(range, request),
    };
    let percentile = take_percentile(&mut settings, metric)?;
    let matchers = settings
        .into_matchers(app, scope, request, &dimensions)
        .await?;
    Ok(SeriesQuery {
        metric,
        range,
        step,
        group_by,
        matchers,
        percentile,
    })
}

fn take_group_by(settings: &mut Settings, dimensions: &Dimensions) -> Result<Vec<String>> {
    let group_by = settings.take("group_by");
    for name in &group_by {
        if !dimensions.has(name) {
            let message = format!("{name:?} is not one of {}", dimensions.listed());
            return Err(Error::bad_parameter("group_by", message));
        }
    }
    Ok(group_by)
}

/// The word `total` gives no step, which makes the whole range one bucket.
fn read_step(word: &str) -> Result<Option<CostStep>, String> {
    if word == "total" {
        return Ok(None);
    }
    match word.parse() {
        Ok(step) => Ok(Some(step)),
        // The fault ends with a list of the steps.
        Err(fault) => Err(format!("{fault}, total")),
    }
}

/// The shortest step that keeps to the panel's interval and to its number of points.
fn step_for_panel(range: Range, request: &GrafanaRequest) -> Option<CostStep> {
    let interval_millis = request.interval_ms.unwrap_or_default() as i64;
    let interval = TimeDelta::try_milliseconds(interval_millis)?;
    let wanted_points = request.max_data_points.unwrap_or(DEFAULT_POINTS);
    let most_points = wanted_points.min(MOST_POINTS) as usize;
    step_for(range, interval, most_points)
}

/// Only the time to ready has this setting. Any other metric leaves it to be refused as a filter.
fn take_percentile(settings: &mut Settings, metric: Metric) -> Result<u8> {
    if metric != Metric::TimeToReady {
        return Ok(MEDIAN);
    }
    match settings.take_number("percentile", 100)? {
        Some(percentile) => Ok(percentile as u8),
        None => Ok(MEDIAN),
    }
}
