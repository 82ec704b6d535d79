//! The REST route that reads the audit log.

use axum::extract::State;
use axum::response::Response;

use crate::domain::access::actor::AuditEntry;
use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::Query;
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const AUDIT: Export = Export {
    name: "audit",
    columns: "id at actor action subject",
};

pub fn routes() -> Routes {
    Routes::default().routes(documented!(list_audit_entries))
}

/// Read the audit log
///
/// For admins.
#[utoipa::path(
    get,
    path = "/audit",
    tag = "Access",
    params(Paging),
    responses((
        status = 200,
        description = "Changes, sign-ins and sign-outs, newest first.",
        content((Page<AuditEntry> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_audit_entries(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(AUDIT, (app, scope), |(app, scope), page| {
            Box::pin(app.users.audit_log(scope, page))
        })
        .await
}
