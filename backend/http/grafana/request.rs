//! Reading what Grafana's JSON data sources send. Fields that we do not know are ignored, and all are optional.

use chrono::TimeDelta;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::{
    domain::{
        invalid::Invalid,
        series::{Matcher, SHARED_DIMENSIONS},
        time::{self, Range},
    },
    service::{Error, Result, history},
};

/// What a variable's "All" can arrive as.
const EVERYTHING: [&str; 5] = ["", "*", ".*", "[]", "$__all"];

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

fn text(value: &Value) -> String {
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
            given.map(|value| time::parse_query(&text(value), now).map_err(|fault| refuse(field, fault))).transpose()
        };
        let from = read("range.from", self.range.as_ref().map(|range| &range.from))?;
        let to = read("range.to", self.range.as_ref().map(|range| &range.to))?;
        let range = history::range(from, to, TimeDelta::days(30))?;
        Ok(range.within(Range { to: now + TimeDelta::seconds(1), ..range }).unwrap_or(range))
    }

    /// The ad-hoc filters that bear on a target with these dimensions.
    fn matchers(&self, has: impl Fn(&str) -> bool) -> Result<Vec<Matcher>> {
        let filters = self.filters.iter().chain(&self.adhoc_filters).flatten();
        // They go to every panel, so one that only advisories and template changes lack is no fault.
        let bearing = filters.filter(|filter| has(&filter.key) || !SHARED_DIMENSIONS.contains(&filter.key.as_str()));
        let matcher = |filter: &GrafanaFilter| {
            let (key, operator) = (&filter.key, filter.operator.as_deref().unwrap_or("="));
            let matcher = match (operator, &filter.values) {
                ("=|" | "!=|", Some(values)) => Matcher::one_of(key, values.iter().map(text).collect()),
                ("=" | "!=" | "=|" | "!=|", _) => Matcher::one_of(key, vec![text(&filter.value)]),
                ("=~" | "!~", _) => Matcher::pattern(key, &text(&filter.value)).map_err(Error::BadRequest)?,
                _ => return Err(refuse(key, format!("cannot be compared with {operator}; use =, !=, =~ or !~"))),
            };
            Ok(if operator.starts_with('!') { matcher.negated() } else { matcher })
        };
        bearing.map(matcher).collect()
    }
}

/// A target's name and settings. They come in its payload, or for the legacy plugin as `cost?group_by=pool&cluster=a`.
pub struct Settings {
    pub name: String,
    values: Map<String, Value>,
}

impl Settings {
    pub fn read(target: &str, payload: &Value) -> Result<Self> {
        let mut values = match payload {
            Value::Object(values) => values.clone(),
            Value::Null => Map::new(),
            Value::String(json) if json.trim().is_empty() => Map::new(),
            other => serde_json::from_str(&text(other)).map_err(|_| refuse("payload", "must be a JSON object"))?,
        };
        let named = values.remove("target").map(|target| text(&target));
        let target = named.as_deref().filter(|_| target.is_empty()).unwrap_or(target);
        let (name, query) = target.split_once('?').unwrap_or((target, ""));
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            values.insert(key.trim().to_owned(), json!(value));
        }
        Ok(Self { name: name.trim().to_owned(), values })
    }

    /// Removes a setting, and gives its values. "All" is none.
    pub fn take(&mut self, key: &str) -> Vec<String> {
        let values = match self.values.remove(key).unwrap_or_default() {
            Value::Array(items) => items.iter().map(text).collect(),
            one => vec![text(&one)],
        };
        if values.iter().any(|value| EVERYTHING.contains(&value.trim())) {
            return Vec::new();
        }
        values.iter().flat_map(|value| undo_regex_format(value.trim())).collect()
    }

    pub fn take_one<T>(&mut self, key: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>> {
        self.take(key).first().map(|value| read(value).map_err(|fault| refuse(key, fault))).transpose()
    }

    pub fn take_number(&mut self, key: &str, most: usize) -> Result<Option<usize>> {
        let fault = || format!("must be a whole number from 1 to {most}");
        self.take_one(key, |text| text.parse().ok().filter(|number| (1..=most).contains(number)).ok_or_else(fault))
    }

    /// Every setting that is left is a filter, so that a mistyped one is refused and does not show everything.
    pub fn matchers(mut self, request: &GrafanaRequest, dimensions: &[&str], has_labels: bool) -> Result<Vec<Matcher>> {
        let has = |name: &str| dimensions.contains(&name) || has_labels && name.starts_with("label:");
        let mut matchers = request.matchers(has)?;
        for key in Vec::from_iter(self.values.keys().cloned()) {
            let values = self.take(&key);
            matchers.extend((!values.is_empty()).then(|| Matcher::one_of(&key, values)));
        }
        match matchers.iter().find(|matcher| !has(&matcher.dimension)) {
            Some(odd) => Err(refuse(
                &odd.dimension,
                format!("is not a filter of {}, which has {}", self.name, dimensions.join(", ")),
            )),
            None => Ok(matchers),
        }
    }
}

/// Outside Code mode, Grafana escapes a variable for a regular expression, and writes several values as `(a|b)`.
fn undo_regex_format(value: &str) -> Vec<String> {
    let list = value.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).filter(|inner| inner.contains('|'));
    let (mut values, mut current, mut characters) = (Vec::new(), String::new(), list.unwrap_or(value).chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => current.extend(characters.next()),
            '|' if list.is_some() => values.push(std::mem::take(&mut current)),
            plain => current.push(plain),
        }
    }
    values.push(current);
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_reads_the_same_in_every_format() {
        let read = |value: Value| Settings::read("cost", &json!({"pool": value})).unwrap().take("pool");
        assert_eq!(read(json!(r"m5\.large")), ["m5.large"]);
        assert_eq!(read(json!(r"(a\/b|c\|d)")), ["a/b", "c|d"]);
        assert_eq!(read(json!(["(a|b)", 10])), ["a", "b", "10"]);
        assert_eq!(read(json!("(unrequested)")), ["(unrequested)"]);
        for all in [json!([]), json!("$__all"), json!(["*"]), Value::Null] {
            assert!(read(all).is_empty());
        }
        assert_eq!(Settings::read("cost?pool=(a|b)", &Value::Null).unwrap().take("pool"), ["a", "b"]);
    }
}
