//! A target's name and settings. They come in its payload, or after its name as in `cost?group_by=pool&cluster=a`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::EVERYTHING;
use crate::domain::series::matcher::Matcher;
use crate::domain::series::variable::values_in;
use crate::http::grafana::request::{GrafanaRequest, refuse, text};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};

/// For each setting, its texts as they were sent. Each may hold several values of a variable.
type Texts = BTreeMap<String, Vec<String>>;

pub struct Settings {
    pub name: String,
    texts: Texts,
}

impl Settings {
    pub fn read(target: &str, payload: &Value) -> Result<Self> {
        let mut fields = match payload {
            Value::Object(fields) => fields.clone(),
            Value::Null => Map::new(),
            Value::String(json) if json.trim().is_empty() => Map::new(),
            other => serde_json::from_str(&text(other))
                .map_err(|_| refuse("payload", "must be a JSON object"))?,
        };
        let target_in_payload = text(&fields.remove("target").unwrap_or_default());
        let target = if target.is_empty() {
            &target_in_payload
        } else {
            target
        };
        let (name, query) = target.split_once('?').unwrap_or((target, ""));

        let mut texts = Texts::new();
        for (key, value) in fields {
            match value {
                Value::Array(items) => texts.insert(key, items.iter().map(text).collect()),
                one => texts.insert(key, vec![text(&one)]),
            };
        }
        texts.extend(texts_in_query(query));
        Ok(Self {
            name: name.trim().to_owned(),
            texts,
        })
    }

    /// Removes a setting, and gives its texts. "All" is none.
    fn take_texts(&mut self, key: &str) -> Vec<String> {
        let given = self.texts.remove(key).unwrap_or_default();
        let texts = Vec::from_iter(given.iter().map(|text| text.trim().to_owned()));
        let is_all = texts
            .iter()
            .any(|text| text.is_empty() || EVERYTHING.contains(&text.as_str()));
        if is_all { Vec::new() } else { texts }
    }

    /// Removes a setting that is no filter, and gives its values.
    pub fn take(&mut self, key: &str) -> Vec<String> {
        self.take_texts(key)
            .iter()
            .flat_map(|text| values_in(text))
            .collect()
    }

    pub fn take_one<T>(
        &mut self,
        key: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        match self.take(key).as_slice() {
            [] => Ok(None),
            [value] => read(value).map(Some).map_err(|fault| refuse(key, fault)),
            _ => Err(refuse(key, "takes one value")),
        }
    }

    pub fn take_number(&mut self, key: &str, most: usize) -> Result<Option<usize>> {
        let fault = || format!("must be a whole number from 1 to {most}");
        self.take_one(key, |text| {
            text.parse()
                .ok()
                .filter(|number| (1..=most).contains(number))
                .ok_or_else(fault)
        })
    }

    /// Removes a filter. A text that is the name of something is taken as it is, whatever format it resembles.
    async fn take_filter(
        &mut self,
        app: &App,
        scope: &Scope,
        key: &str,
    ) -> Result<Option<Matcher>> {
        let texts = self.take_texts(key);
        let is_ambiguous = |text: &String| {
            text == "All" || text.starts_with('$') || values_in(text) != [text.as_str()]
        };
        let ambiguous = Vec::from_iter(texts.iter().filter(|text| is_ambiguous(text)).cloned());
        let names = app.series.names_among(scope, key, &ambiguous).await?;

        let mut values = Vec::new();
        for text in texts {
            if names.contains(&text) {
                values.push(text);
            } else if text == "All" && !key.starts_with("label:") {
                // So the format `text` writes it.
                return Ok(None);
            } else if text.starts_with('$') {
                return Err(refuse(
                    key,
                    format!("{text} is not a variable of this dashboard"),
                ));
            } else {
                values.extend(values_in(&text));
            }
        }
        Ok((!values.is_empty()).then(|| Matcher::one_of(key, values)))
    }

    /// Every setting that is left is a filter, so that a mistyped one is refused and does not show everything.
    pub async fn matchers(
        mut self,
        app: &App,
        scope: &Scope,
        request: &GrafanaRequest,
        dimensions: &[&str],
        has_labels: bool,
    ) -> Result<Vec<Matcher>> {
        let has =
            |name: &str| dimensions.contains(&name) || has_labels && name.starts_with("label:");
        let mut matchers = request.matchers(has)?;
        for key in Vec::from_iter(self.texts.keys().cloned()) {
            matchers.extend(self.take_filter(app, scope, &key).await?);
        }
        if !matchers.is_empty() {
            let directory = app.clusters.directory(scope).await?;
            for matcher in &mut matchers {
                matcher.resolve(&directory).map_err(Error::BadRequest)?;
            }
        }
        match matchers.iter().find(|matcher| !has(&matcher.dimension)) {
            Some(odd) => Err(refuse(
                &odd.dimension,
                format!(
                    "is not a filter of {}, which has {}",
                    self.name,
                    dimensions.join(", ")
                ),
            )),
            None => Ok(matchers),
        }
    }
}

/// Grafana does not escape the `&` of a name such as `R&D`, so only one that `KEY=` follows ends a value.
fn texts_in_query(query: &str) -> Texts {
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for part in query.split('&').filter(|part| !part.is_empty()) {
        match (part.split_once('='), pairs.last_mut()) {
            (Some((key, value)), _) => pairs.push((key.trim(), value.to_owned())),
            (None, Some((_, value))) => *value += &format!("&{part}"),
            (None, None) => pairs.push((part.trim(), String::new())),
        }
    }
    let mut texts = Texts::new();
    for (key, value) in pairs {
        // The format `queryparam` writes `var-pool=a&var-pool=b`.
        let key = key.strip_prefix("var-").unwrap_or(key);
        texts.entry(key.to_owned()).or_default().push(value);
    }
    texts
}
