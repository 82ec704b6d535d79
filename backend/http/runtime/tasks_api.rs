//! The API of background tasks: `/tasks`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::base::task::Task;
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const TASKS: Export = Export {
    name: "tasks",
    columns: "id kind subject state attempts run_at last_error created_at",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_tasks))
        .routes(documented!(retry_task))
}

/// List background tasks
///
/// A task is work that is done once. It is deleted when it is done, so this list is mostly empty.
#[utoipa::path(
    get,
    path = "/tasks",
    tag = "Monitoring",
    params(Paging),
    responses((
        status = 200,
        description = "The tasks that are waiting, running or failed, oldest first.",
        content((Page<Task> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_tasks(
    State(app): State<App>,
    scope: Scope,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let tasks = app.background.tasks(&scope).await?;
    paging.reply_with(TASKS, tasks, |task| task.id)
}

/// Retry a failed task
///
/// For admins. The task gets all its attempts again.
#[utoipa::path(
    post,
    path = "/tasks/{id}/retry",
    tag = "Monitoring",
    params(("id" = String, Path, description = "The task's id.")),
    responses((status = 204, description = "The task is due.")),
)]
async fn retry_task(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.background.retry_task(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
