//! Checks the editor's text while it is being typed.

use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::templates::check::{Target, Validation};
use crate::http::shared::auth::Editor;
use crate::http::shared::render::render;
use crate::http::shared::show;
use crate::http::templates::editor::form::{EditorForm, TypedTemplate};
use crate::http::templates::settings;
use crate::service::app::App;
use crate::service::shared::error::Result;

#[derive(askama::Template)]
#[template(path = "templates/checked.html")]
struct FindingsPart {
    validation: Validation,
}

/// Replies with the part of the editor that lists the findings.
pub async fn findings(
    State(app): State<App>,
    scope: Scope,
    _: Editor,
    form: EditorForm,
) -> Result<Response> {
    let validation = validate(&app, &scope, &form.typed()).await?;
    render(&FindingsPart { validation })
}

pub async fn validate(app: &App, scope: &Scope, typed: &TypedTemplate) -> Result<Validation> {
    let cluster = typed.chosen_cluster();
    app.templates
        .validate(scope, &typed.source, cluster, Target::default())
        .await
}
