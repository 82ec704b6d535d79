//! A team's own labels for spot and on-demand nodes.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::records::capacity_labels::{CapacityLabel, NewCapacityLabel};
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form, without_id};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::settings::conclude;
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/spot-labels";

pub fn routes() -> Router<App> {
    Router::new()
        .route(
            PATH,
            get(async |app, scope, chrome| page(app, scope, chrome, Fields::default()).await)
                .merge(post(add)),
        )
        .route("/settings/spot-labels/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "nodes/capacity_labels.html")]
struct LabelsPage {
    chrome: PageLayout,
    labels: Vec<CapacityLabel>,
    fields: Fields,
}

#[derive(Deserialize)]
#[serde(default)]
struct Fields {
    key: String,
    value: String,
    capacity_type: CapacityType,
}

impl Default for Fields {
    fn default() -> Self {
        Self {
            key: String::new(),
            value: String::new(),
            capacity_type: CapacityType::Spot,
        }
    }
}

async fn page(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    fields: Fields,
) -> Result<Response> {
    let page = LabelsPage {
        chrome,
        labels: app.capacity_labels.list(&scope).await?,
        fields,
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn add(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let new = NewCapacityLabel {
        key: fields.key.trim().to_owned(),
        value: fields.value.trim().to_owned(),
        capacity_type: fields.capacity_type,
    };
    let outcome = app.capacity_labels.add(&actor, new).await;
    conclude(
        outcome,
        PATH,
        "The label is added.",
        chrome,
        |chrome: PageLayout| page(State(app), Scope::of(&chrome.actor), chrome, fields),
    )
    .await
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    let outcome = app
        .capacity_labels
        .delete(&actor, &id)
        .await
        .map_err(|error| without_id(error, "label"));
    conclude(
        outcome,
        PATH,
        "The label is deleted.",
        chrome,
        |chrome: PageLayout| {
            page(
                State(app),
                Scope::of(&chrome.actor),
                chrome,
                Fields::default(),
            )
        },
    )
    .await
}
