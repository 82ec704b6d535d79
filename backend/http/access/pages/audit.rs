//! The page with the audit log.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::actor::AuditEntry;
use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::http::shared::auth::Admin;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new().route("/settings/audit", get(open))
}

#[derive(Template)]
#[template(path = "access/audit.html")]
struct AuditPage {
    layout: PageLayout,
    entries: Page<AuditEntry>,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    layout: PageLayout,
) -> Result<Response> {
    let entries = app.users.audit_log(&scope, &layout.page_request()).await?;
    render(&AuditPage { layout, entries })
}
