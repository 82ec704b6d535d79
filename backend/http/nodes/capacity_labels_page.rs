//! The page under Settings with a team's own labels that say whether a node is spot or on-demand.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::records::capacity_labels::{CapacityLabel, NewCapacityLabel};
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form, without_id};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/spot-labels";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(show).merge(post(add)))
        .route("/settings/spot-labels/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "nodes/capacity_labels.html")]
struct LabelsPage {
    layout: PageLayout,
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

async fn show(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    render_page(&app, &scope, layout, Fields::default()).await
}

async fn render_page(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    fields: Fields,
) -> Result<Response> {
    let labels = app.capacity_labels.list(scope).await?;
    let page = LabelsPage {
        layout,
        labels,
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
    let new = NewCapacityLabel {
        key: fields.key.trim().to_owned(),
        value: fields.value.trim().to_owned(),
        capacity_type: fields.capacity_type,
    };
    match app.capacity_labels.add(&actor, new).await {
        Ok(_) => Ok(confirm(PATH, "The label is added.")),
        Err(error) => render_page(&app, &scope, layout.refused(PATH, error), fields).await,
    }
}

async fn delete(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.capacity_labels.delete(&actor, &id).await {
        Ok(_) => Ok(confirm(PATH, "The label is deleted.")),
        Err(error) => {
            let layout = layout.refused(PATH, without_id(error, "label"));
            render_page(&app, &scope, layout, Fields::default()).await
        }
    }
}
