//! The page that asks what Karpenter would do after a change to a workload or a pool.

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::money::Money;
use crate::domain::base::text::count;
use crate::domain::plans::gate::{self, PlanProblem};
use crate::domain::plans::request::{PlanRequest, Scale};
use crate::domain::plans::view::Plan;
use crate::domain::plans::wording;
use crate::http::plans::tables::PlanTables;
use crate::http::shared::extract::Query;
use crate::http::shared::form::{Form, Label, relabel};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::http::templates::lines;
use crate::service::app::App;
use crate::service::plans::service::PoolText;
use crate::service::shared::error::{Error, Result};

const PATH: &str = "/plans";

const LABELS: &[Label] = &[
    Label {
        field: "scale",
        text: "Workload to scale",
    },
    Label {
        field: "source",
        text: "The text",
    },
];

/// A manifest to start from.
struct Example {
    id: &'static str,
    title: &'static str,
    source: &'static str,
}

const EXAMPLES: &[Example] = &[
    Example {
        id: "deployment",
        title: "A Deployment spread over zones",
        source: include_str!("examples/deployment.yaml"),
    },
    Example {
        id: "gpu-job",
        title: "A Job with GPUs",
        source: include_str!("examples/gpu-job.yaml"),
    },
];

pub fn routes() -> Router<App> {
    Router::new().route(PATH, get(open).merge(post(submit)))
}

/// What a link fills the form with.
#[derive(Deserialize)]
struct Start {
    cluster: Option<String>,
    example: Option<String>,
    /// The name of a pool, whose manifest is then shown.
    pool: Option<String>,
    workload: Option<String>,
    pods: Option<String>,
}

/// The form as it was typed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PlanForm {
    cluster: String,
    source: String,
    workload: String,
    pods: String,
    consolidate: Option<String>,
    /// The example whose button was pressed.
    example: Option<String>,
    /// The pool whose button was pressed.
    pool: Option<String>,
}

impl PlanForm {
    /// Where the button of an example or a pool leads, in the cluster that is chosen.
    fn start_link(&self) -> Option<Link> {
        let in_cluster = Link::to(PATH).with("cluster", &self.cluster);
        if let Some(example) = &self.example {
            return Some(in_cluster.with("example", example));
        }
        let pool = self.pool.as_ref()?;
        Some(in_cluster.with("pool", pool))
    }

    /// Whole sentences that say what was planned.
    fn in_words(&self) -> String {
        let mut sentences = Vec::new();
        if let Ok(pods) = self.pods.trim().parse::<u32>() {
            let workload = self.workload.trim();
            let pods = count(pods, "pod");
            sentences.push(format!("{workload} is scaled to {pods}."));
        }
        if !self.source.trim().is_empty() {
            sentences.push("The manifests below are taken as applied.".to_owned());
        }
        if sentences.is_empty() {
            sentences.push("No workload or pool is changed.".to_owned());
        }
        if self.consolidate.is_some() {
            sentences.push("Then Karpenter consolidates.".to_owned());
        }
        sentences.join(" ")
    }

    fn request(&self) -> Result<PlanRequest> {
        let (workload, pods) = (self.workload.trim(), self.pods.trim());
        let mut scale = Vec::new();
        if !workload.is_empty() || !pods.is_empty() {
            let Ok(pods) = pods.parse() else {
                let message = "must be a whole number, from 0 on";
                return Err(Invalid::field("Pods afterwards", message).into());
            };
            let workload = workload.to_owned();
            scale.push(Scale { workload, pods });
        }
        Ok(PlanRequest {
            cluster: self.cluster.clone(),
            source: self.source.clone(),
            scale,
            consolidate: self.consolidate.is_some(),
        })
    }
}

#[derive(askama::Template)]
#[template(path = "plans/plan.html")]
struct PlanPage {
    layout: PageLayout,
    form: PlanForm,
    clusters: Vec<String>,
    /// The pools of the form's cluster.
    pools: Vec<PoolText>,
    answer: Option<Answer>,
}

impl PlanPage {
    async fn new(app: &App, scope: &Scope, layout: PageLayout, form: PlanForm) -> Result<Self> {
        let clusters = app.clusters.names(scope).await?;
        let mut pools = Vec::new();
        if clusters.contains(&form.cluster) {
            pools = app.plans.pools(scope, &form.cluster).await?;
        }
        Ok(Self {
            layout,
            form,
            clusters,
            pools,
            answer: None,
        })
    }
}

/// A plan, with what is wrong with it.
struct Answer {
    plan: Plan,
    problems: Vec<PlanProblem>,
}

impl Answer {
    /// What would happen, for a plan that has no problem.
    fn headline(&self) -> String {
        let launched = count(self.plan.launches.len(), "node");
        let removed = count(self.plan.removed.len(), "node");
        match (self.plan.launches.is_empty(), self.plan.removed.is_empty()) {
            (true, true) => "No node would be launched or terminated".to_owned(),
            (false, true) => format!("Karpenter would launch {launched}"),
            (true, false) => format!("Karpenter would terminate {removed}"),
            (false, false) => format!("Karpenter would launch {launched} and terminate {removed}"),
        }
    }

    fn lacks_instance_types(&self) -> bool {
        self.plan.pools.iter().all(|pool| pool.known_types == 0)
    }

    fn cost_change(&self) -> Option<String> {
        wording::cost_change(&self.plan)
    }

    /// The most that the machines may cost a month afterwards, if spot launches leave that open.
    fn most_per_month(&self) -> Option<String> {
        let currency = self.plan.currency.as_deref()?;
        let least = self.plan.price_per_hour_after?.decimal();

        let mut most = least;
        for launch in &self.plan.launches {
            if let Some((cheapest, dearest)) = launch.price_per_hour.zip(launch.most_per_hour) {
                most += dearest.decimal() - cheapest.decimal();
            }
        }
        if most <= least {
            return None;
        }
        Some(wording::per_month(Money::from(most), currency))
    }

    fn figures(&self) -> PlanTables<'_> {
        PlanTables::of(&self.plan)
    }

    fn pods_on_new_nodes(&self) -> i64 {
        let launches = self.plan.launches.iter();
        launches.map(|launch| i64::from(launch.pods)).sum()
    }

    fn pods_on_present_nodes(&self) -> i64 {
        let placements = self.plan.placements.iter();
        placements.map(|placed| i64::from(placed.pods)).sum()
    }
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Query(start): Query<Start>,
) -> Result<Response> {
    let cluster = match &start.cluster {
        Some(cluster) => Some(app.clusters.without_figures(&scope, cluster).await?.name),
        None => app.plans.first_cluster(&scope).await?,
    };
    let form = PlanForm {
        cluster: cluster.unwrap_or_default(),
        workload: start.workload.clone().unwrap_or_default(),
        pods: start.pods.clone().unwrap_or_default(),
        ..PlanForm::default()
    };

    let mut page = PlanPage::new(&app, &scope, layout, form).await?;
    match first_source(&start, &page.pools) {
        Ok(source) => page.form.source = source.to_owned(),
        Err(error) => page.layout = page.layout.refused(PATH, error),
    }
    render_form(&page, page.layout.refusal.as_ref())
}

/// The text that a link asks the form to start with.
fn first_source<'a>(start: &Start, pools: &'a [PoolText]) -> Result<&'a str> {
    if let Some(name) = &start.pool {
        return match pools.iter().find(|pool| pool.name == *name) {
            Some(pool) => Ok(&pool.source),
            None => Err(Error::bad_parameter(
                "pool",
                "is no Karpenter pool of this cluster",
            )),
        };
    }
    let Some(id) = &start.example else {
        return Ok("");
    };
    match EXAMPLES.iter().find(|example| example.id == id) {
        Some(example) => Ok(example.source),
        None => Err(Error::bad_parameter("example", "there is no such example")),
    }
}

async fn submit(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Form(mut form): Form<PlanForm>,
) -> Result<Response> {
    if let Some(link) = form.start_link() {
        return Ok(Redirect::to(&link.to_string()).into_response());
    }

    // Browsers send every line end as CRLF.
    form.source = form.source.replace("\r\n", "\n");
    let outcome = match form.request() {
        Ok(request) => app.plans.plan(&scope, request).await,
        Err(error) => Err(error),
    };

    let mut page = PlanPage::new(&app, &scope, layout, form).await?;
    match outcome {
        Ok(plan) => {
            let problems = gate::problems(&plan);
            page.answer = Some(Answer { plan, problems });
        }
        Err(error) => page.layout = page.layout.refused(PATH, relabel(error, LABELS)),
    }
    render_form(&page, page.layout.refusal.as_ref())
}
