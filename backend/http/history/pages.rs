//! The History pages: nodes by cause, the feed of events, failures, and launches compared.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::coverage::Coverage;
use crate::domain::base::directory::Directory;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::reserved::NONE;
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::history::view::{
    Dimension, FailureCount, FeedEvent, FeedFilter, LaunchStats, ListedFailure, Step,
};
use crate::domain::nodes::view::{Node, NodeFilter, NodeState, Order};
use crate::http::history::activity::{self, ActivityChart};
use crate::http::history::lanes::{self, Lanes};
use crate::http::shared::extract::Query;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::marks::Marked;
use crate::http::shared::period::Period;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::clusters::service::FilterNames;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/history", get(nodes))
        .route("/history/events", get(events))
        .route("/history/failures", get(failures))
        .route("/history/launches", get(launches))
}

/// What the History pages share.
struct Frame {
    period: Period,
    coverage: Coverage,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

impl Frame {
    async fn new(
        app: &App,
        scope: &Scope,
        chrome: &PageLayout,
        filter: &FeedFilter,
    ) -> Result<Self> {
        let FilterNames {
            clusters: cluster_names,
            pools: pool_names,
        } = app
            .clusters
            .filter_names(scope, filter.cluster.only())
            .await?;
        let period = Period::new(&chrome.here, filter.from, filter.to)?;
        let coverage = app
            .clusters
            .coverage(scope, &chrome.places(), period.range)
            .await?;
        Ok(Self {
            period,
            coverage,
            cluster_names,
            pool_names,
        })
    }

    /// Another of these pages, with the filters that all of them have.
    fn sibling(&self, path: &str) -> Link {
        self.period
            .here
            .carry(&["cluster", "pool", "from", "to"], path)
    }

    fn limit(&self, filter: FeedFilter) -> FeedFilter {
        FeedFilter {
            from: Some(self.period.range.from),
            ..filter
        }
    }
}

#[derive(Template)]
#[template(path = "history/nodes.html")]
struct NodesPage {
    chrome: PageLayout,
    frame: Frame,
    activity: ActivityChart,
    lanes: Lanes,
    nodes: Page<Node>,
}

async fn nodes(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(shared): Query<FeedFilter>,
    Query(filter): Query<NodeFilter>,
) -> Result<Response> {
    let frame = Frame::new(&app, &scope, &chrome, &shared).await?;
    let (period, range) = (&frame.period, frame.period.range);
    let filter = NodeFilter {
        from: Some(range.from),
        state: Some(NodeState::All),
        order: Some(Order::Changed),
        ..filter
    };
    let gaps = &frame.coverage.gaps;
    let step = Step::suiting(range);
    let (first, rows) = (PageRequest::first(lanes::MOST_NODES), chrome.page());
    let (activity, latest, nodes) = tokio::try_join!(
        app.history.activity(&scope, &filter, range, step),
        app.nodes.list(&scope, &filter, &first),
        app.nodes.list(&scope, &filter, &rows)
    )?;
    let page = NodesPage {
        activity: ActivityChart::new(period, step, &activity, gaps),
        lanes: Lanes::new(period, latest, gaps),
        nodes,
        frame,
        chrome,
    };
    render(&page, None)
}

#[derive(Template)]
#[template(path = "history/events.html")]
struct EventsPage {
    chrome: PageLayout,
    frame: Frame,
    events: Page<FeedEvent>,
}

async fn events(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(filter): Query<FeedFilter>,
) -> Result<Response> {
    let frame = Frame::new(&app, &scope, &chrome, &filter).await?;
    render(
        &EventsPage {
            events: app
                .history
                .events(&scope, &frame.limit(filter), &chrome.page())
                .await?,
            frame,
            chrome,
        },
        None,
    )
}

#[derive(Template)]
#[template(path = "history/failures.html")]
struct FailuresPage {
    chrome: PageLayout,
    frame: Frame,
    counts: Vec<FailureCount>,
    failures: Page<ListedFailure>,
}

async fn failures(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(filter): Query<FeedFilter>,
) -> Result<Response> {
    let frame = Frame::new(&app, &scope, &chrome, &filter).await?;
    let filter = frame.limit(filter);
    let mut counts = app.history.failure_counts(&scope, &filter).await?;
    counts.sort_by_key(|count| -count.failures);
    render(
        &FailuresPage {
            counts,
            failures: app
                .history
                .failures(&scope, &filter, &chrome.page())
                .await?,
            frame,
            chrome,
        },
        None,
    )
}

#[derive(Deserialize)]
struct Grouping {
    group_by: Option<Dimension>,
}

#[derive(Template)]
#[template(path = "history/launches.html")]
struct LaunchesPage {
    chrome: PageLayout,
    frame: Frame,
    group_by: Dimension,
    stats: Vec<LaunchStats>,
    directory: Directory,
}

impl LaunchesPage {
    /// The nodes that a row counts.
    fn nodes_of(&self, row: &LaunchStats) -> Link {
        let nodes = self.frame.period.here.on("/history").with("group_by", "");
        let mut nodes = nodes.with(self.group_by.as_str(), row.group.as_deref().unwrap_or(NONE));
        if let Some(id) = row.cluster_id {
            nodes = nodes.with("cluster", self.directory.cluster_key(id));
        }
        if let Some(id) = row.pool_id {
            nodes = nodes.with("pool", self.directory.pool_key(id));
        }
        nodes
    }
}

async fn launches(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(shared): Query<FeedFilter>,
    Query(filter): Query<NodeFilter>,
    Query(grouping): Query<Grouping>,
) -> Result<Response> {
    let frame = Frame::new(&app, &scope, &chrome, &shared).await?;
    let group_by = grouping.group_by.unwrap_or(Dimension::Pool);
    render(
        &LaunchesPage {
            stats: app
                .history
                .launch_stats(&scope, &filter, frame.period.range, Some(group_by))
                .await?,
            directory: app.clusters.directory(&scope).await?,
            group_by,
            frame,
            chrome,
        },
        None,
    )
}
