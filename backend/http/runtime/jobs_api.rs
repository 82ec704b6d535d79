//! The REST routes that list and start background jobs, such as those that fetch prices.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::job::Job;
use crate::domain::base::page::Page;
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::Query;
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const JOBS: Export = Export {
    name: "jobs",
    columns: "kind key running failures succeeded_at run_at message remaining",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_jobs))
        .routes(documented!(run_jobs))
}

/// List background jobs
#[utoipa::path(
    get,
    path = "/jobs",
    tag = "Prices",
    params(Paging),
    responses((
        status = 200,
        description = "Jobs, such as price feeds, with their state.",
        content((Page<Job> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_jobs(
    State(app): State<App>,
    scope: Scope,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let jobs = app.background.jobs(&scope).await?;
    paging.reply_with(JOBS, jobs, |job| (job.kind.clone(), job.key.clone()))
}

/// Run every job now
///
/// For admins.
#[utoipa::path(
    post,
    path = "/jobs/run",
    tag = "Prices",
    responses((status = 202, description = "The jobs are due.")),
)]
async fn run_jobs(State(app): State<App>, Admin(actor): Admin) -> Result<StatusCode> {
    app.background.run_jobs(&actor).await?;
    Ok(StatusCode::ACCEPTED)
}
