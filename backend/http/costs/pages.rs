//! The Costs page, and the bills that it is compared with.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::coverage::Coverage;
use crate::domain::base::directory::Place;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::reserved::{NONE, UNREQUESTED};
use crate::domain::base::time::Range;
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::bills::comparison::{BillComparison, Compared};
use crate::domain::costs::query::{Attribute, CostDimension, CostStep};
use crate::domain::costs::summary::CostSummary;
use crate::http::bills;
use crate::http::costs::breakdown::{Breakdown, Group};
use crate::http::costs::charts::{self, Stack};
use crate::http::costs::request::CostRequest;
use crate::http::costs::{behind, spend_pages};
use crate::http::shared::chart::BarChart;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::period::Period;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::clusters::service::FilterNames;
use crate::service::shared::error::{Error, Result};

const MOST_BARS: usize = 1_000;
const MOST_ROWS: usize = 200;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/costs", get(costs))
        .merge(bills::pages::routes())
        .merge(spend_pages::routes())
}

#[derive(Template)]
#[template(path = "costs/costs.html")]
struct CostsPage {
    chrome: PageLayout,
    period: Period,
    step: CostStep,
    summary: CostSummary,
    breakdown: Breakdown,
    bills: Option<BillComparison>,
    coverage: Coverage,
    unseen_clusters: Vec<UnseenCluster>,
    dimensions: Vec<CostDimension>,
    /// What the rows are grouped by, as the API takes it.
    group_by: String,
    cluster_names: Vec<String>,
    pool_names: Vec<String>,
}

async fn costs(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    request: CostRequest,
) -> Result<Response> {
    let CostRequest { mut query, except } = request;
    let step = *query
        .step
        .get_or_insert(match (query.range.to - query.range.from).num_days() {
            ..3 => CostStep::Hour,
            3..=120 => CostStep::Day,
            _ => CostStep::Month,
        });
    if step.buckets(query.range).nth(MOST_BARS).is_some() {
        return Err(Error::BadRequest(Invalid::field(
            "step",
            "gives more than 1,000 bars. Choose a longer step or a shorter range",
        )));
    }
    let places = chrome.places();
    query.group_by = grouping(query.group_by.first(), places.cluster.only().is_some());
    let FilterNames {
        clusters: cluster_names,
        pools: pool_names,
    } = app
        .clusters
        .filter_names(&scope, places.cluster.only())
        .await?;
    let labels = app
        .ledger
        .labels(&scope)
        .await?
        .into_iter()
        .map(CostDimension::Label);
    let here = if chrome.here.get("from").is_empty() {
        chrome.here.with("from", query.range.from.date_naive())
    } else {
        chrome.here.clone()
    };
    let (mut answer, summary, bills) = tokio::try_join!(
        app.costs.answer(&scope, &query),
        app.costs.summary(&scope, &query.filter),
        app.bills.comparison(&scope, &query)
    )?;
    answer.leave_out(&query.group_by, &except);
    let page = CostsPage {
        period: Period {
            range: query.range,
            here,
        },
        step,
        summary,
        breakdown: Breakdown::new(&query, &answer),
        bills,
        coverage: app.clusters.coverage(&scope, &places, query.range).await?,
        unseen_clusters: app.clusters.unseen(&scope, &places).await?,
        group_by: query
            .group_by
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(","),
        dimensions: Attribute::ALL
            .iter()
            .map(|attribute| (*attribute).into())
            .chain(labels)
            .collect(),
        cluster_names,
        pool_names,
        chrome,
    };
    render(&page, None)
}

/// One dimension. Pools and templates of one name are different things in different clusters, so they stay apart.
fn grouping(chosen: Option<&CostDimension>, is_in_one_cluster: bool) -> Vec<CostDimension> {
    let default = if is_in_one_cluster {
        Attribute::Pool
    } else {
        Attribute::Cluster
    };
    let dimension = chosen.cloned().unwrap_or(default.into());
    let is_named_by_cluster = matches!(
        dimension,
        CostDimension::Attribute(Attribute::Pool | Attribute::Template)
    );
    if is_named_by_cluster && !is_in_one_cluster {
        vec![dimension, Attribute::Cluster.into()]
    } else {
        vec![dimension]
    }
}

impl CostsPage {
    fn is_of_machines(&self) -> bool {
        let given = |name| self.chrome.here.get(name);
        matches!(
            [given("namespace"), given("workload"), given("kind")],
            ["", "", "" | "compute" | "minimum"]
        )
    }

    /// A row's bill, beside the estimate of the same hours.
    fn compared(&self, group: &Group) -> Option<&Compared> {
        let billed = self.bills.as_ref()?.groups.iter().find(|billed| {
            let place = Place {
                cluster_id: billed.cluster_id,
                pool_id: billed.pool_id,
            };
            place == group.place && billed.group == *group.values
        })?;
        Some(&billed.compared)
    }

    /// The bills' total is of all groups, so it does not stand under a table that leaves some out.
    fn compared_total(&self) -> Option<&Compared> {
        let has_all_groups = self.chrome.here.get("except").is_empty();
        self.bills
            .as_ref()
            .filter(|_| has_all_groups)
            .map(|bills| &bills.total)
    }

    /// The page's address without the groups that it leaves out, which mean nothing under other filters.
    fn filters(&self) -> Link {
        self.period.here.with("except", "")
    }

    fn narrowed(&self, group: &Group) -> Link {
        let narrowed = self
            .filters()
            .with(&self.breakdown.dimension.to_string(), &group.key);
        match &group.cluster_key {
            Some(cluster) => narrowed.with("cluster", cluster),
            None => narrowed,
        }
    }

    /// What a group's cost comes from, and where to see it.
    fn behind(&self, group: &Group) -> Option<(&'static str, Link)> {
        let narrowed = self.narrowed(group);
        let range = self.period.range;
        let has_machines =
            group.total.node_hours > 0.0 || !matches!(narrowed.get("kind"), "" | "fee");
        let is_only_of_cluster_fees = !has_machines && !group.has_value();
        match [
            narrowed.all("namespace").as_slice(),
            narrowed.all("workload").as_slice(),
        ] {
            [[NONE], _] | [_, [NONE]] => None,
            _ if is_only_of_cluster_fees => None,
            [[], []] | [[UNREQUESTED], _] | [_, [UNREQUESTED]] => {
                Some(("Nodes", behind::nodes(&narrowed, range)))
            }
            _ => Some(("Pods", behind::pods(&narrowed, range))),
        }
    }

    /// The live nodes that the run rate leaves out.
    fn unpriced_nodes(&self) -> Link {
        behind::nodes(&self.filters(), self.period.range)
            .with("from", "")
            .with("to", "")
            .with("priced", false)
    }

    /// The same costs within a group, by the next finer dimension.
    fn deeper(&self, group: &Group) -> Link {
        let narrowed = self.narrowed(group);
        let next = match (&self.breakdown.dimension, group.key.as_str()) {
            (_, NONE) => Attribute::Kind,
            (CostDimension::Attribute(Attribute::Workload), _) | (_, UNREQUESTED) => {
                Attribute::Pool
            }
            (CostDimension::Attribute(Attribute::Namespace), _) => Attribute::Workload,
            _ if !narrowed.get("pool").is_empty() => Attribute::InstanceType,
            _ if !narrowed.get("cluster").is_empty() => Attribute::Pool,
            _ => Attribute::Cluster,
        };
        narrowed.with("group_by", next)
    }

    /// A group's bar leads to what changed since the bar before, and that of the others to those groups.
    fn charts(&self) -> Vec<BarChart> {
        self.breakdown.charts(|stack, bucket| match stack {
            Stack::One(group) => {
                // A comparison ends now at the latest, and its baseline must be no longer.
                let baseline = self.step.before(Range {
                    to: bucket.to.min(self.chrome.now),
                    ..bucket
                });
                let link = self
                    .narrowed(group)
                    .on("/costs/comparison")
                    .with("step", "")
                    .with("group_by", "");
                behind::during(&link, bucket)
                    .with("baseline_from", show::stamp(&baseline.from))
                    .with("baseline_to", show::stamp(&baseline.to))
            }
            Stack::AllBut(named) => charts::without(
                behind::during(&self.period.here, bucket).with("step", ""),
                named,
            ),
        })
    }

    fn export(&self) -> Link {
        self.period
            .here
            .on("/api/v1/costs")
            .with("group_by", &self.group_by)
            .with("step", self.step)
            .with("format", "csv")
    }
}
