//! A preview's page, and the forms that make and apply a preview.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::domain::access::actor::Actor;
use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::money::Money;
use crate::domain::plans::view::Unschedulable;
use crate::domain::plans::wording;
use crate::domain::previews::accuracy_view::PoolRecord;
use crate::domain::previews::effect::Fate;
use crate::domain::previews::view::{Action, CostRange, DryRun, ObjectChange, Preview, Replaced};
use crate::domain::templates::drift::Likelihood;
use crate::domain::templates::view::Forecast;
use crate::domain::templates::visibility::text::is_incomplete;
use crate::http::previews::node_chart::{NodeChart, NodeState};
use crate::http::previews::swap_table::SwapTable;
use crate::http::previews::{checks, cost_text};
use crate::http::shared::auth::{Editor, Viewer};
use crate::http::shared::extract::Segment;
use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::http::templates::lines;
use crate::service::app::App;
use crate::service::previews::creating::PreviewRequest;
use crate::service::shared::error::Result;

/// How many nodes are listed before "Show all".
const FIRST_NODES: usize = 10;
/// How many of the workloads that fit no pool are listed.
const MOST_STRANDED: usize = 20;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/previews", post(create))
        .route("/previews/{id}", get(open))
        .route("/previews/{id}/apply", post(apply))
}

#[derive(askama::Template)]
#[template(path = "previews/preview.html")]
struct PreviewPage {
    layout: PageLayout,
    preview: Preview,
    node_chart: NodeChart,
    /// Why this user cannot apply the preview.
    apply_refusal: Option<String>,
    forecast: Option<Forecast>,
    /// How well the planner has done in the preview's pools.
    records: Vec<PoolRecord>,
    /// Whether the download lacks parts that are hidden from this user.
    is_incomplete: bool,
}

/// Another manager of the cluster's objects, such as Argo CD, and its fields that would change.
struct FieldOwner<'a> {
    name: &'a str,
    fields: Vec<&'a str>,
}

impl PreviewPage {
    /// The object that changes, unless there are several.
    fn only_object(&self) -> Option<&ObjectChange> {
        match self.preview.impact.objects.as_slice() {
            [only] => Some(only),
            _ => None,
        }
    }

    /// The command that puts the change into effect, if it is to a file such as Terraform's.
    fn command(&self) -> Option<&str> {
        self.only_object()?.command.as_deref()
    }

    fn deletes(&self) -> bool {
        let objects = &self.preview.impact.objects;
        objects.iter().any(|object| object.action == Action::Delete)
    }

    /// Leads to the editor of the stored template, or to a new one. A text that has not been saved
    /// is taken along.
    fn editor_link(&self) -> Link {
        if let Some(template_id) = self.preview.edited_template_id {
            let editor = Link::to(&format!("/templates/{template_id}/edit"));
            return editor.with("preview", self.preview.id);
        }
        if self.preview.revision.is_some()
            && let Some(object) = self.only_object()
            && let Some(template_id) = object.template_id
        {
            return Link::to(&format!("/templates/{template_id}/edit"));
        }
        Link::to("/templates/new")
            .with("preview", self.preview.id)
            .with("cluster", &self.preview.cluster)
    }

    fn tone(&self) -> &'static str {
        let impact = &self.preview.impact;
        if !self.preview.valid || !impact.problems.is_empty() {
            "bad"
        } else if impact.is_unknown() || !impact.replaced.is_empty() {
            "warn"
        } else {
            "good"
        }
    }

    /// A saving is no good news while pods are left without a node.
    fn cost_tone(&self, change: &Option<Money>) -> &'static str {
        if self.preview.impact.stranded_pods() > 0 {
            return "";
        }
        cost_text::tone(change)
    }

    /// The verdict has a button only if there are pods to show.
    fn action_label(&self) -> &'static str {
        if self.preview.impact.stranded_pods() > 0 {
            "Show the pods"
        } else {
            ""
        }
    }

    /// The workloads with the most pods that fit no pool.
    fn largest_stranded(&self) -> Vec<&Unschedulable> {
        let Some(effect) = &self.preview.impact.effect else {
            return Vec::new();
        };
        let mut workloads = Vec::from_iter(&effect.stranded);
        workloads.sort_by_key(|workload| Reverse(workload.pods));
        workloads.truncate(MOST_STRANDED);
        workloads
    }

    fn swap_table(&self) -> Option<SwapTable<'_>> {
        SwapTable::of(self.preview.impact.effect.as_ref()?)
    }

    /// The sentences on what was not checked, without those that have a panel under the verdict.
    fn other_not_checked(&self) -> Vec<&String> {
        let impact = &self.preview.impact;
        let panels = checks::of(impact);
        let mut sentences = Vec::from_iter(&impact.not_checked);
        sentences.retain(|sentence| !panels.iter().any(|panel| sentence.ends_with(&panel.detail)));
        sentences
    }

    /// Why the API server did not try the change, in words that follow a colon.
    fn why_no_dry_run(&self) -> &'static str {
        let objects = &self.preview.impact.objects;
        if !self.preview.valid {
            "the errors must be fixed first"
        } else if objects.iter().all(|object| object.action == Action::None) {
            "nothing changes"
        } else if self.apply_refusal.is_some() {
            "needs permission to apply"
        } else {
            "needs permission to apply, and a cluster that answers"
        }
    }

    fn listed_nodes(&self) -> &[Replaced] {
        let nodes = &self.preview.impact.replaced;
        let wants_all = !self.layout.here.get("all").is_empty();
        if wants_all || nodes.len() <= FIRST_NODES {
            return nodes;
        }
        &nodes[..FIRST_NODES]
    }

    /// Names what blocks a node, in words that follow "Blocked by".
    fn blockers_of(&self, node: &Replaced) -> String {
        let mut phrases = Vec::new();
        for blocker in &self.preview.impact.blockers {
            if node.blocked_by.contains(&blocker.name) {
                phrases.push(blocker.in_words());
            }
        }
        phrases.join(", ")
    }

    fn field_owners(&self) -> Vec<FieldOwner<'_>> {
        let mut fields_by_owner: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for conflict in &self.preview.impact.conflicts {
            let fields = fields_by_owner.entry(&conflict.owner).or_default();
            fields.push(&conflict.field);
        }
        fields_by_owner
            .into_iter()
            .map(|(name, fields)| FieldOwner { name, fields })
            .collect()
    }
}

async fn create(
    State(app): State<App>,
    Viewer(actor): Viewer,
    Form(request): Form<PreviewRequest>,
) -> Result<Response> {
    let preview = app.previews.create(&actor, &request).await?;
    Ok(redirect_to(&preview))
}

fn redirect_to(preview: &Preview) -> Response {
    Redirect::to(&format!("/previews/{}", preview.id)).into_response()
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    show_preview(&app, &scope, layout, &id).await
}

async fn show_preview(app: &App, scope: &Scope, layout: PageLayout, id: &str) -> Result<Response> {
    let preview = app.previews.get(scope, id).await?;
    let cluster_id = preview.cluster_id.to_string();
    let cluster = app.clusters.without_figures(scope, &cluster_id).await?;
    let permission = app.previews.may_apply(&layout.actor, &cluster);
    let apply_refusal = permission.err().map(|error| error.to_string());
    let download = app.previews.export(scope, id).await?;

    let page = PreviewPage {
        forecast: app.previews.forecast(scope, preview.id).await?,
        records: app.previews.pool_records(scope, &preview).await?,
        node_chart: NodeChart::of(&preview.impact),
        is_incomplete: is_incomplete(&download.text),
        apply_refusal,
        layout,
        preview,
    };
    render_form(&page, page.layout.refusal.as_ref())
}

#[derive(Deserialize)]
struct ApplyForm {
    /// Whether to take fields from their owners.
    #[serde(default)]
    force: bool,
    /// Whether the user accepts that pods would fit no pool.
    #[serde(default)]
    accept_stranded: bool,
}

async fn apply(
    State(app): State<App>,
    scope: Scope,
    Editor(actor): Editor,
    layout: PageLayout,
    Segment(id): Segment,
    Form(form): Form<ApplyForm>,
) -> Result<Response> {
    let error = match apply_if_accepted(&app, &scope, &actor, &id, &form).await {
        Ok(preview) => return Ok(redirect_to(&preview)),
        Err(error) => error,
    };

    // After a double click, the first request has done what the second asks for.
    let preview = app.previews.get(&scope, &id).await?;
    if was_applied_by(&preview, &actor) {
        return Ok(redirect_to(&preview));
    }
    let layout = layout.refused(&format!("/previews/{id}"), error);
    show_preview(&app, &scope, layout, &id).await
}

async fn apply_if_accepted(
    app: &App,
    scope: &Scope,
    actor: &Actor,
    id: &str,
    form: &ApplyForm,
) -> Result<Preview> {
    let stranded_pods = app.previews.get(scope, id).await?.impact.stranded_pods();
    if stranded_pods > 0 && !form.accept_stranded {
        let pods = show::count(stranded_pods, "pod");
        let refusal =
            format!("Nothing was applied. Tick the box to accept that {pods} would fit no pool.");
        return Err(Invalid::new(refusal).into());
    }
    app.previews.apply(actor, id, form.force).await
}

fn was_applied_by(preview: &Preview, actor: &Actor) -> bool {
    match &preview.outcome {
        Some(outcome) => outcome.succeeded && outcome.applied_by == actor.name,
        None => false,
    }
}
