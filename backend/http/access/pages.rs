//! Users, tokens, the audit log and one's own password.

use std::net::SocketAddr;

use askama::Template;
use axum::Router;
use axum::extract::{ConnectInfo, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::domain::access::actor::{AuditEntry, Role, Token, User};
use crate::domain::access::scope::Scope;
use crate::domain::base::ids::UserId;
use crate::domain::base::page::Page;
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::settings::conclude;
use crate::http::shared::show;
use crate::service::access::tokens::NewToken;
use crate::service::access::users::{NewUser, UserChange};
use crate::service::app::App;
use crate::service::shared::error::{ErrorKind, Result};

const USERS: &str = "/settings/users";
const TOKENS: &str = "/settings/tokens";
const ACCOUNT: &str = "/settings/account";

pub fn routes() -> Router<App> {
    Router::new()
        .route(USERS, get(users).merge(post(add_user)))
        .route("/settings/users/{id}", post(change_user))
        .route(
            "/settings/users/{id}/remove",
            get(confirm_removal).merge(post(remove_user)),
        )
        .route(TOKENS, get(tokens).merge(post(create_token)))
        .route("/settings/tokens/{id}/take-over", post(take_over_token))
        .route("/settings/tokens/{id}/revoke", post(revoke_token))
        .route("/settings/audit", get(audit))
        .route(ACCOUNT, get(account).merge(post(change_password)))
}

#[derive(Template)]
#[template(path = "access/users.html")]
struct UsersPage {
    chrome: PageLayout,
    users: Vec<User>,
    tokens: Vec<Token>,
    typed: TypedUser,
}

/// What a refused form had, but for its password.
#[derive(Default)]
struct TypedUser {
    name: String,
    role: Option<Role>,
    /// The role that was chosen for an existing user, whose id is `changed_user`.
    changed_role: Option<Role>,
    changed_user: String,
}

impl UsersPage {
    fn token_names(&self, user: &User) -> Vec<&str> {
        let owned = self.tokens.iter().filter(|token| token.belongs_to(user));
        owned.map(|token| token.name.as_str()).collect()
    }

    fn chosen_role(&self, user: &User) -> Role {
        match self.typed.changed_role {
            Some(role) if self.typed.changed_user == user.id.to_string() => role,
            _ => user.role,
        }
    }
}

async fn show_users(app: App, chrome: PageLayout, typed: TypedUser) -> Result<Response> {
    let scope = Scope::of(&chrome.actor);
    let page = UsersPage {
        chrome,
        users: app.users.list(&scope).await?,
        tokens: app.tokens.list(&scope).await?,
        typed,
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn users(State(app): State<App>, _: Admin, chrome: PageLayout) -> Result<Response> {
    show_users(app, chrome, TypedUser::default()).await
}

async fn add_user(
    State(app): State<App>,
    admin: Admin,
    chrome: PageLayout,
    Form(new): Form<NewUser>,
) -> Result<Response> {
    let outcome = app.users.add(&admin.0, &new).await;
    let typed = TypedUser {
        name: new.name,
        role: Some(new.role),
        ..TypedUser::default()
    };
    conclude(outcome, USERS, "The user is added.", chrome, |chrome| {
        show_users(app, chrome, typed)
    })
    .await
}

#[derive(Deserialize)]
struct UserForm {
    /// The role that the page showed. Another admin may have changed it since, so only a different one is a choice.
    shown_role: Option<Role>,
    role: Option<Role>,
    password: Option<String>,
}

async fn change_user(
    State(app): State<App>,
    admin: Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    Form(form): Form<UserForm>,
) -> Result<Response> {
    let change = UserChange {
        role: if form.role == form.shown_role {
            None
        } else {
            form.role
        },
        password: form.password.filter(|password| !password.is_empty()),
    };
    let outcome = app.users.change(&admin.0, &id, &change).await;
    let typed = TypedUser {
        changed_role: change.role,
        changed_user: id,
        ..TypedUser::default()
    };
    conclude(outcome, USERS, "The change is saved.", chrome, |chrome| {
        show_users(app, chrome, typed)
    })
    .await
}

#[derive(Template)]
#[template(path = "access/remove_user.html")]
struct RemovalPage {
    chrome: PageLayout,
    user: User,
    /// The tokens that would end with the user.
    tokens: Vec<Token>,
}

async fn confirm_removal(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    chrome: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    let user = match app.users.get(&scope, &id).await {
        // Going back after the removal leads here.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(Redirect::to(USERS).into_response());
        }
        found => found?,
    };
    let mut tokens = app.tokens.list(&scope).await?;
    tokens.retain(|token| token.belongs_to(&user));
    render(
        &RemovalPage {
            chrome,
            user,
            tokens,
        },
        None,
    )
}

async fn remove_user(
    State(app): State<App>,
    admin: Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    let outcome = app.users.remove(&admin.0, &id).await;
    conclude(outcome, USERS, "The user is removed.", chrome, |chrome| {
        users(State(app), admin, chrome)
    })
    .await
}

#[derive(Template)]
#[template(path = "access/tokens.html")]
struct TokensPage {
    chrome: PageLayout,
    tokens: Vec<Token>,
    /// The secret of the token that was just made.
    issued: Option<String>,
    /// What the form for a new token is filled with.
    typed: NewToken,
}

async fn show_tokens(app: App, chrome: PageLayout, issued: Option<String>) -> Result<Response> {
    let scope = Scope::of(&chrome.actor);
    let typed = NewToken {
        name: String::new(),
        role: Role::Viewer,
        expires_in_days: None,
    };
    let page = TokensPage {
        chrome,
        tokens: app.tokens.list(&scope).await?,
        issued,
        typed,
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn tokens(State(app): State<App>, _: Admin, chrome: PageLayout) -> Result<Response> {
    show_tokens(app, chrome, None).await
}

async fn create_token(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    chrome: PageLayout,
    Form(mut new): Form<NewToken>,
) -> Result<Response> {
    // The form's choice "Never".
    new.expires_in_days.take_if(|days| *days == 0);
    match app.tokens.issue(&actor, &new).await {
        Ok(issued) => show_tokens(app, chrome, Some(issued.token)).await,
        Err(error) => {
            let chrome = chrome.refused(TOKENS, error);
            let page = TokensPage {
                chrome,
                tokens: app.tokens.list(&scope).await?,
                issued: None,
                typed: new,
            };
            render(&page, page.chrome.refusal.as_ref())
        }
    }
}

#[derive(Deserialize)]
struct TakeOverForm {
    /// Set on the page that removes a user, to which the form then leads back.
    leaving_user: Option<UserId>,
}

async fn take_over_token(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    Form(form): Form<TakeOverForm>,
) -> Result<Response> {
    let outcome = app.tokens.take_over(&actor, &id).await;
    let back = match form.leaving_user {
        Some(user) if outcome.is_ok() => format!("{USERS}/{user}/remove"),
        _ => TOKENS.to_owned(),
    };
    conclude(
        outcome,
        &back,
        "The token is now yours.",
        chrome,
        |chrome| show_tokens(app, chrome, None),
    )
    .await
}

async fn revoke_token(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    let outcome = app.tokens.revoke(&actor, &id).await;
    conclude(outcome, TOKENS, "The token is revoked.", chrome, |chrome| {
        show_tokens(app, chrome, None)
    })
    .await
}

#[derive(Template)]
#[template(path = "access/audit.html")]
struct AuditPage {
    chrome: PageLayout,
    entries: Page<AuditEntry>,
}

async fn audit(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    chrome: PageLayout,
) -> Result<Response> {
    render(
        &AuditPage {
            entries: app.users.audit_log(&scope, &chrome.page()).await?,
            chrome,
        },
        None,
    )
}

#[derive(Template)]
#[template(path = "access/account.html")]
struct AccountPage {
    chrome: PageLayout,
}

async fn account(chrome: PageLayout) -> Result<Response> {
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
    chrome: PageLayout,
    Form(form): Form<Passwords>,
) -> Result<Response> {
    match app
        .users
        .change_own_password(
            &chrome.actor,
            client.ip(),
            &form.current_password,
            form.password,
        )
        .await
    {
        Ok(()) => Ok(Redirect::to("/sign-in").into_response()),
        Err(error) => account(chrome.refused(ACCOUNT, error)).await,
    }
}
