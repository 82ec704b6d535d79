//! The Costs page: the estimate for a range of time, as figures, charts and a table of groups.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::coverage::Coverage;
use crate::domain::base::directory::Place;
use crate::domain::base::reserved::{NONE, UNREQUESTED};
use crate::domain::base::time::Range;
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::bills::comparison::{BillComparison, Compared};
use crate::domain::costs::labels::CostLabels;
use crate::domain::costs::query::{Attribute, CostDimension, CostQuery, CostStep};
use crate::domain::costs::summary::CostSummary;
use crate::domain::costs::unallocated::Unallocated;
use crate::http::costs::behind;
use crate::http::costs::breakdown::{Breakdown, Group};
use crate::http::costs::charts::{self, Stack};
use crate::http::costs::request::CostRequest;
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
    Router::new().route("/costs", get(costs))
}

#[derive(Template)]
#[template(path = "costs/costs.html")]
struct CostsPage {
    layout: PageLayout,
    period: Period,
    step: CostStep,
    summary: CostSummary,
    breakdown: Breakdown,
    bills: Option<BillComparison>,
    coverage: Coverage,
    unseen_clusters: Vec<UnseenCluster>,
    /// What the rows can be grouped by.
    dimensions: Vec<CostDimension>,
    /// What the rows are grouped by, as the API takes it.
    group_by: String,
    filter_names: FilterNames,
    /// Whether the page groups or filters by a dimension of pods.
    is_of_pods: bool,
    /// How many days of the clusters' history wait to be summed by pod.
    days_to_sum: i64,
}

async fn costs(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    request: CostRequest,
) -> Result<Response> {
    let CostRequest { mut query, except } = request;
    let step = choose_step(&query)?;
    let places = layout.places();
    let only_cluster = places.cluster.only();
    query.step = Some(step);
    query.group_by = grouping(query.group_by.first(), only_cluster.is_some());

    let filter_names = app.clusters.filter_names(&scope, only_cluster).await?;
    let labels = app.ledger.labels(&scope).await?;
    let (breakdown, summary, bills) = tokio::try_join!(
        read_breakdown(&app, &scope, &query, &except),
        app.costs.summary(&scope, &query.filter),
        app.bills.comparison(&scope, &query)
    )?;
    let mut days_to_sum = 0;
    if query.is_of_pods() {
        days_to_sum = app.ledger.days_left_to_sum(&scope).await?;
    }
    let coverage = app.clusters.coverage(&scope, &places, query.range).await?;
    let unseen_clusters = app.clusters.unseen(&scope, &places).await?;

    let group_by: Vec<String> = query.group_by.iter().map(ToString::to_string).collect();
    let page = CostsPage {
        period: period_of(&layout.here, query.range),
        step,
        summary,
        breakdown,
        bills,
        coverage,
        unseen_clusters,
        dimensions: all_dimensions(&labels),
        is_of_pods: query.is_of_pods(),
        days_to_sum,
        group_by: group_by.join(","),
        filter_names,
        layout,
    };
    render(&page)
}

/// Pods can make any number of groups, so only the most expensive of those are kept apart.
async fn read_breakdown(
    app: &App,
    scope: &Scope,
    query: &CostQuery,
    except: &[String],
) -> Result<Breakdown> {
    if !query.group_by.iter().any(CostDimension::is_of_pods) {
        let mut answer = app.costs.answer(scope, query).await?;
        answer.leave_out(&query.group_by, except);
        return Ok(Breakdown::new(query, &answer));
    }
    let answer = app.costs.large_answer(scope, query).await?;
    let abridged = answer.abridged(except, MOST_ROWS - 1);
    let mut breakdown = Breakdown::new(query, &abridged.answer);
    breakdown.other_groups = abridged.other_groups as i64;
    Ok(breakdown)
}

/// The step that was asked for, or else one that suits the range.
fn choose_step(query: &CostQuery) -> Result<CostStep> {
    let length = query.range.to - query.range.from;
    let suitable = match length.num_days() {
        ..3 => CostStep::Hour,
        3..=120 => CostStep::Day,
        _ => CostStep::Month,
    };
    let step = query.step.unwrap_or(suitable);
    let has_too_many_bars = step.buckets(query.range).nth(MOST_BARS).is_some();
    if has_too_many_bars {
        let message = "gives more than 1,000 bars. Choose a longer step or a shorter range";
        return Err(Error::bad_parameter("step", message));
    }
    Ok(step)
}

/// The page groups by one dimension. Pools and templates of one name are different things in
/// different clusters, so they are grouped by their cluster as well.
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

/// Writes a default start into the address, so that links to other pages keep the same range.
fn period_of(here: &Link, range: Range) -> Period {
    let mut here = here.clone();
    if here.get("from").is_empty() {
        here = here.with("from", range.from.date_naive());
    }
    Period { range, here }
}

fn all_dimensions(labels: &CostLabels) -> Vec<CostDimension> {
    let mut dimensions = Vec::new();
    for &attribute in Attribute::ALL {
        dimensions.push(CostDimension::Attribute(attribute));
    }
    dimensions.extend(labels.dimensions());
    dimensions
}

/// The list of nodes or pods that a group's cost comes from.
struct Source {
    label: &'static str,
    link: Link,
}

impl CostsPage {
    /// Whether the filters select whole machines, which is what a bill can be compared with.
    fn is_of_machines(&self) -> bool {
        let kind = self.layout.here.get("kind");
        !self.has_filter_of_pods(&self.layout.here) && matches!(kind, "" | "compute" | "minimum")
    }

    /// The values of an address's filters of namespaces, workloads and pod labels.
    fn values_for_pods(&self, link: &Link) -> Vec<String> {
        let mut values = Vec::new();
        for dimension in self.dimensions.iter().filter(|it| it.is_of_pods()) {
            let given = link.all(&dimension.to_string());
            values.extend(given.into_iter().map(str::to_owned));
        }
        values
    }

    fn has_filter_of_pods(&self, link: &Link) -> bool {
        !self.values_for_pods(link).is_empty()
    }

    /// Whether the table has a column for GPUs.
    fn has_gpus(&self) -> bool {
        self.breakdown.total.resources.gpu_hours > 0.0
    }

    /// Whether the table has a column for bills. They are matched to machines, and not to pods.
    fn has_bills(&self) -> bool {
        self.bills.is_some() && !self.is_of_pods
    }

    /// A row's bill, beside the estimate of the same hours.
    fn compared(&self, group: &Group) -> Option<&Compared> {
        let bills = self.bills.as_ref()?;
        for billed in &bills.groups {
            let place = Place {
                cluster_id: billed.cluster_id,
                pool_id: billed.pool_id,
            };
            if place == group.place && billed.group == *group.values {
                return Some(&billed.compared);
            }
        }
        None
    }

    /// The bills' total is of all groups, so it is not shown under a table that leaves some out.
    fn compared_total(&self) -> Option<&Compared> {
        let leaves_groups_out = !self.layout.here.get("except").is_empty();
        if leaves_groups_out {
            return None;
        }
        let bills = self.bills.as_ref()?;
        Some(&bills.total)
    }

    /// The page's address without `except`, whose groups mean nothing under other filters.
    fn filters(&self) -> Link {
        self.period.here.with("except", "")
    }

    /// The page's address, narrowed to the costs of one group.
    fn narrowed(&self, group: &Group) -> Link {
        let dimension = self.breakdown.dimension.to_string();
        let narrowed = self.filters().with(&dimension, &group.key);
        match &group.cluster_key {
            Some(cluster) => narrowed.with("cluster", cluster),
            None => narrowed,
        }
    }

    /// Returns `None` if no list has what the group's cost comes from.
    fn source_of(&self, group: &Group) -> Option<Source> {
        let narrowed = self.narrowed(group);
        let of_pods = self.values_for_pods(&narrowed);

        let is_unallocated = of_pods
            .iter()
            .any(|value| Unallocated::named(value).is_some())
            || narrowed.all("namespace") == [NONE]
            || narrowed.all("workload") == [NONE];
        let may_be_of_fees = matches!(narrowed.get("kind"), "" | "fee");
        let has_machines = group.total.node_hours > 0.0 || !may_be_of_fees;
        let is_only_of_cluster_fees = !has_machines && !group.has_value();
        if is_unallocated || is_only_of_cluster_fees || group.is_the_others() {
            return None;
        }

        let is_unrequested = of_pods.iter().any(|value| value == UNREQUESTED);
        let source = if of_pods.is_empty() || is_unrequested {
            Source {
                label: "Nodes",
                link: behind::nodes(&narrowed, self.period.range),
            }
        } else {
            Source {
                label: "Pods",
                link: behind::pods(&narrowed, self.period.range),
            }
        };
        Some(source)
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
        let is_by = |attribute| self.breakdown.dimension == CostDimension::Attribute(attribute);
        let is_by_pods = self.breakdown.dimension.is_of_pods();
        let next = if group.unallocated.is_some() {
            Attribute::Cluster
        } else if !group.has_value() && !is_by_pods {
            Attribute::Kind
        } else if is_by(Attribute::Workload) || group.key == UNREQUESTED {
            Attribute::Pool
        } else if is_by_pods {
            Attribute::Workload
        } else if !narrowed.get("pool").is_empty() {
            Attribute::InstanceType
        } else if !narrowed.get("cluster").is_empty() {
            Attribute::Pool
        } else {
            Attribute::Cluster
        };
        narrowed.with("group_by", next)
    }

    /// A group's bar leads to what changed in it. The bar of the others leads to those groups.
    fn charts(&self) -> Vec<BarChart> {
        self.breakdown.charts(|stack, bucket| match stack {
            Stack::One(group) => self.comparison_with_bucket_before(group, bucket),
            Stack::AllBut(named) => {
                let in_bucket = behind::during(&self.period.here, bucket).with("step", "");
                charts::without(in_bucket, named)
            }
        })
    }

    fn comparison_with_bucket_before(&self, group: &Group, bucket: Range) -> Link {
        // A comparison ends now at the latest, and its baseline must not be longer than it is.
        let so_far = Range {
            from: bucket.from,
            to: bucket.to.min(self.layout.now),
        };
        let baseline = self.step.before(so_far);
        let comparison = self
            .narrowed(group)
            .on("/costs/comparison")
            .with("step", "")
            .with("group_by", "");
        behind::during(&comparison, bucket)
            .with("baseline_from", show::stamp(&baseline.from))
            .with("baseline_to", show::stamp(&baseline.to))
    }

    /// The same costs as a CSV file.
    fn export(&self) -> Link {
        self.period
            .here
            .on("/api/v1/costs")
            .with("group_by", &self.group_by)
            .with("step", self.step)
            .with("format", "csv")
    }
}
