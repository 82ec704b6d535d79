//! Users, tokens, the audit log and one's own password.

use std::net::SocketAddr;

use askama::Template;
use axum::{
    Router,
    extract::{ConnectInfo, State},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;

use super::conclude;
use crate::{
    domain::{
        access::{AuditEntry, Role, Token, User},
        page::Page,
    },
    http::{
        auth::Admin,
        extract::Segment,
        pages::{
            chrome::Chrome,
            form::{Button, Form},
            render, show,
        },
    },
    service::{
        App, Result,
        tokens::NewToken,
        users::{NewUser, UserChange},
    },
};

const USERS: &str = "/settings/users";
const TOKENS: &str = "/settings/tokens";
const ACCOUNT: &str = "/settings/account";

pub fn routes() -> Router<App> {
    Router::new()
        .route(USERS, get(users).post(add_user))
        .route("/settings/users/{id}", post(change_user))
        .route("/settings/users/{id}/remove", post(remove_user))
        .route(TOKENS, get(tokens).post(create_token))
        .route("/settings/tokens/{id}/revoke", post(revoke_token))
        .route("/settings/audit", get(audit))
        .route(ACCOUNT, get(account).post(change_password))
}

#[derive(Template)]
#[template(path = "settings/users.html")]
struct UsersPage {
    chrome: Chrome,
    users: Vec<User>,
}

async fn users(State(app): State<App>, _: Admin, chrome: Chrome) -> Result<Response> {
    let page = UsersPage { chrome, users: app.users().await? };
    render(&page, page.chrome.refusal.as_ref())
}

async fn add_user(State(app): State<App>, admin: Admin, chrome: Chrome, Form(new): Form<NewUser>) -> Result<Response> {
    conclude(app.add_user(&admin.0, &new).await, USERS, chrome, |chrome| users(State(app), admin, chrome)).await
}

async fn change_user(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Segment(id): Segment,
    Form(mut change): Form<UserChange>,
) -> Result<Response> {
    change.password.take_if(|password| password.is_empty());
    conclude(app.change_user(&admin.0, &id, &change).await, USERS, chrome, |chrome| users(State(app), admin, chrome))
        .await
}

async fn remove_user(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    conclude(app.remove_user(&admin.0, &id).await, USERS, chrome, |chrome| users(State(app), admin, chrome)).await
}

#[derive(Template)]
#[template(path = "settings/tokens.html")]
struct TokensPage {
    chrome: Chrome,
    tokens: Vec<Token>,
    /// The secret of the token that was just made.
    issued: Option<String>,
}

async fn show_tokens(app: App, chrome: Chrome, issued: Option<String>) -> Result<Response> {
    let page = TokensPage { chrome, tokens: app.tokens().await?, issued };
    render(&page, page.chrome.refusal.as_ref())
}

async fn tokens(State(app): State<App>, _: Admin, chrome: Chrome) -> Result<Response> {
    show_tokens(app, chrome, None).await
}

async fn create_token(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Form(mut new): Form<NewToken>,
) -> Result<Response> {
    // The form's choice "Never".
    new.expires_in_days.take_if(|days| *days == 0);
    match app.issue_token(&actor, &new).await {
        Ok(issued) => show_tokens(app, chrome, Some(issued.token)).await,
        Err(error) => show_tokens(app, chrome.refused(TOKENS, error), None).await,
    }
}

async fn revoke_token(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    conclude(app.revoke_token(&actor, &id).await, TOKENS, chrome, |chrome| show_tokens(app, chrome, None)).await
}

#[derive(Template)]
#[template(path = "settings/audit.html")]
struct AuditPage {
    chrome: Chrome,
    entries: Page<AuditEntry>,
}

async fn audit(State(app): State<App>, _: Admin, chrome: Chrome) -> Result<Response> {
    render(&AuditPage { entries: app.audit_log(&chrome.page()).await?, chrome }, None)
}

#[derive(Template)]
#[template(path = "settings/account.html")]
struct AccountPage {
    chrome: Chrome,
}

async fn account(chrome: Chrome) -> Result<Response> {
    let page = AccountPage { chrome };
    render(&page, page.chrome.refusal.as_ref())
}

#[derive(Deserialize)]
struct Passwords {
    current_password: String,
    password: String,
}

async fn change_password(
    State(app): State<App>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    chrome: Chrome,
    Form(form): Form<Passwords>,
) -> Result<Response> {
    match app.change_own_password(&chrome.actor, client.ip(), &form.current_password, form.password).await {
        Ok(()) => Ok(Redirect::to("/sign-in").into_response()),
        Err(error) => account(chrome.refused(ACCOUNT, error)).await,
    }
}
