//! Reads the rows of one of Grafana's tables, up to a limit, and writes them as a frame.

use serde_json::{Map, Value, json};

use crate::domain::access::scope::Scope;
use crate::domain::base::text::count;
use crate::domain::base::time::Range;
use crate::domain::nodes::view::{NodeFilter, NodeState, Order, Span};
use crate::domain::series::matcher::{Matcher, accept_all};
use crate::http::grafana::annotations;
use crate::http::grafana::notices::{self, Notice};
use crate::http::grafana::request::GrafanaRequest;
use crate::http::grafana::settings::Settings;
use crate::http::grafana::tables::Table;
use crate::service::advisories::filter::AdvisoryFilter;
use crate::service::app::App;
use crate::service::shared::error::Result;

const DEFAULT_ROWS: usize = 1_000;
const MOST_ROWS: usize = 10_000;

pub struct Rows {
    table: Table,
    /// Each is an object with a field for each column, in Grafana's types.
    pub items: Vec<Value>,
    /// What to tell the reader, if there were more rows than the limit.
    cut_notice: Option<String>,
}

pub async fn of_table(
    app: &App,
    scope: &Scope,
    table: Table,
    mut settings: Settings,
    request: &GrafanaRequest,
) -> Result<Rows> {
    let range = request.range()?;
    let limit = settings
        .take_number("limit", MOST_ROWS)?
        .unwrap_or(DEFAULT_ROWS);
    let mut state = None;
    if table == Table::Nodes {
        state = settings.take_one("state", str::parse::<NodeState>)?;
    }
    let matchers = settings
        .into_matchers(app, scope, request, &table.dimensions())
        .await?;

    let search = Search {
        app,
        scope,
        range,
        matchers,
        // One more row than the limit shows whether the list is cut.
        most_nodes: limit + 1,
    };
    let found = match table {
        Table::Nodes => search.nodes(state).await?,
        Table::Advisories => search.advisories().await?,
        Table::NodeRemovals => search.node_removals().await?,
        Table::TemplateChanges => search.template_changes().await?,
    };
    Ok(Rows::new(table, &found, limit))
}

/// Finds what passes the matchers. Each item that it finds is JSON with at least a table's columns.
struct Search<'a> {
    app: &'a App,
    scope: &'a Scope,
    range: Range,
    matchers: Vec<Matcher>,
    most_nodes: usize,
}

impl Search<'_> {
    /// The live nodes are those of the present, whatever the range.
    async fn nodes(&self, state: Option<NodeState>) -> Result<Vec<Value>> {
        let filter = match state {
            None | Some(NodeState::Live) => NodeFilter::default(),
            Some(_) => NodeFilter {
                from: Some(self.range.from),
                to: Some(self.range.to),
                state,
                ..NodeFilter::default()
            },
        };
        self.matching_nodes(filter).await
    }

    async fn node_removals(&self) -> Result<Vec<Value>> {
        let removed_in_range = NodeFilter {
            from: Some(self.range.from),
            to: Some(self.range.to),
            during: Some(Span::End),
            order: Some(Order::Changed),
            ..NodeFilter::default()
        };
        let nodes = self.matching_nodes(removed_in_range).await?;
        Ok(nodes.iter().map(annotations::of_removal).collect())
    }

    async fn matching_nodes(&self, filter: NodeFilter) -> Result<Vec<Value>> {
        self.app
            .series
            .matching_nodes(self.scope, filter, &self.matchers, self.most_nodes)
            .await
    }

    async fn advisories(&self) -> Result<Vec<Value>> {
        let everything = AdvisoryFilter::default();
        let advisories = self.app.advisories.list(self.scope, &everything).await?;
        let mut found = Vec::new();
        for advisory in advisories {
            let advisory = json!(advisory);
            if accept_all(&self.matchers, &advisory) {
                found.push(advisory);
            }
        }
        Ok(found)
    }

    async fn template_changes(&self) -> Result<Vec<Value>> {
        let changes = self
            .app
            .series
            .template_changes(self.scope, self.range)
            .await?;
        let mut found = Vec::new();
        for change in changes {
            if accept_all(&self.matchers, &json!(change)) {
                found.push(annotations::of_template_change(&change));
            }
        }
        Ok(found)
    }
}

impl Rows {
    fn new(table: Table, found: &[Value], limit: usize) -> Self {
        let mut items = Vec::new();
        for item in found.iter().take(limit) {
            let mut cells = Map::new();
            for column in table.columns() {
                cells.insert(column.name.to_owned(), column.cell(item));
            }
            items.push(Value::Object(cells));
        }

        let is_cut = found.len() > limit;
        let cut_notice = is_cut.then(|| cut_notice(limit));
        // Grafana shows no notices for annotations, so the oldest annotation has the text too.
        if table.is_of_annotations()
            && let Some(notice) = &cut_notice
            && let Some(oldest) = items.last_mut()
        {
            annotations::add_line(oldest, notice);
        }
        Self {
            table,
            items,
            cut_notice,
        }
    }

    pub fn into_frame(self) -> Value {
        let columns = self.table.columns();
        let mut rows = Vec::new();
        for item in &self.items {
            let cells: Vec<&Value> = columns.iter().map(|column| &item[column.name]).collect();
            rows.push(cells);
        }
        let notices = Vec::from_iter(self.cut_notice.map(Notice::warning));
        json!({
            "type": "table",
            "columns": columns,
            "rows": rows,
            "meta": notices::meta(notices),
        })
    }
}

fn cut_notice(limit: usize) -> String {
    let remedy = if limit == MOST_ROWS {
        "Add a filter".to_owned()
    } else {
        format!("Add a filter, or set limit to as much as {MOST_ROWS}")
    };
    let rows = count(limit, "row");
    format!("This list is cut off after {rows}. {remedy}.")
}
