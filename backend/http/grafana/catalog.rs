//! The targets that Grafana can ask for, and the controls of each in its query editor.

use serde_json::{Value, json};

use crate::domain::series::metric::Metric;
use crate::http::grafana::dimensions::Dimensions;
use crate::http::grafana::tables::Table;
use crate::service::shared::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Metric(Metric),
    Table(Table),
}

impl Target {
    pub fn all() -> impl Iterator<Item = Self> {
        let metrics = Metric::ALL.iter().copied().map(Self::Metric);
        let tables = Table::ALL.iter().copied().map(Self::Table);
        metrics.chain(tables)
    }

    pub fn named(name: &str) -> Result<Self> {
        if let Some(target) = Self::all().find(|target| target.name() == name) {
            return Ok(target);
        }
        let known: Vec<&str> = Self::all().map(Self::name).collect();
        let message = format!("{name:?} is not one of {}", known.join(", "));
        Err(Error::bad_parameter("target", message))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Metric(metric) => metric.as_str(),
            Self::Table(table) => table.as_str(),
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Metric(metric) => metric.label(),
            Self::Table(table) => table.label(),
        }
    }

    pub fn dimensions(self) -> Dimensions {
        match self {
            Self::Metric(metric) => Dimensions::of_metric(metric),
            Self::Table(table) => table.dimensions(),
        }
    }

    /// The target's entry in the query editor, with the controls of Builder mode.
    pub fn editor(self) -> Value {
        let mut controls = match self {
            Self::Metric(metric) => controls_of_metric(metric),
            Self::Table(table) => controls_of_table(table),
        };
        // A filter comes without options, so Grafana asks for them when they are needed.
        for dimension in self.dimensions().names {
            controls.push(json!({"name": dimension, "type": "multi-select"}));
        }
        json!({"value": self.name(), "label": self.label(), "payloads": controls})
    }
}

fn controls_of_metric(metric: Metric) -> Vec<Value> {
    let mut controls = vec![
        multi_select("group_by", &metric.dimensions()),
        select("step", &["hour", "day", "month", "total"]),
        select("format", &["series", "table"]),
    ];
    if metric == Metric::TimeToReady {
        controls.push(input("percentile", "50"));
    }
    controls
}

fn controls_of_table(table: Table) -> Vec<Value> {
    let mut controls = vec![input("limit", "1000")];
    if table == Table::Nodes {
        controls.push(select("state", &["live", "ended", "all"]));
    }
    controls
}

fn select(name: &str, values: &[&str]) -> Value {
    json!({"name": name, "type": "select", "options": options(values)})
}

fn multi_select(name: &str, values: &[&str]) -> Value {
    json!({"name": name, "type": "multi-select", "options": options(values)})
}

fn input(name: &str, placeholder: &str) -> Value {
    json!({"name": name, "type": "input", "placeholder": placeholder})
}

/// The choices of a control, each labelled with its own value.
pub fn options(values: &[impl AsRef<str>]) -> Vec<Value> {
    values
        .iter()
        .map(|value| json!({"value": value.as_ref(), "label": value.as_ref()}))
        .collect()
}
