//! A workload's page: what it costs, what it requests, where it runs, and its pods.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use chrono::TimeDelta;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::time::{self, Range, Time};
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::costs::query::{Attribute, CostQuery};
use crate::domain::nodes::pods::{PodFilter, PodRun};
use crate::domain::workloads::workload::{Placement, Workload, WorkloadFilter};
use crate::http::costs::breakdown::{self, Breakdown};
use crate::http::costs::charts::{self, Stack};
use crate::http::costs::range_picker::RangePicker;
use crate::http::costs::{behind, group_links};
use crate::http::shared::chart::BarChart;
use crate::http::shared::extract::{Query, Segments};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::marks::Marked;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::places::PoolFilter;
use crate::service::shared::ranges;
use crate::service::workloads::error::WorkloadError;

const MOST_PODS: u32 = 10;
const MOST_NODES: usize = 8;
/// How far back a workload is looked for that has cost nothing lately.
const LONGEST_SEARCH: TimeDelta = TimeDelta::days(365);

pub fn routes() -> Router<App> {
    Router::new().route("/workloads/{cluster}/{namespace}/{kind}/{name}", get(open))
}

#[derive(Deserialize)]
struct Bounds {
    #[serde(default, deserialize_with = "time::from_query")]
    from: Option<Time>,
    #[serde(default, deserialize_with = "time::from_query")]
    to: Option<Time>,
}

#[derive(Template)]
#[template(path = "workloads/detail.html")]
struct DetailPage {
    layout: PageLayout,
    picker: RangePicker,
    cluster_key: String,
    cluster_title: String,
    namespace: String,
    kind: String,
    name: String,
    /// The workload as it is now. It is `None` if it has no pods, or they are not watched.
    present: Option<Workload>,
    /// What it cost in the range, by pool.
    costs: Breakdown,
    placements: Vec<Placement>,
    /// The newest of the pods that it had in the range.
    pods: Page<PodRun>,
    unseen_clusters: Vec<UnseenCluster>,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Segments([cluster, namespace, kind, name]): Segments<4>,
    Query(bounds): Query<Bounds>,
) -> Result<Response> {
    let workload = format!("{namespace}/{kind}/{name}");
    let not_found = || -> Error {
        let cluster = cluster.clone();
        let workload = workload.clone();
        WorkloadError::WorkloadNotFound { cluster, workload }.into()
    };
    let directory = app.clusters.directory(&scope).await?;
    let cluster_id = directory.find_cluster(&cluster).ok_or_else(not_found)?;
    let filter = WorkloadFilter {
        cluster: AnyOf::one(cluster_id.to_string()),
        namespace: AnyOf::one(namespace.clone()),
        workload: AnyOf::one(workload.clone()),
        ..WorkloadFilter::default()
    };

    let mut range = ranges::of_costs(bounds.from, bounds.to)?;
    let (present, mut costs) = tokio::try_join!(
        read_present(&app, &scope, &filter, layout.now),
        read_costs(&app, &scope, &filter, range),
    )?;
    let has_default_range = bounds.from.is_none() && bounds.to.is_none();
    let must_search = has_default_range && present.is_none() && costs.groups.is_empty();
    if must_search {
        range.from = time::start_of_day(layout.now - LONGEST_SEARCH);
        costs = read_costs(&app, &scope, &filter, range).await?;
    }
    let pods = read_pods(&app, &scope, &filter, range).await?;
    if must_search && costs.groups.is_empty() && pods.items.is_empty() {
        return Err(not_found());
    }

    let mut placements = Vec::new();
    if present.is_some() {
        placements = app
            .workloads
            .placements(&scope, cluster_id, &workload)
            .await?;
    }
    let of_cluster = PoolFilter::of_cluster(cluster_id);
    let page = DetailPage {
        picker: RangePicker::new(&layout.here, range, layout.now),
        layout,
        cluster_key: directory.cluster_key(cluster_id),
        cluster_title: directory.cluster_title(cluster_id),
        namespace,
        kind,
        name,
        present,
        costs,
        placements,
        pods,
        unseen_clusters: app.clusters.unseen(&scope, &of_cluster).await?,
    };
    render(&page)
}

async fn read_present(
    app: &App,
    scope: &Scope,
    filter: &WorkloadFilter,
    now: Time,
) -> Result<Option<Workload>> {
    let lately = WorkloadFilter {
        from: Some(now - TimeDelta::hours(1)),
        ..filter.clone()
    };
    let mut list = app.workloads.list(scope, &lately).await?;
    Ok(list.items.pop().filter(|found| found.pods > Some(0)))
}

async fn read_costs(
    app: &App,
    scope: &Scope,
    filter: &WorkloadFilter,
    range: Range,
) -> Result<Breakdown> {
    let mut query = CostQuery::total_by(&[Attribute::Pool], range, &filter.of_costs());
    query.step = Some(breakdown::choose_step(None, range)?);
    let answer = app.costs.answer(scope, &query).await?;
    Ok(Breakdown::new(&query, &answer))
}

async fn read_pods(
    app: &App,
    scope: &Scope,
    filter: &WorkloadFilter,
    range: Range,
) -> Result<Page<PodRun>> {
    let of_pods = PodFilter {
        cluster: filter.cluster.clone(),
        namespace: filter.namespace.clone(),
        workload: filter.workload.clone(),
        from: Some(range.from),
        to: Some(range.to),
        ..PodFilter::default()
    };
    let request = PageRequest::first(MOST_PODS);
    app.nodes.pods(scope, &of_pods, &request).await
}

impl DetailPage {
    /// Leads to a plan with the number of pods that the workload has now, if it can be scaled.
    fn plan_link(&self) -> Option<Link> {
        let present = self.present.as_ref()?;
        if self.kind == "DaemonSet" {
            return None;
        }
        let workload = format!("{}/{}/{}", self.namespace, self.kind, self.name);
        let link = Link::to("/plans").with("cluster", &self.cluster_key);
        Some(link.with("workload", workload).with("pods", present.pods?))
    }

    /// The same costs on the Costs page.
    fn costs_link(&self) -> Link {
        let workload = format!("{}/{}/{}", self.namespace, self.kind, self.name);
        self.picker
            .here
            .carry(&["from", "to"], "/costs")
            .with("cluster", &self.cluster_key)
            .with("workload", workload)
    }

    fn pods_link(&self) -> Link {
        behind::pods(&self.costs_link(), self.picker.range)
    }

    /// The list of the workloads in the same cluster.
    fn neighbours(&self) -> Link {
        Link::to("/workloads").with("cluster", &self.cluster_key)
    }

    /// The range, with the workload's filters.
    fn picker_of_costs(&self) -> RangePicker {
        RangePicker::new(&self.costs_link(), self.picker.range, self.layout.now)
    }

    fn waiting_pods(&self) -> i64 {
        let waiting_pods = self.present.as_ref().and_then(|now| now.waiting_pods);
        waiting_pods.unwrap_or(0)
    }

    fn headline(&self) -> String {
        match self.waiting_pods() {
            0 => {}
            1 => return "1 pod is waiting for a node".to_owned(),
            count => return format!("{} pods are waiting for a node", show::number(count)),
        }
        if let Some(now) = &self.present
            && !now.costs_per_month.is_empty()
        {
            let rate = show::total(&now.costs_per_month, now.cost_per_month_is_partial);
            return format!("This workload costs {rate} a month");
        }

        let when = self.picker.phrase();
        if self.costs.groups.is_empty() {
            format!("This workload held no node {when}")
        } else if self.costs.total.cost.is_empty() {
            "This workload’s nodes have no price".to_owned()
        } else {
            format!(
                "This workload cost {} {when}",
                show::cost(&self.costs.total)
            )
        }
    }

    /// A bar leads to the pods that it is the cost of.
    fn charts(&self) -> Vec<BarChart> {
        let costs = self.costs_link();
        self.costs.charts(|stack, bucket| match stack {
            Stack::One(pool) => behind::pods(&group_links::narrowed(&costs, pool), bucket),
            Stack::AllBut(named) => charts::without(behind::during(&costs, bucket), named),
        })
    }
}
