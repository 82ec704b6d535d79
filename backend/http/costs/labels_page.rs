//! The page under Settings that chooses the node labels by which costs can be grouped.

use std::collections::BTreeSet;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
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
    keys: Vec<String>,
    fields: Fields,
}

#[derive(Deserialize)]
struct Fields {
    keys: String,
    /// The keys that the form had when it was opened.
    #[serde(default)]
    shown_keys: String,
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
    let keys = app.ledger.labels(scope).await?;
    let fields = refused.unwrap_or_else(|| Fields {
        keys: keys.join(", "),
        shown_keys: keys.join(", "),
    });
    let page = LabelsPage {
        layout,
        keys,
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
    let keys = fields.applied_to(stored);
    match app.ledger.set_labels(&actor, &keys).await {
        Ok(_) => Ok(confirm(PATH, "The labels are saved.")),
        Err(error) => render_page(&app, &scope, layout.refused(PATH, error), Some(fields)).await,
    }
}

impl Fields {
    /// Adds and removes only the keys that were added and removed in the form, so that another
    /// admin's edit is not undone.
    fn applied_to(&self, stored: Vec<String>) -> Vec<String> {
        let wanted = split_keys(&self.keys);
        let shown = split_keys(&self.shown_keys);
        let mut keys = BTreeSet::from_iter(stored);
        for removed in shown.difference(&wanted) {
            keys.remove(removed);
        }
        for added in wanted.difference(&shown) {
            keys.insert(added.clone());
        }
        Vec::from_iter(keys)
    }
}

fn split_keys(text: &str) -> BTreeSet<String> {
    text.replace(',', " ")
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}
