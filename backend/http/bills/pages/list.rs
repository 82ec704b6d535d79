//! The page that lists bills. Its form is handled in `import.rs`.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::bills::view::{Bill, BillState};
use crate::http::bills::pages::period;
use crate::http::shared::form::Typed;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::shared::error::Result;

pub const PATH: &str = "/costs/bills";

pub fn routes() -> Router<App> {
    Router::new().route(PATH, get(open))
}

#[derive(Template)]
#[template(path = "bills/list.html")]
struct ListPage {
    layout: PageLayout,
    bills: Vec<Bill>,
    /// What the form of a refused import held.
    typed: Typed,
}

async fn open(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    show_bills(&app, &scope, layout, Typed::default()).await
}

pub async fn show_bills(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    typed: Typed,
) -> Result<Response> {
    let page = ListPage {
        layout,
        bills: app.bills.list(scope).await?,
        typed,
    };
    render_form(&page, page.layout.refusal.as_ref())
}
