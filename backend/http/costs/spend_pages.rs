//! What changed between two periods, and what churn cost.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::coverage::Coverage;
use crate::domain::base::directory::Directory;
use crate::domain::base::money::Amounts;
use crate::domain::base::reserved::{NONE, UNREQUESTED};
use crate::domain::base::time::Range;
use crate::domain::costs::churn::{Churn, ChurnKind};
use crate::domain::costs::comparison::{CostComparison, PoolChange};
use crate::domain::costs::outlook::Spend;
use crate::http::costs::behind;
use crate::http::costs::request::Filters;
use crate::http::shared::extract::Query;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::clusters::service::FilterNames;
use crate::service::costs::spend::{ChurnFilter, Periods};
use crate::service::shared::error::Result;

const MOST_ROWS: usize = 100;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/costs/comparison", get(comparison))
        .route("/costs/churn", get(churn))
}

#[derive(Template)]
#[template(path = "costs/comparison.html")]
struct ComparisonPage {
    chrome: PageLayout,
    comparison: CostComparison,
    directory: Directory,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn comparison(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(periods): Query<Periods>,
    Filters(filter): Filters,
) -> Result<Response> {
    let FilterNames {
        clusters: cluster_names,
        pools: pool_names,
    } = app
        .clusters
        .filter_names(&scope, chrome.places().cluster.only())
        .await?;
    let comparison = app.costs.compare(&scope, &periods, &filter).await?;
    let directory = app.clusters.directory(&scope).await?;
    render(
        &ComparisonPage {
            chrome,
            comparison,
            directory,
            cluster_names,
            pool_names,
        },
        None,
    )
}

impl ComparisonPage {
    fn range(&self) -> Range {
        Range {
            from: self.comparison.from,
            to: self.comparison.to,
        }
    }

    fn pool_title(&self, pool: &PoolChange) -> String {
        pool.pool_id
            .map_or_else(|| "No pool".to_owned(), |id| self.directory.pool_title(id))
    }

    /// The same comparison for one pool.
    fn within(&self, pool: &PoolChange) -> Link {
        let key = pool
            .pool_id
            .map_or_else(|| NONE.to_owned(), |id| self.directory.pool_key(id));
        self.chrome
            .here
            .with("cluster", self.directory.cluster_key(pool.cluster_id))
            .with("pool", key)
    }

    fn nodes(&self, pool: &PoolChange) -> Link {
        behind::nodes(&self.within(pool), self.range())
    }

    /// Launches are counted whatever the other filters.
    fn launches(&self, pool: &PoolChange) -> Link {
        self.nodes(pool)
            .carry(&["cluster", "pool", "from", "to"], "/nodes")
            .with("during", "start")
    }

    fn pods(&self, workload: &str) -> Link {
        behind::pods(&self.chrome.here.with("workload", workload), self.range())
    }
}

#[derive(Template)]
#[template(path = "costs/churn.html")]
struct ChurnPage {
    chrome: PageLayout,
    range: Range,
    findings: Vec<Churn>,
    coverage: Coverage,
    /// If so, more nodes may never have run a workload.
    has_unwatched_pods: bool,
    directory: Directory,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn churn(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(filter): Query<ChurnFilter>,
) -> Result<Response> {
    let FilterNames {
        clusters: cluster_names,
        pools: pool_names,
    } = app
        .clusters
        .filter_names(&scope, filter.cluster.only())
        .await?;
    let range = filter.range()?;
    let has_unwatched_pods = app.costs.has_unwatched_pods(&scope, &filter).await?;
    let findings = app.costs.churn(&scope, &filter).await?;
    let coverage = app
        .clusters
        .coverage(&scope, &chrome.places(), range)
        .await?;
    let directory = app.clusters.directory(&scope).await?;
    let page = ChurnPage {
        chrome,
        range,
        findings,
        coverage,
        has_unwatched_pods,
        directory,
        cluster_names,
        pool_names,
    };
    render(&page, None)
}

/// What one kind of churn cost in all.
struct KindTotal {
    label: &'static str,
    cost: String,
    guessed: Amounts,
    nodes: String,
}

impl ChurnPage {
    fn totals(&self) -> Vec<KindTotal> {
        ChurnKind::ALL
            .iter()
            .map(|kind| self.total(*kind))
            .collect()
    }

    fn total(&self, kind: ChurnKind) -> KindTotal {
        let may_be_more_unused = kind == ChurnKind::NeverUsed && self.has_unwatched_pods;
        let mut is_partial = may_be_more_unused || !self.coverage.is_whole();
        let mut spend = Spend::default();
        let mut nodes = 0;
        for finding in self.findings.iter().filter(|finding| finding.kind == kind) {
            nodes += finding.nodes;
            is_partial |= finding.cost.is_none() || finding.unpriced_extra_hours > 0.0;
            if let (Some(cost), Some(currency)) = (finding.cost, &finding.currency) {
                spend.add(cost, finding.guessed_cost.unwrap_or_default(), currency);
            }
        }
        let mut nodes = show::count(nodes, "node");
        if may_be_more_unused {
            nodes += " known; pods were not watched throughout";
        }
        KindTotal {
            label: kind.label(),
            cost: show::total(&spend.cost, is_partial),
            guessed: spend.guessed,
            nodes,
        }
    }
}
