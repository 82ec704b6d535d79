//! The page on which admins make, take over and revoke API tokens.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::actor::{Role, Token};
use crate::domain::access::scope::Scope;
use crate::domain::base::ids::UserId;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::access::tokens::NewToken;
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/tokens";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(open).merge(post(create)))
        .route("/settings/tokens/{id}/take-over", post(take_over))
        .route("/settings/tokens/{id}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "access/tokens.html")]
struct TokensPage {
    layout: PageLayout,
    tokens: Vec<Token>,
    /// The secret of the token that was just made.
    issued: Option<String>,
    /// What the form for a new token is filled with.
    typed: NewToken,
}

impl TokensPage {
    /// The page with an empty form.
    async fn load(app: &App, scope: &Scope, layout: PageLayout) -> Result<Self> {
        Ok(Self {
            layout,
            tokens: app.tokens.list(scope).await?,
            issued: None,
            typed: NewToken {
                name: String::new(),
                role: Role::Viewer,
                expires_in_days: None,
            },
        })
    }
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    layout: PageLayout,
) -> Result<Response> {
    show_tokens(&app, &scope, layout).await
}

async fn show_tokens(app: &App, scope: &Scope, layout: PageLayout) -> Result<Response> {
    let page = TokensPage::load(app, scope, layout).await?;
    render_form(&page, page.layout.refusal.as_ref())
}

/// Replies with the page itself, and not with a redirect, because only this reply has the secret.
async fn create(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Form(mut new): Form<NewToken>,
) -> Result<Response> {
    // The form sends its choice "Never" as 0 days.
    if new.expires_in_days == Some(0) {
        new.expires_in_days = None;
    }
    let page = match app.tokens.issue(&actor, &new).await {
        Ok(issued) => TokensPage {
            issued: Some(issued.token),
            ..TokensPage::load(&app, &scope, layout).await?
        },
        Err(error) => TokensPage {
            typed: new,
            ..TokensPage::load(&app, &scope, layout.refused(PATH, error)).await?
        },
    };
    render_form(&page, page.layout.refusal.as_ref())
}

#[derive(Deserialize)]
struct TakeOverForm {
    /// The page that removes a user sends that user's id, so that the form leads back to it.
    leaving_user: Option<UserId>,
}

async fn take_over(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    Form(form): Form<TakeOverForm>,
) -> Result<Response> {
    if let Err(error) = app.tokens.take_over(&actor, &id).await {
        return show_tokens(&app, &scope, layout.refused(PATH, error)).await;
    }
    let next_page = match form.leaving_user {
        Some(user) => format!("/settings/users/{user}/remove"),
        None => PATH.to_owned(),
    };
    Ok(confirm(next_page, "The token is now yours."))
}

async fn revoke(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.tokens.revoke(&actor, &id).await {
        Ok(()) => Ok(confirm(PATH, "The token is revoked.")),
        Err(error) => show_tokens(&app, &scope, layout.refused(PATH, error)).await,
    }
}
