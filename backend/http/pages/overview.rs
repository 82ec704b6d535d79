//! The first page: the fleet, what it costs, and what needs attention.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use chrono::TimeDelta;

use super::{
    chart::BarChart,
    chrome::Chrome,
    costs::breakdown::{Breakdown, Group},
    link::Link,
    render, show,
};
use crate::{
    domain::{
        attention::Severity,
        cluster::Cluster,
        cost::query::{Attribute, CostFilter, CostQuery, CostStep},
        cost::total::{CostSummary, CostTotal},
        history::view::Percentiles,
        time,
        unseen::UnseenCluster,
    },
    http::routing::get,
    service::{App, Result, fleet::Overview, history::range},
};

const DAYS: i64 = 30;

pub fn routes() -> Router<App> {
    Router::new().route("/", get(overview))
}

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    chrome: Chrome,
    overview: Overview,
    summary: CostSummary,
    /// By cluster, over the days of the chart and over this month.
    days: Breakdown,
    month: Breakdown,
    /// Over the days of the chart.
    time_to_ready: Percentiles,
}

async fn overview(State(app): State<App>, chrome: Chrome) -> Result<Response> {
    let recent = range(Some(time::start_of_day(chrome.now) - TimeDelta::days(DAYS - 1)), None, TimeDelta::zero())?;
    let by_cluster = |from| CostQuery {
        range: time::Range { from, ..recent },
        step: Some(CostStep::Day),
        group_by: vec![Attribute::Cluster.into()],
        filter: CostFilter::new(),
    };
    let month = time::start_of_month(chrome.now);
    let both = by_cluster(recent.from.min(month));
    let (overview, items, run_rate, time_to_ready) =
        tokio::try_join!(app.overview(), app.costs(&both), app.run_rate(&both.filter), app.time_to_ready(recent))?;
    if overview.clusters.is_empty() {
        return Ok(Redirect::to("/clusters/connect").into_response());
    }
    let since =
        |from| Breakdown::new(&by_cluster(from), items.iter().filter(|item| item.start >= from).cloned().collect());
    let summary = CostSummary::of(&items, run_rate, chrome.now);
    let page = OverviewPage { summary, days: since(recent.from), month: since(month), time_to_ready, chrome, overview };
    render(&page, None)
}

fn of_cluster<'a>(costs: &'a Breakdown, cluster: &Cluster) -> Option<&'a Group> {
    costs.groups.iter().find(|group| group.key() == cluster.name)
}

impl OverviewPage {
    fn unseen_clusters(&self) -> Vec<UnseenCluster> {
        self.overview.clusters.iter().filter_map(UnseenCluster::of).collect()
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
        of_cluster(&self.days, cluster).map(Group::sparkline).unwrap_or_default()
    }

    fn chart(&self) -> Option<BarChart> {
        self.days.chart(|group, day| {
            let link = Link::to("/costs").with("cluster", group.map_or("", Group::key));
            link.with("from", day.from.date_naive()).with("to", CostStep::Day.next(day.from).date_naive())
        })
    }
}
