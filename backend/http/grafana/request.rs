//! Reads what Grafana's JSON data sources send. Every field is optional, and unknown fields are
//! ignored.

use chrono::TimeDelta;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::base::time::{self, Range, Time};
use crate::domain::series::matcher::Matcher;
use crate::domain::series::metric::SHARED_DIMENSIONS;
use crate::http::grafana::dimensions::Dimensions;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::ranges;

const DEFAULT_RANGE: TimeDelta = TimeDelta::days(30);

/// The body of any call from Grafana.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(examples(json!({
    "range": {"from": "now-7d", "to": "now"},
    "targets": [{"target": "cost", "payload": {"group_by": "pool"}}],
})))]
pub struct GrafanaRequest {
    range: Option<GrafanaRange>,
    pub interval_ms: Option<f64>,
    pub max_data_points: Option<f64>,
    #[serde(default)]
    pub targets: Vec<GrafanaTarget>,
    filters: Option<Vec<GrafanaFilter>>,
    adhoc_filters: Option<Vec<GrafanaFilter>>,
    /// A metric's name, or a variable's query.
    #[serde(alias = "metric")]
    pub target: Option<String>,
    #[serde(default)]
    pub payload: Value,
    /// The dimension whose values are wanted.
    #[serde(alias = "name")]
    pub key: Option<String>,
    #[serde(default)]
    pub annotation: Value,
}

/// By default, the last 30 days.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
struct GrafanaRange {
    from: Value,
    to: Value,
}

/// One query of a panel.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GrafanaTarget {
    pub ref_id: Option<String>,
    pub target: Option<String>,
    pub hide: Option<bool>,
    pub payload: Value,
    /// `table` asks for a metric as a table.
    #[serde(rename = "type")]
    pub form: Option<String>,
}

/// An ad-hoc filter.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
struct GrafanaFilter {
    key: String,
    operator: Option<String>,
    value: Value,
    values: Option<Vec<Value>>,
}

impl GrafanaRequest {
    /// The range that is asked for. If it has begun it ends now at the latest, since a rate over
    /// time that has not passed would be too low.
    pub fn range(&self) -> Result<Range> {
        let now = time::now();
        let mut from = None;
        let mut to = None;
        if let Some(given) = &self.range {
            from = read_time("range.from", &given.from, now)?;
            to = read_time("range.to", &given.to, now)?;
        }

        let mut range = ranges::range(from, to, DEFAULT_RANGE)?;
        let end_of_this_second = now + TimeDelta::seconds(1);
        if range.from < end_of_this_second {
            range.to = range.to.min(end_of_this_second);
        }
        Ok(range)
    }

    /// The ad-hoc filters that bear on a target with these dimensions.
    pub fn ad_hoc_matchers(&self, dimensions: &Dimensions) -> Result<Vec<Matcher>> {
        let mut matchers = Vec::new();
        for filter in self.filters.iter().chain(&self.adhoc_filters).flatten() {
            // An ad-hoc filter goes to every panel of a dashboard. So a table that lacks one of the
            // shared dimensions ignores its filter, where any other unknown filter is refused.
            let is_shared = SHARED_DIMENSIONS.contains(&filter.key.as_str());
            if is_shared && !dimensions.has(&filter.key) {
                continue;
            }
            matchers.push(filter.matcher()?);
        }
        Ok(matchers)
    }
}

fn read_time(field: &str, value: &Value, now: Time) -> Result<Option<Time>> {
    if value.is_null() {
        return Ok(None);
    }
    match time::parse_query(&text_of(value), now) {
        Ok(time) => Ok(Some(time)),
        Err(fault) => Err(Error::bad_parameter(field, fault)),
    }
}

impl GrafanaFilter {
    fn matcher(&self) -> Result<Matcher> {
        let dimension = &self.key;
        let value = text_of(&self.value);
        let operator = self.operator.as_deref().unwrap_or("=");
        let matcher = match operator {
            "=" | "!=" => Matcher::one_of(dimension, vec![value]),
            // These two are Grafana's "one of" and "not one of".
            "=|" | "!=|" => match &self.values {
                Some(values) => Matcher::one_of(dimension, values.iter().map(text_of).collect()),
                None => Matcher::one_of(dimension, vec![value]),
            },
            "=~" | "!~" => Matcher::pattern(dimension, &value).map_err(Error::BadRequest)?,
            _ => {
                let message = format!("cannot be compared with {operator}; use =, !=, =~ or !~");
                return Err(Error::bad_parameter(dimension, message));
            }
        };
        if operator.starts_with('!') {
            return Ok(matcher.negated());
        }
        Ok(matcher)
    }
}

/// Any JSON value as a text. A string loses its quotes, and null is empty.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
