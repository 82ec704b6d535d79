//! The page under Settings with the rules that name workloads.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::allocation::rule::WorkloadRule;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/workload-names";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(show).merge(post(add)))
        .route("/settings/workload-names/delete", post(delete))
}

#[derive(Template)]
#[template(path = "allocation/rules.html")]
struct RulesPage {
    layout: PageLayout,
    rules: Vec<WorkloadRule>,
    fields: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    kind: String,
    label: String,
    prefix: String,
}

impl Fields {
    fn rule(&self) -> WorkloadRule {
        let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        WorkloadRule {
            kind: self.kind.trim().to_owned(),
            label: unless_empty(self.label.trim()),
            prefix: unless_empty(self.prefix.trim()),
        }
    }
}

async fn show(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    render_page(&app, &scope, layout, Fields::default()).await
}

async fn render_page(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    fields: Fields,
) -> Result<Response> {
    let rules = app.workload_rules.list(scope).await?;
    let page = RulesPage {
        layout,
        rules,
        fields,
    };
    render_form(&page, page.layout.refusal.as_ref())
}

async fn add(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let append = |rules: &mut Vec<WorkloadRule>| rules.push(fields.rule());
    match app.workload_rules.edit(&actor, append).await {
        Ok(_) => Ok(confirm(PATH, "The rule is added.")),
        Err(error) => render_page(&app, &scope, layout.refused(PATH, error), fields).await,
    }
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let unwanted = fields.rule();
    let remove = |rules: &mut Vec<WorkloadRule>| rules.retain(|rule| *rule != unwanted);
    app.workload_rules.edit(&actor, remove).await?;
    Ok(confirm(PATH, "The rule is deleted."))
}
