//! The page under Settings that lists background tasks, and retries those that have failed.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::task::{Task, TaskState};
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form, without_id};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/tasks";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(show_tasks))
        .route("/settings/tasks/{id}/retry", post(retry))
}

#[derive(Template)]
#[template(path = "runtime/tasks.html")]
struct TasksPage {
    layout: PageLayout,
    tasks: Vec<Task>,
}

async fn show_tasks(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    let tasks = app.background.tasks(&scope).await?;
    let page = TasksPage { layout, tasks };
    render_form(&page, page.layout.refusal.as_ref())
}

async fn retry(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.background.retry_task(&actor, &id).await {
        Ok(()) => Ok(confirm(PATH, "The task will be tried again now.")),
        Err(error) => {
            let layout = layout.refused(PATH, without_id(error, "task"));
            show_tasks(State(app), scope, layout).await
        }
    }
}
