//! What Grafana's editors offer: the targets, their controls, and the values of dimensions.

use serde_json::{Value, json};

use crate::domain::access::scope::Scope;
use crate::domain::advisories::component::Component;
use crate::domain::base::severity::Severity;
use crate::domain::series::metric::Metric;
use crate::domain::series::query::SeriesQuery;
use crate::http::grafana::metrics;
use crate::http::grafana::request::{GrafanaRequest, refuse};
use crate::http::grafana::settings::Settings;
use crate::http::grafana::tables::Table;
use crate::service::app::App;
use crate::service::shared::error::Result;

#[derive(Clone, Copy)]
pub enum Target {
    Metric(Metric),
    Table(Table),
}

impl Target {
    pub fn all() -> impl Iterator<Item = Self> {
        Metric::ALL
            .iter()
            .copied()
            .map(Self::Metric)
            .chain(Table::ALL.iter().copied().map(Self::Table))
    }

    pub fn named(name: &str) -> Result<Self> {
        let known = || Vec::from_iter(Self::all().map(Self::name)).join(", ");
        Self::all()
            .find(|target| target.name() == name)
            .ok_or_else(|| refuse("target", format!("{name:?} is not one of {}", known())))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Metric(metric) => metric.as_str(),
            Self::Table(table) => table.as_str(),
        }
    }

    pub fn dimensions(self) -> Vec<&'static str> {
        match self {
            Self::Metric(metric) => metric.dimensions(),
            Self::Table(table) => table.dimensions(),
        }
    }

    /// Its entry in the query editor, with the controls of Builder mode.
    pub fn editor(self) -> Value {
        let choice = |name: &str, kind: &str, values: &[&str]| json!({"name": name, "type": kind, "options": options(values)});
        let input = |name: &str, placeholder: &str| json!({"name": name, "type": "input", "placeholder": placeholder});
        let (label, mut controls) = match self {
            Self::Metric(metric) => {
                let controls = vec![
                    choice("group_by", "multi-select", &metric.dimensions()),
                    choice("step", "select", &["hour", "day", "month", "total"]),
                    choice("format", "select", &["series", "table"]),
                ];
                (metric.label(), controls)
            }
            Self::Table(table) => (table.label(), vec![input("limit", "1000")]),
        };
        match self {
            Self::Metric(Metric::TimeToReady) => controls.push(input("percentile", "50")),
            Self::Table(Table::Nodes) => {
                controls.push(choice("state", "select", &["live", "ended", "all"]))
            }
            _ => {}
        }
        controls.extend(
            self.dimensions()
                .iter()
                .map(|name| json!({"name": name, "type": "multi-select"})),
        );
        json!({"value": self.name(), "label": label, "payloads": controls})
    }
}

pub fn options(values: &[impl AsRef<str>]) -> Vec<Value> {
    values
        .iter()
        .map(|value| json!({"value": value.as_ref(), "label": value.as_ref()}))
        .collect()
}

/// The values that the dimension `settings.name` had in the request's range, under the settings' filters.
/// `of` is the target that they are for, since `cause` and `kind` differ between targets.
pub async fn values(
    app: &App,
    scope: &Scope,
    settings: Settings,
    of: Option<Target>,
    request: &GrafanaRequest,
) -> Result<Vec<String>> {
    let dimension = settings.name.clone();
    let mut found: Vec<String> = match (dimension.as_str(), of) {
        ("cluster", _) => app.clusters.names(scope).await?,
        ("severity", _) => Severity::ALL.iter().map(ToString::to_string).collect(),
        ("component", _) => Component::ALL.iter().map(ToString::to_string).collect(),
        ("kind" | "name", Some(Target::Table(Table::TemplateChanges))) => {
            let changes = app
                .series
                .template_changes(scope, request.range()?)
                .await?
                .into_iter();
            changes
                .map(|change| {
                    if dimension == "kind" {
                        change.kind
                    } else {
                        change.name
                    }
                })
                .collect()
        }
        _ => {
            let candidates = match of {
                Some(Target::Metric(metric)) => vec![metric, Metric::Cost],
                _ => vec![Metric::Cost, Metric::Terminations],
            };
            let has = |metric: &Metric| {
                metric.dimensions().contains(&dimension.as_str())
                    || metric.is_of_ledger() && dimension.starts_with("label:")
            };
            let metric = candidates.into_iter().find(has).ok_or_else(|| {
                let known = Metric::Cost.dimensions().join(", ");
                refuse(
                    "target",
                    format!("{dimension:?} is not one of {known}, zone, image, cause, label:KEY"),
                )
            })?;
            let mut query = SeriesQuery {
                step: None,
                group_by: vec![dimension.clone()],
                ..metrics::query(app, scope, metric, settings, request).await?
            };
            query
                .matchers
                .retain(|matcher| matcher.dimension != dimension);
            let mut found: Vec<_> = app
                .series
                .lines(scope, &query)
                .await?
                .series
                .into_iter()
                .flat_map(|line| line.group)
                .flatten()
                .collect();
            // The history has only the nodes that came or went in the range.
            if !metric.is_of_ledger() && dimension != "cause" {
                found.extend(
                    app.series
                        .values_of_live_nodes(
                            scope,
                            if dimension == "pool_name" {
                                "pool"
                            } else {
                                &dimension
                            },
                            &query.matchers,
                        )
                        .await?,
                );
            }
            found
        }
    };
    found.sort();
    found.dedup();
    Ok(found)
}
