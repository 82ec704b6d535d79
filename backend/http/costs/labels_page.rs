//! The page under Settings that chooses the labels of nodes and pods by which costs can be grouped.

use std::collections::BTreeSet;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::costs::labels::CostLabels;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/cost-labels";

pub fn routes() -> Router<App> {
    Router::new().route(PATH, get(show).merge(post(save)))
}

#[derive(Template)]
#[template(path = "costs/labels.html")]
struct LabelsPage {
    layout: PageLayout,
    labels: CostLabels,
    fields: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    keys: String,
    pod_keys: String,
    /// The keys that the form had when it was opened.
    shown_keys: String,
    shown_pod_keys: String,
}

async fn show(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    render_page(&app, &scope, layout, None).await
}

/// `refused` has the fields of a form that was not accepted, so that they can be corrected.
async fn render_page(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    refused: Option<Fields>,
) -> Result<Response> {
    let labels = app.ledger.labels(scope).await?;
    let fields = refused.unwrap_or_else(|| Fields {
        keys: labels.keys.join(", "),
        pod_keys: labels.pod_keys.join(", "),
        shown_keys: labels.keys.join(", "),
        shown_pod_keys: labels.pod_keys.join(", "),
    });
    let page = LabelsPage {
        layout,
        labels,
        fields,
    };
    render_form(&page, page.layout.refusal.as_ref())
}

async fn save(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let stored = app.ledger.labels(&scope).await?;
    let keys = edited(stored.keys, &fields.shown_keys, &fields.keys);
    let pod_keys = edited(stored.pod_keys, &fields.shown_pod_keys, &fields.pod_keys);
    match app
        .ledger
        .set_labels(&actor, Some(&keys), Some(&pod_keys))
        .await
    {
        Ok(_) => Ok(confirm(PATH, "The labels are saved.")),
        Err(error) => render_page(&app, &scope, layout.refused(PATH, error), Some(fields)).await,
    }
}

/// Adds and removes only the keys that were added and removed in the form, so that another admin's
/// edit is not undone.
fn edited(stored: Vec<String>, shown: &str, wanted: &str) -> Vec<String> {
    let wanted = split_keys(wanted);
    let shown = split_keys(shown);
    let mut keys = BTreeSet::from_iter(stored);
    for removed in shown.difference(&wanted) {
        keys.remove(removed);
    }
    for added in wanted.difference(&shown) {
        keys.insert(added.clone());
    }
    Vec::from_iter(keys)
}

fn split_keys(text: &str) -> BTreeSet<String> {
    text.replace(',', " ")
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}
