//! What changed between two periods, and what churn cost.

use askama::Template;
use axum::{Router, extract::State, response::Response};

use crate::{
    domain::{
        cluster::Resource,
        cost::{
            allocation::UNREQUESTED,
            churn::{Churn, ChurnKind},
            comparison::{CostComparison, PoolChange},
            query::NONE,
        },
        coverage::Coverage,
        money::Amounts,
        time::Range,
    },
    http::{
        cost_request::Filters,
        extract::Query,
        pages::{chrome::Chrome, link::Link, render, show},
        routing::get,
    },
    service::{
        App, Result,
        spend::{ChurnFilter, Periods},
    },
};

const MOST_ROWS: usize = 100;

pub fn routes() -> Router<App> {
    Router::new().route("/costs/comparison", get(comparison)).route("/costs/churn", get(churn))
}

fn during(link: Link, range: Range) -> Link {
    link.with("from", show::stamp(&range.from)).with("to", show::stamp(&range.to))
}

/// The pods that the filters of a cost page stand for.
pub fn pods(costs: &Link, range: Range) -> Link {
    during(
        ["cluster", "pool", "namespace", "workload"]
            .iter()
            .fold(Link::to("/pods"), |link, name| link.with(name, costs.all(name).join(","))),
        range,
    )
}

#[derive(Template)]
#[template(path = "costs/comparison.html")]
struct ComparisonPage {
    chrome: Chrome,
    comparison: CostComparison,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn comparison(
    State(app): State<App>,
    chrome: Chrome,
    Query(periods): Query<Periods>,
    Filters(filter): Filters,
) -> Result<Response> {
    let (cluster_names, pool_names) =
        app.names(Some(chrome.here.get("cluster")).filter(|name| !name.is_empty())).await?;
    render(
        &ComparisonPage { comparison: app.compare_costs(&periods, &filter).await?, cluster_names, pool_names, chrome },
        None,
    )
}

impl ComparisonPage {
    fn range(&self) -> Range {
        Range { from: self.comparison.from, to: self.comparison.to }
    }

    fn within(pool: &PoolChange, link: &Link) -> Link {
        link.with("cluster", &pool.cluster).with("pool", pool.pool.as_deref().unwrap_or(NONE))
    }

    fn nodes(&self, pool: &PoolChange) -> Link {
        during(Self::within(pool, &Link::to("/nodes")), self.range())
    }

    fn pods(&self, workload: &str) -> Link {
        pods(&self.chrome.here.with("workload", workload), self.range())
    }
}

#[derive(Template)]
#[template(path = "costs/churn.html")]
struct ChurnPage {
    chrome: Chrome,
    range: Range,
    findings: Vec<Churn>,
    coverage: Coverage,
    /// If so, more nodes may never have run a workload.
    has_unwatched_pods: bool,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn churn(State(app): State<App>, chrome: Chrome, Query(filter): Query<ChurnFilter>) -> Result<Response> {
    let (cluster_names, pool_names) = app.names(filter.cluster.only()).await?;
    let (range, clusters) = (filter.range()?, &Vec::from_iter(filter.cluster.values().cloned()));
    let has_unwatched_pods = app.unwatched_hours(Resource::Pods, clusters, range).await? > 0.0;
    let findings = app.churn(&filter).await?;
    let coverage = app.coverage(&chrome.places(), range).await?;
    render(&ChurnPage { chrome, range, findings, coverage, has_unwatched_pods, cluster_names, pool_names }, None)
}

impl ChurnPage {
    /// Each kind with its cost and its count of nodes.
    fn totals(&self) -> Vec<(&'static str, String, String)> {
        let total = |kind: &ChurnKind| {
            let (own, mut cost) = (self.findings.iter().filter(|finding| finding.kind == *kind), Amounts::default());
            own.clone()
                .filter_map(|one| one.cost.zip(one.currency.as_ref()))
                .for_each(|(amount, currency)| cost.add(amount, currency));
            let nodes = show::count(own.clone().map(|one| one.nodes).sum::<i64>(), "node");
            if *kind == ChurnKind::NeverUsed && self.has_unwatched_pods {
                let cost = if cost.0.is_empty() { show::UNKNOWN.to_owned() } else { show::total(&cost, true) };
                return (kind.label(), cost, format!("{nodes} known; pods were not watched throughout"));
            }
            (
                kind.label(),
                show::total(&cost, self.coverage.is_blind || own.clone().any(|one| one.cost.is_none())),
                nodes,
            )
        };
        ChurnKind::ALL.iter().map(total).collect()
    }
}
