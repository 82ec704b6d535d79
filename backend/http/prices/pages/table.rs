//! The page that lists every price.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::prices::price::{PriceComponent, SourcedPrice};
use crate::domain::prices::view::PriceFilter;
use crate::http::shared::extract::Query;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new().route("/settings/prices/table", get(open))
}

#[derive(Template)]
#[template(path = "prices/table.html")]
struct TablePage {
    layout: PageLayout,
    prices: Page<SourcedPrice>,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Query(filter): Query<PriceFilter>,
) -> Result<Response> {
    let prices = app
        .prices
        .list(&scope, &filter, &layout.page_request())
        .await?;
    render(&TablePage { layout, prices })
}
