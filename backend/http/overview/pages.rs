//! The first page: the fleet, what it costs, and what needs attention.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use chrono::TimeDelta;

use crate::domain::access::scope::Scope;
use crate::domain::base::money::Amounts;
use crate::domain::base::severity::Severity;
use crate::domain::base::time::{self, Range};
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::costs::query::{Attribute, CostFilter, CostQuery, CostStep};
use crate::domain::costs::summary::CostSummary;
use crate::domain::costs::total::CostTotal;
use crate::domain::history::view::Percentiles;
use crate::http::costs::breakdown::{Breakdown, Group};
use crate::http::costs::charts::{self, Stack};
use crate::http::shared::chart::BarChart;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::overview::service::Overview;
use crate::service::shared::error::Result;

const DAYS: i64 = 30;

pub fn routes() -> Router<App> {
    Router::new().route("/", get(overview))
}

#[derive(Template)]
#[template(path = "overview/overview.html")]
struct OverviewPage {
    chrome: PageLayout,
    overview: Overview,
    summary: CostSummary,
    /// By cluster, over the days of the chart and over this month.
    days: Breakdown,
    month: Breakdown,
    /// Over the days of the chart.
    time_to_ready: Percentiles,
}

async fn overview(State(app): State<App>, scope: Scope, chrome: PageLayout) -> Result<Response> {
    let now = chrome.now;
    let recent = Range {
        from: time::start_of_day(now) - TimeDelta::days(DAYS - 1),
        to: now + TimeDelta::seconds(1),
    };
    let everything = CostFilter::new();
    let (overview, costs, time_to_ready) = tokio::try_join!(
        app.overview.get(&scope,),
        app.costs.daily(&scope, &everything, recent.from, now),
        app.history.time_to_ready(&scope, recent)
    )?;
    if overview.clusters.is_empty() {
        return Ok(Redirect::to("/clusters/connect").into_response());
    }
    let since = |from| {
        let query = CostQuery {
            range: Range { from, ..recent },
            step: Some(CostStep::Day),
            group_by: vec![Attribute::Cluster.into()],
            filter: CostFilter::new(),
        };
        Breakdown::new(&query, &costs.answer)
    };
    let days = since(recent.from);
    let month = since(time::start_of_month(now));
    render(
        &OverviewPage {
            chrome,
            overview,
            summary: costs.summary,
            days,
            month,
            time_to_ready,
        },
        None,
    )
}

fn of_cluster<'a>(costs: &'a Breakdown, cluster: &Cluster) -> Option<&'a Group> {
    costs
        .groups
        .iter()
        .find(|group| group.place.cluster_id == Some(cluster.id))
}

impl OverviewPage {
    fn unseen_clusters(&self) -> Vec<UnseenCluster> {
        self.overview
            .clusters
            .iter()
            .filter_map(UnseenCluster::of)
            .collect()
    }

    /// A lower bound while some clusters cannot be seen.
    fn live_nodes(&self) -> String {
        let nodes = show::number(self.overview.tally.live_nodes);
        match self.overview.seen_clusters() {
            0 => show::UNKNOWN.to_owned(),
            seen if seen < self.overview.clusters.len() => format!("≥\u{a0}{nodes}"),
            _ => nodes,
        }
    }

    fn month_to_date(&self, cluster: &Cluster) -> String {
        let nothing = CostTotal::default();
        let total = of_cluster(&self.month, cluster).map_or(&nothing, |group| &group.total);
        show::total(&total.cost, total.is_partial() || cluster.is_unseen())
    }

    fn sparkline(&self, cluster: &Cluster) -> String {
        of_cluster(&self.days, cluster)
            .map(Group::sparkline)
            .unwrap_or_default()
    }

    /// The month's cost of the clusters that are archived, which have no row but are in the total.
    fn archived_cost(&self) -> Amounts {
        let is_listed = |group: &Group| {
            self.overview
                .clusters
                .iter()
                .any(|one| Some(one.id) == group.place.cluster_id)
        };
        let mut cost = Amounts::default();
        for group in self.month.groups.iter().filter(|group| !is_listed(group)) {
            cost.add_all(&group.total.cost);
        }
        cost
    }

    fn month_of(&self, cluster: &Cluster) -> Link {
        let first_day = time::start_of_month(self.chrome.now).date_naive();
        Link::to("/costs")
            .with("cluster", &cluster.name)
            .with("from", first_day)
    }

    fn charts(&self) -> Vec<BarChart> {
        self.days.charts(|stack, day| {
            let next_day = CostStep::Day.next(day.from);
            let link = Link::to("/costs")
                .with("from", day.from.date_naive())
                .with("to", next_day.date_naive());
            match stack {
                Stack::One(cluster) => link.with("cluster", &cluster.key),
                Stack::AllBut(named) => charts::without(link, named),
            }
        })
    }
}
