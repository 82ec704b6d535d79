//! The page that shows why the cost of a period differs from that of an earlier one.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::directory::Directory;
use crate::domain::base::reserved::{NONE, UNREQUESTED};
use crate::domain::base::time::Range;
use crate::domain::costs::comparison::{CostComparison, PoolChange};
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
use crate::service::costs::spend::Periods;
use crate::service::shared::error::Result;

const MOST_ROWS: usize = 100;

pub fn routes() -> Router<App> {
    Router::new().route("/costs/comparison", get(comparison))
}

#[derive(Template)]
#[template(path = "costs/comparison.html")]
struct ComparisonPage {
    layout: PageLayout,
    comparison: CostComparison,
    directory: Directory,
    filter_names: FilterNames,
}

async fn comparison(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Query(periods): Query<Periods>,
    Filters(filter): Filters,
) -> Result<Response> {
    let places = layout.places();
    let filter_names = app
        .clusters
        .filter_names(&scope, places.cluster.only())
        .await?;
    let comparison = app.costs.compare(&scope, &periods, &filter).await?;
    let directory = app.clusters.directory(&scope).await?;
    let page = ComparisonPage {
        layout,
        comparison,
        directory,
        filter_names,
    };
    render(&page)
}

impl ComparisonPage {
    fn range(&self) -> Range {
        Range {
            from: self.comparison.from,
            to: self.comparison.to,
        }
    }

    fn pool_title(&self, pool: &PoolChange) -> String {
        match pool.pool_id {
            Some(id) => self.directory.pool_title(id),
            None => "No pool".to_owned(),
        }
    }

    /// The same comparison for one pool.
    fn within(&self, pool: &PoolChange) -> Link {
        let cluster_key = self.directory.cluster_key(pool.cluster_id);
        let pool_key = match pool.pool_id {
            Some(id) => self.directory.pool_key(id),
            None => NONE.to_owned(),
        };
        self.layout
            .here
            .with("cluster", cluster_key)
            .with("pool", pool_key)
    }

    fn nodes(&self, pool: &PoolChange) -> Link {
        behind::nodes(&self.within(pool), self.range())
    }

    /// A pool's launches are counted without the page's other filters, so the link drops those.
    fn launches(&self, pool: &PoolChange) -> Link {
        self.nodes(pool)
            .carry(&["cluster", "pool", "from", "to"], "/nodes")
            .with("during", "start")
    }

    fn pods(&self, workload: &str) -> Link {
        let of_workload = self.layout.here.with("workload", workload);
        behind::pods(&of_workload, self.range())
    }
}
