//! The node labels that costs can be grouped by.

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
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/cost-labels";

pub fn routes() -> Router<App> {
    Router::new().route(
        PATH,
        get(async |app, scope, chrome| page(app, scope, chrome, None).await).merge(post(save)),
    )
}

#[derive(Template)]
#[template(path = "costs/labels.html")]
struct LabelsPage {
    chrome: PageLayout,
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

async fn page(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    refused: Option<Fields>,
) -> Result<Response> {
    let keys = app.ledger.labels(&scope).await?;
    let fields = refused.unwrap_or_else(|| Fields {
        keys: keys.join(", "),
        shown_keys: keys.join(", "),
    });
    let page = LabelsPage {
        chrome,
        keys,
        fields,
    };
    render(&page, page.chrome.refusal.as_ref())
}

/// Adds and removes only the keys that were added and removed in the form, so that another admin's edit is not undone.
async fn save(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    chrome: PageLayout,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let wanted = split_keys(&fields.keys);
    let shown = split_keys(&fields.shown_keys);
    let mut keys = BTreeSet::from_iter(app.ledger.labels(&scope).await?);
    for removed in shown.difference(&wanted) {
        keys.remove(removed);
    }
    keys.extend(wanted.difference(&shown).cloned());
    match app.ledger.set_labels(&actor, &Vec::from_iter(keys)).await {
        Ok(_) => Ok(confirm(PATH, "The labels are saved.")),
        Err(error) => {
            page(
                State(app),
                Scope::of(&chrome.actor),
                chrome.refused(PATH, error),
                Some(fields),
            )
            .await
        }
    }
}

fn split_keys(text: &str) -> BTreeSet<String> {
    text.replace(',', " ")
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}
