//! The page that shows what churn cost: the time in which nodes were paid for while they booted,
//! drained or stood unused.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::coverage::Coverage;
use crate::domain::base::directory::Directory;
use crate::domain::base::money::Amounts;
use crate::domain::base::time::Range;
use crate::domain::costs::churn::{Churn, ChurnKind};
use crate::domain::costs::outlook::Spend;
use crate::http::shared::extract::Query;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::clusters::service::FilterNames;
use crate::service::costs::spend::ChurnFilter;
use crate::service::shared::error::Result;

const MOST_ROWS: usize = 100;

pub fn routes() -> Router<App> {
    Router::new().route("/costs/churn", get(churn))
}

#[derive(Template)]
#[template(path = "costs/churn.html")]
struct ChurnPage {
    layout: PageLayout,
    range: Range,
    findings: Vec<Churn>,
    coverage: Coverage,
    /// Whether pods were not watched throughout. If so, more nodes may never have run a workload.
    has_unwatched_pods: bool,
    directory: Directory,
    filter_names: FilterNames,
}

async fn churn(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Query(filter): Query<ChurnFilter>,
) -> Result<Response> {
    let filter_names = app
        .clusters
        .filter_names(&scope, filter.cluster.only())
        .await?;
    let range = filter.range()?;
    let has_unwatched_pods = app.costs.has_unwatched_pods(&scope, &filter).await?;
    let findings = app.costs.churn(&scope, &filter).await?;
    let coverage = app
        .clusters
        .coverage(&scope, &layout.places(), range)
        .await?;
    let directory = app.clusters.directory(&scope).await?;
    let page = ChurnPage {
        layout,
        range,
        findings,
        coverage,
        has_unwatched_pods,
        directory,
        filter_names,
    };
    render(&page)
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
        let mut node_count = 0;
        for finding in self.findings.iter().filter(|finding| finding.kind == kind) {
            node_count += finding.nodes;
            if finding.cost.is_none() || finding.unpriced_extra_hours > 0.0 {
                is_partial = true;
            }
            if let Some(cost) = finding.cost
                && let Some(currency) = &finding.currency
            {
                spend.add(cost, finding.guessed_cost.unwrap_or_default(), currency);
            }
        }

        let mut nodes = show::count(node_count, "node");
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
