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
use crate::domain::costs::answer::CostAnswer;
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

/// How many days the chart has, including today.
const DAYS: i64 = 30;

pub fn routes() -> Router<App> {
    Router::new().route("/", get(overview))
}

#[derive(Template)]
#[template(path = "overview/overview.html")]
struct OverviewPage {
    layout: PageLayout,
    overview: Overview,
    summary: CostSummary,
    /// Each cluster's cost over the days of the chart.
    days: Breakdown,
    /// Each cluster's cost in this month.
    month: Breakdown,
    /// How long nodes took to become ready, over the days of the chart.
    time_to_ready: Percentiles,
}

async fn overview(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    let now = layout.now;
    let recent = Range {
        from: time::start_of_day(now) - TimeDelta::days(DAYS - 1),
        to: now + TimeDelta::seconds(1),
    };
    let everything = CostFilter::new();
    let (overview, costs, time_to_ready) = tokio::try_join!(
        app.overview.get(&scope),
        app.costs.daily(&scope, &everything, recent.from, now),
        app.history.time_to_ready(&scope, recent)
    )?;
    if overview.clusters.is_empty() {
        return Ok(Redirect::to("/clusters/connect").into_response());
    }

    let this_month = Range {
        from: time::start_of_month(now),
        to: recent.to,
    };
    let page = OverviewPage {
        layout,
        overview,
        days: by_cluster_and_day(&costs.answer, recent),
        month: by_cluster_and_day(&costs.answer, this_month),
        summary: costs.summary,
        time_to_ready,
    };
    render(&page)
}

fn by_cluster_and_day(answer: &CostAnswer, range: Range) -> Breakdown {
    let query = CostQuery {
        range,
        step: Some(CostStep::Day),
        group_by: vec![Attribute::Cluster.into()],
        filter: CostFilter::new(),
    };
    Breakdown::new(&query, answer)
}

fn is_of_cluster(group: &Group, cluster: &Cluster) -> bool {
    group.place.cluster_id == Some(cluster.id)
}

fn group_of<'a>(costs: &'a Breakdown, cluster: &Cluster) -> Option<&'a Group> {
    costs
        .groups
        .iter()
        .find(|group| is_of_cluster(group, cluster))
}

impl OverviewPage {
    fn unseen_clusters(&self) -> Vec<UnseenCluster> {
        self.overview
            .clusters
            .iter()
            .filter_map(UnseenCluster::of)
            .collect()
    }

    /// The number of live nodes. It is a lower bound while some clusters cannot be seen.
    fn live_nodes(&self) -> String {
        let nodes = show::number(self.overview.tally.live_nodes);
        let seen_clusters = self.overview.seen_clusters();
        if seen_clusters == 0 {
            show::UNKNOWN.to_owned()
        } else if seen_clusters < self.overview.clusters.len() {
            format!("≥\u{a0}{nodes}")
        } else {
            nodes
        }
    }

    fn month_to_date(&self, cluster: &Cluster) -> String {
        let total = match group_of(&self.month, cluster) {
            Some(group) => &group.total,
            None => &CostTotal::default(),
        };
        show::total(&total.cost, total.is_partial() || cluster.is_unseen())
    }

    fn sparkline(&self, cluster: &Cluster) -> String {
        match group_of(&self.days, cluster) {
            Some(group) => group.sparkline(),
            None => String::new(),
        }
    }

    /// The month's cost of the archived clusters, which have no row but are in the total.
    fn archived_cost(&self) -> Amounts {
        let listed = &self.overview.clusters;
        let mut cost = Amounts::default();
        for group in &self.month.groups {
            let is_listed = listed.iter().any(|cluster| is_of_cluster(group, cluster));
            if !is_listed {
                cost.add_all(&group.total.cost);
            }
        }
        cost
    }

    /// The cluster's costs in this month, on the Costs page.
    fn month_of(&self, cluster: &Cluster) -> Link {
        let first_day = time::start_of_month(self.layout.now).date_naive();
        Link::to("/costs")
            .with("cluster", &cluster.name)
            .with("from", first_day)
    }

    /// Each bar leads to its day on the Costs page.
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
