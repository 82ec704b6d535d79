//! Reading what Grafana's JSON data sources send. Fields that we do not know are ignored, and all are optional.

use chrono::TimeDelta;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::time::{self, Range};
use crate::domain::series::matcher::Matcher;
use crate::domain::series::metric::SHARED_DIMENSIONS;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::ranges::range;

/// The body of any call from Grafana.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(examples(json!({"range": {"from": "now-7d", "to": "now"}, "targets": [{"target": "cost", "payload": {"group_by": "pool"}}]})))]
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

pub fn refuse(field: &str, message: impl Into<String>) -> Error {
    Error::BadRequest(Invalid::field(field, message))
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl GrafanaRequest {
    /// It ends now at the latest, since a rate over time that has not passed would be too low.
    pub fn range(&self) -> Result<Range> {
        let now = time::now();
        let read = |field, value: Option<&Value>| {
            let given = value.filter(|value| !value.is_null());
            given
                .map(|value| {
                    time::parse_query(&text(value), now).map_err(|fault| refuse(field, fault))
                })
                .transpose()
        };
        let from = read("range.from", self.range.as_ref().map(|range| &range.from))?;
        let to = read("range.to", self.range.as_ref().map(|range| &range.to))?;
        let range = range(from, to, TimeDelta::days(30))?;
        Ok(range
            .within(Range {
                to: now + TimeDelta::seconds(1),
                ..range
            })
            .unwrap_or(range))
    }

    /// The ad-hoc filters that bear on a target with these dimensions.
    pub fn matchers(&self, has: impl Fn(&str) -> bool) -> Result<Vec<Matcher>> {
        let filters = self.filters.iter().chain(&self.adhoc_filters).flatten();
        // They go to every panel, so one that only advisories and template changes lack is no fault.
        let bearing = filters
            .filter(|filter| has(&filter.key) || !SHARED_DIMENSIONS.contains(&filter.key.as_str()));
        let matcher = |filter: &GrafanaFilter| {
            let (key, operator) = (&filter.key, filter.operator.as_deref().unwrap_or("="));
            let matcher = match (operator, &filter.values) {
                ("=|" | "!=|", Some(values)) => {
                    Matcher::one_of(key, values.iter().map(text).collect())
                }
                ("=" | "!=" | "=|" | "!=|", _) => Matcher::one_of(key, vec![text(&filter.value)]),
                ("=~" | "!~", _) => {
                    Matcher::pattern(key, &text(&filter.value)).map_err(Error::BadRequest)?
                }
                _ => {
                    return Err(refuse(
                        key,
                        format!("cannot be compared with {operator}; use =, !=, =~ or !~"),
                    ));
                }
            };
            Ok(if operator.starts_with('!') {
                matcher.negated()
            } else {
                matcher
            })
        };
        bearing.map(matcher).collect()
    }
}
