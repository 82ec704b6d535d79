//! A target's name and settings. The settings come in its payload, or after its name as in
//! `cost?group_by=pool&cluster=a`.
//!
//! A target takes out the settings that it knows, such as `step`. Those that are left are filters.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::EVERYTHING;
use crate::domain::costs::query::label_prefix;
use crate::domain::series::matcher::Matcher;
use crate::domain::series::variable::values_in;
use crate::http::grafana::dimensions::Dimensions;
use crate::http::grafana::request::{GrafanaRequest, text_of};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};

/// How Grafana writes a variable's choice "All" in its format `text`.
const ALL_AS_TEXT: &str = "All";

/// For each setting, its texts as they were sent. One text may hold several values of a variable.
type Texts = BTreeMap<String, Vec<String>>;

pub struct Settings {
    /// The name of the target, or of the dimension whose values are wanted.
    pub name: String,
    texts: Texts,
}

impl Settings {
    /// If `target` is empty, the payload's field `target` stands for it. A setting after the name
    /// replaces the same setting in the payload.
    pub fn read(target: &str, payload: &Value) -> Result<Self> {
        let mut fields = fields_of(payload)?;
        let target_in_payload = text_of(&fields.remove("target").unwrap_or_default());
        let target = if target.is_empty() {
            &target_in_payload
        } else {
            target
        };
        let (name, query) = target.split_once('?').unwrap_or((target, ""));

        let mut texts = texts_in_fields(fields);
        texts.extend(texts_in_query(query));
        Ok(Self {
            name: name.trim().to_owned(),
            texts,
        })
    }

    /// Removes a setting and returns its texts. There are none if one of them means "everything".
    fn take_texts(&mut self, key: &str) -> Vec<String> {
        let mut texts = Vec::new();
        for text in self.texts.remove(key).unwrap_or_default() {
            let text = text.trim();
            if text.is_empty() || EVERYTHING.contains(&text) {
                return Vec::new();
            }
            texts.push(text.to_owned());
        }
        texts
    }

    /// Removes a setting that is not a filter, and returns its values.
    pub fn take(&mut self, key: &str) -> Vec<String> {
        let mut values = Vec::new();
        for text in self.take_texts(key) {
            values.extend(values_in(&text));
        }
        values
    }

    /// Removes a setting that may have one value, and returns what `read` makes of that.
    pub fn take_one<T>(
        &mut self,
        key: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        match self.take(key).as_slice() {
            [] => Ok(None),
            [text] => {
                let value = read(text).map_err(|fault| Error::bad_parameter(key, fault))?;
                Ok(Some(value))
            }
            _ => Err(Error::bad_parameter(key, "takes one value")),
        }
    }

    pub fn take_number(&mut self, key: &str, most: usize) -> Result<Option<usize>> {
        self.take_one(key, |text| match text.parse::<usize>() {
            Ok(number) if (1..=most).contains(&number) => Ok(number),
            _ => Err(format!("must be a whole number from 1 to {most}")),
        })
    }

    /// The request's ad-hoc filters, and a filter for every setting that is left. So a mistyped
    /// setting is refused as an unknown filter, where ignoring it would show everything.
    pub async fn into_matchers(
        mut self,
        app: &App,
        scope: &Scope,
        request: &GrafanaRequest,
        dimensions: &Dimensions,
    ) -> Result<Vec<Matcher>> {
        let mut matchers = request.ad_hoc_matchers(dimensions)?;
        let keys_left: Vec<String> = self.texts.keys().cloned().collect();
        for key in keys_left {
            let texts = self.take_texts(&key);
            let values = values_of_filter(app, scope, &key, texts).await?;
            if !values.is_empty() {
                matchers.push(Matcher::one_of(&key, values));
            }
        }

        if !matchers.is_empty() {
            let directory = app.clusters.directory(scope).await?;
            for matcher in &mut matchers {
                matcher.resolve(&directory).map_err(Error::BadRequest)?;
            }
        }

        for matcher in &matchers {
            if !dimensions.has(&matcher.dimension) {
                let known = dimensions.listed();
                let message = format!("is not a filter of {}, which has {known}", self.name);
                return Err(Error::bad_parameter(&matcher.dimension, message));
            }
        }
        Ok(matchers)
    }
}

/// The values that a filter's texts stand for. There are none if the filter admits everything.
///
/// A text that is the name of something is taken as that name, whatever else it looks like.
async fn values_of_filter(
    app: &App,
    scope: &Scope,
    dimension: &str,
    texts: Vec<String>,
) -> Result<Vec<String>> {
    let mut ambiguous = texts.clone();
    ambiguous.retain(|text| looks_like_variable(text));
    let names = app.series.names_among(scope, dimension, &ambiguous).await?;

    let mut values = Vec::new();
    for text in texts {
        if names.contains(&text) {
            values.push(text);
        } else if text == ALL_AS_TEXT && label_prefix(dimension).is_none() {
            return Ok(Vec::new());
        } else if text.starts_with('$') {
            let message = format!("{text} is not a variable of this dashboard");
            return Err(Error::bad_parameter(dimension, message));
        } else {
            values.extend(values_in(&text));
        }
    }
    Ok(values)
}

/// Whether a text may be a variable that Grafana has written in some format, or has left as it is.
fn looks_like_variable(text: &str) -> bool {
    text == ALL_AS_TEXT || text.starts_with('$') || values_in(text) != [text]
}

/// A payload is an object, or a text that holds one as JSON.
fn fields_of(payload: &Value) -> Result<Map<String, Value>> {
    match payload {
        Value::Object(fields) => Ok(fields.clone()),
        Value::Null => Ok(Map::new()),
        Value::String(json) if json.trim().is_empty() => Ok(Map::new()),
        other => serde_json::from_str(&text_of(other))
            .map_err(|_| Error::bad_parameter("payload", "must be a JSON object")),
    }
}

fn texts_in_fields(fields: Map<String, Value>) -> Texts {
    let mut texts = Texts::new();
    for (key, value) in fields {
        let texts_of_key = match value {
            Value::Array(items) => items.iter().map(text_of).collect(),
            single => vec![text_of(&single)],
        };
        texts.insert(key, texts_of_key);
    }
    texts
}

/// Reads the settings that follow a target's name.
///
/// Grafana does not escape the `&` in a name such as `R&D`. So a part without `=` continues the
/// value before it.
fn texts_in_query(query: &str) -> Texts {
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for part in query.split('&').filter(|part| !part.is_empty()) {
        if let Some((key, value)) = part.split_once('=') {
            pairs.push((key.trim(), value.to_owned()));
        } else if let Some((_, last_value)) = pairs.last_mut() {
            last_value.push('&');
            last_value.push_str(part);
        } else {
            pairs.push((part.trim(), String::new()));
        }
    }

    let mut texts = Texts::new();
    for (key, value) in pairs {
        // Grafana's format `queryparam` writes `var-pool=a&var-pool=b`.
        let key = key.strip_prefix("var-").unwrap_or(key);
        texts.entry(key.to_owned()).or_default().push(value);
    }
    texts
}
