//! Handles the forms on a template's own page.

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::http::shared::auth::{Admin, Editor};
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form, Typed};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::routing::post;
use crate::http::templates::pages::detail::{DetailRequest, show_detail};
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::templates::requests::InEffect;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/templates/{id}/in-effect", post(mark_in_effect))
        .route("/templates/{id}/carry-edit", post(carry_edit))
        .route("/templates/{id}/discard-edit", post(discard_edit))
        .route("/templates/{id}/erase-secrets", post(erase_secrets))
        .route("/templates/{id}/archive", post(archive))
}

async fn mark_in_effect(
    State(app): State<App>,
    scope: Scope,
    Editor(actor): Editor,
    layout: PageLayout,
    Segment(id): Segment,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let outcome = match typed.read::<InEffect>() {
        Ok(in_effect) => app.templates.mark_in_effect(&actor, &id, &in_effect).await,
        Err(error) => Err(error),
    };
    match outcome {
        Ok(template) => {
            let path = format!("/templates/{}", template.id);
            Ok(confirm(path, "The revision is marked as in effect."))
        }
        Err(error) => {
            let revision = typed.get("revision");
            let mut layout = layout.refused(&format!("/templates/{id}"), error);
            layout.here = layout.here.with("revision", revision);
            let request = DetailRequest {
                revision: revision.parse().ok(),
                since: typed.get("since").to_owned(),
                ..DetailRequest::default()
            };
            show_detail(&app, &scope, layout, &id, request).await
        }
    }
}

async fn carry_edit(
    State(app): State<App>,
    scope: Scope,
    Editor(actor): Editor,
    layout: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    let path = format!("/templates/{id}");
    match app.templates.carry_overtaken_edit(&actor, &id).await {
        Ok(saved) => {
            let address = format!("{path}?saved={}", saved.number);
            Ok(Redirect::to(&address).into_response())
        }
        Err(error) => {
            let layout = layout.refused(&path, error);
            show_detail(&app, &scope, layout, &id, DetailRequest::default()).await
        }
    }
}

async fn discard_edit(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    app.templates.discard_overtaken_edit(&actor, &id).await?;
    let path = format!("/templates/{id}");
    Ok(confirm(path, "The edit is discarded."))
}

async fn erase_secrets(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Redirect> {
    let erasure = app.stored_secrets.erase(&actor, &id).await?;
    let address = format!("/templates/{id}?erased={}", erasure.revisions.len());
    Ok(Redirect::to(&address))
}

#[derive(Deserialize)]
struct ArchiveForm {
    /// `false` restores the template.
    archived: bool,
}

async fn archive(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    Form(ArchiveForm { archived }): Form<ArchiveForm>,
) -> Result<Response> {
    let template = app.templates.set_archived(&actor, &id, archived).await?;
    let sentence = if archived {
        "The template is archived."
    } else {
        "The template is restored."
    };
    Ok(confirm(format!("/templates/{}", template.id), sentence))
}
