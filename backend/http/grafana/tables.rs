//! Lists as Grafana's tables. Two of them have the columns that Grafana reads as annotations.

use chrono::DateTime;
use serde_json::{Value, json};

use crate::domain::access::scope::Scope;
use crate::domain::base::text::count;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::nodes::view::{NodeFilter, NodeState, Order, Span};
use crate::domain::series::matcher::accept_all;
use crate::domain::series::metric::SHARED_DIMENSIONS;
use crate::http::grafana::notices::{self, Notice};
use crate::http::grafana::request::GrafanaRequest;
use crate::http::grafana::settings::Settings;
use crate::service::advisories::filter::AdvisoryFilter;
use crate::service::app::App;
use crate::service::shared::error::Result;

const DEFAULT_ROWS: usize = 1_000;
const MOST_ROWS: usize = 10_000;

vocabulary! {
    /// A list that Grafana can ask for.
    Table {
        Nodes = "node_list", "Table of nodes";
        Advisories = "advisories", "Table of advisories";
        NodeRemovals = "node_removals", "Annotations: node removals";
        TemplateChanges = "template_changes", "Annotations: template changes";
    }
}

/// Each row has a field for each column, in Grafana's types.
pub struct Rows {
    pub items: Vec<Value>,
    /// What to tell the reader, if there were more rows than the limit.
    cut_notice: Option<String>,
}

impl Table {
    pub fn dimensions(self) -> Vec<&'static str> {
        match self {
            Self::Nodes | Self::NodeRemovals => {
                [&SHARED_DIMENSIONS[..], &["zone", "image", "cause"]].concat()
            }
            Self::Advisories => vec!["cluster", "severity", "component"],
            Self::TemplateChanges => vec!["cluster", "kind", "name"],
        }
    }

    /// Fields of the rows, with their types unless those are `string`.
    fn columns(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let columns = match self {
            Self::Nodes => {
                "name cluster pool instance_type capacity_type zone started_at:time ended_at:time cause \
                price_per_hour:number cost:number currency unpriced_reason id price_basis"
            }
            Self::Advisories => {
                "severity title cluster component affected_nodes:number evidence remedy id"
            }
            Self::NodeRemovals | Self::TemplateChanges => "time:time title text tags:other id",
        };
        columns
            .split_whitespace()
            .map(|column| column.split_once(':').unwrap_or((column, "string")))
    }

    pub async fn rows(
        self,
        app: &App,
        scope: &Scope,
        mut settings: Settings,
        request: &GrafanaRequest,
    ) -> Result<Rows> {
        let range = request.range()?;
        let limit = settings
            .take_number("limit", MOST_ROWS)?
            .unwrap_or(DEFAULT_ROWS);
        // One more row shows whether the list is cut.
        let wanted = limit + 1;
        let state = if self == Self::Nodes {
            settings.take_one("state", str::parse::<NodeState>)?
        } else {
            None
        };
        let matchers = settings
            .matchers(app, scope, request, &self.dimensions(), false)
            .await?;
        let in_range = NodeFilter {
            from: Some(range.from),
            to: Some(range.to),
            state,
            ..NodeFilter::default()
        };
        let passes = |row: &Value| accept_all(&matchers, row);
        let rows: Vec<Value> = match self {
            Self::Nodes if state.is_none_or(|state| state == NodeState::Live) => {
                app.series
                    .matching_nodes(scope, NodeFilter::default(), &matchers, wanted)
                    .await?
            }
            Self::Nodes => {
                app.series
                    .matching_nodes(scope, in_range, &matchers, wanted)
                    .await?
            }
            Self::NodeRemovals => {
                let removed = NodeFilter {
                    during: Some(Span::End),
                    order: Some(Order::Changed),
                    ..in_range
                };
                app.series
                    .matching_nodes(scope, removed, &matchers, wanted)
                    .await?
                    .iter()
                    .map(removal)
                    .collect()
            }
            Self::Advisories => app
                .advisories
                .list(scope, &AdvisoryFilter::default())
                .await?
                .iter()
                .map(|one| json!(one))
                .filter(passes)
                .collect(),
            Self::TemplateChanges => app
                .series
                .template_changes(scope, range)
                .await?
                .iter()
                .map(|one| json!(one))
                .filter(passes)
                .map(|row| change(&row))
                .collect(),
        };
        let typed = |row: &Value| {
            self.columns()
                .map(|(name, kind)| (name, cell(&row[name], kind)))
                .collect()
        };
        let mut items: Vec<Value> = rows.iter().take(limit).map(typed).collect();
        let cut_notice = (rows.len() > limit).then(|| cut_notice(limit));
        // Grafana shows no notice for annotations, so the oldest of them says it too.
        if matches!(self, Self::NodeRemovals | Self::TemplateChanges)
            && let Some(notice) = &cut_notice
            && let Some(oldest) = items.last_mut()
        {
            oldest["text"] = json!(format!("{}<br>{notice}", words(&[&oldest["text"]], "")));
        }
        Ok(Rows { items, cut_notice })
    }

    pub fn frame(self, rows: Rows) -> Value {
        let columns = self
            .columns()
            .map(|(name, kind)| json!({"text": name, "type": kind}));
        let cells = rows
            .items
            .iter()
            .map(|row| Value::from_iter(self.columns().map(|(name, _)| row[name].clone())));
        json!({
            "type": "table",
            "columns": Vec::from_iter(columns),
            "rows": Vec::from_iter(cells),
            "meta": notices::meta(rows.cut_notice.map(Notice::warning)),
        })
    }
}

fn cut_notice(limit: usize) -> String {
    let remedy = match limit {
        MOST_ROWS => "Add a filter".to_owned(),
        _ => format!("Add a filter, or set limit to as much as {MOST_ROWS}"),
    };
    format!(
        "This list is cut off after {}. {remedy}.",
        count(limit, "row")
    )
}

fn cell(value: &Value, kind: &str) -> Value {
    match (value.as_str(), kind) {
        (Some(text), "time") => json!(
            DateTime::parse_from_rfc3339(text)
                .ok()
                .map(|at| at.timestamp_millis())
        ),
        (Some(text), "number") => json!(text.parse::<f64>().ok()),
        _ => value.clone(),
    }
}

fn words(parts: &[&Value], between: &str) -> String {
    Vec::from_iter(parts.iter().filter_map(|part| part.as_str())).join(between)
}

/// A list, because Grafana would split a text at every comma, also within a name.
fn tags<'a>(parts: &[&'a Value]) -> Vec<&'a str> {
    parts.iter().filter_map(|part| part.as_str()).collect()
}

/// Grafana reads an annotation's text as HTML.
fn as_html(text: String) -> String {
    let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
    escaped.to_string()
}

fn removal(node: &Value) -> Value {
    let cause = &node["end_cause"];
    json!({
        "time": node["ended_at"],
        "title": format!("{} was removed", words(&[&node["name"]], "")),
        "text": as_html(format!("{} ({})", words(&[&cause["summary"]], ""), words(&[&cause["certainty"]], ""))),
        "tags": tags(&[&node["cluster"], &node["pool"], &cause["kind"]]),
        "id": node["id"],
    })
}

fn change(revision: &Value) -> Value {
    json!({
        "time": revision["at"],
        "title": words(&[&revision["kind"], &revision["name"]], " "),
        "text": as_html(words(&[&json!(format!("Revision {}", revision["revision"])), &revision["author"], &revision["message"]], ", ")),
        "tags": tags(&[&revision["cluster"], &revision["kind"]]),
        "id": format!("{}-{}", words(&[&revision["template_id"]], ""), revision["revision"]),
    })
}
