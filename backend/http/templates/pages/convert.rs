//! The page that converts Karpenter's templates to a newer API.

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::templates::conversion::Conversion;
use crate::domain::templates::conversion::options::ApiVersion;
use crate::http::shared::extract::Query;
use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::{render, render_form};
use crate::http::shared::routing::{get, post};
use crate::http::templates::lines;
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::templates::requests::ConversionRequest;

const PATH: &str = "/templates/convert";

pub fn routes() -> Router<App> {
    Router::new().route(PATH, get(open).merge(post(submit)))
}

#[derive(askama::Template)]
#[template(path = "templates/convert.html")]
struct ConvertPage {
    layout: PageLayout,
    typed: ConversionRequest,
    conversion: Option<Conversion>,
}

#[derive(Deserialize)]
struct Parameters {
    /// The id of a stored template to convert at once. Without it, the form is empty.
    template: Option<String>,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Query(parameters): Query<Parameters>,
) -> Result<Response> {
    let mut typed = ConversionRequest {
        source: String::new(),
        to: ApiVersion::V1,
        role: None,
        ami: None,
    };
    if let Some(id) = parameters.template {
        typed.source = app.templates.family(&scope, &id).await?;
        return show_conversion(&app, layout, typed).await;
    }
    let page = ConvertPage {
        layout,
        typed,
        conversion: None,
    };
    render(&page)
}

async fn submit(
    State(app): State<App>,
    layout: PageLayout,
    Form(typed): Form<ConversionRequest>,
) -> Result<Response> {
    show_conversion(&app, layout, typed).await
}

async fn show_conversion(
    app: &App,
    mut layout: PageLayout,
    mut typed: ConversionRequest,
) -> Result<Response> {
    // Browsers send every line end as CRLF.
    typed.source = typed.source.replace("\r\n", "\n");

    let mut conversion = None;
    match app.templates.convert(typed.clone()).await {
        Ok(converted) => conversion = Some(converted),
        Err(error) => layout = layout.refused(PATH, error),
    }
    let page = ConvertPage {
        layout,
        typed,
        conversion,
    };
    render_form(&page, page.layout.refusal.as_ref())
}
