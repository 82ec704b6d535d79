//! The pages on which admins add, change and remove users.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::domain::access::actor::{Role, Token, User};
use crate::domain::access::scope::Scope;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::{render, render_form};
use crate::http::shared::routing::{get, post};
use crate::service::access::users::{NewUser, UserChange};
use crate::service::app::App;
use crate::service::shared::error::{ErrorKind, Result};

const PATH: &str = "/settings/users";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(open).merge(post(add)))
        .route("/settings/users/{id}", post(change))
        .route(
            "/settings/users/{id}/remove",
            get(open_removal).merge(post(remove)),
        )
}

#[derive(Template)]
#[template(path = "access/users.html")]
struct UsersPage {
    layout: PageLayout,
    users: Vec<User>,
    tokens: Vec<Token>,
    typed: TypedUser,
}

/// What a refused form held, but for its password.
#[derive(Default)]
struct TypedUser {
    /// The name of the user to add.
    name: String,
    /// The role of the user to add.
    role: Option<Role>,
    /// The id of the existing user who was to be changed.
    changed_user: String,
    /// The role that was chosen for that user.
    changed_role: Option<Role>,
}

impl UsersPage {
    fn token_names(&self, user: &User) -> Vec<&str> {
        let owned = self.tokens.iter().filter(|token| token.belongs_to(user));
        owned.map(|token| token.name.as_str()).collect()
    }

    /// The role that is selected in a user's form.
    fn chosen_role(&self, user: &User) -> Role {
        match self.typed.changed_role {
            Some(role) if self.typed.changed_user == user.id.to_string() => role,
            _ => user.role,
        }
    }
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    layout: PageLayout,
) -> Result<Response> {
    show_users(&app, &scope, layout, TypedUser::default()).await
}

async fn show_users(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    typed: TypedUser,
) -> Result<Response> {
    let page = UsersPage {
        layout,
        users: app.users.list(scope).await?,
        tokens: app.tokens.list(scope).await?,
        typed,
    };
    render_form(&page, page.layout.refusal.as_ref())
}

async fn add(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Form(new): Form<NewUser>,
) -> Result<Response> {
    match app.users.add(&actor, &new).await {
        Ok(_) => Ok(confirm(PATH, "The user is added.")),
        Err(error) => {
            let typed = TypedUser {
                name: new.name,
                role: Some(new.role),
                ..TypedUser::default()
            };
            show_users(&app, &scope, layout.refused(PATH, error), typed).await
        }
    }
}

#[derive(Deserialize)]
struct ChangeForm {
    /// The role that the page showed.
    shown_role: Option<Role>,
    role: Option<Role>,
    password: Option<String>,
}

impl ChangeForm {
    fn into_change(self) -> UserChange {
        // Another admin may have changed the role since the page was shown. Sending the shown role
        // back must not undo that.
        let is_role_chosen = self.role != self.shown_role;
        UserChange {
            role: if is_role_chosen { self.role } else { None },
            password: self.password.filter(|password| !password.is_empty()),
        }
    }
}

async fn change(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    Form(form): Form<ChangeForm>,
) -> Result<Response> {
    let change = form.into_change();
    match app.users.change(&actor, &id, &change).await {
        Ok(_) => Ok(confirm(PATH, "The change is saved.")),
        Err(error) => {
            let typed = TypedUser {
                changed_user: id,
                changed_role: change.role,
                ..TypedUser::default()
            };
            show_users(&app, &scope, layout.refused(PATH, error), typed).await
        }
    }
}

#[derive(Template)]
#[template(path = "access/remove_user.html")]
struct RemovalPage {
    layout: PageLayout,
    user: User,
    /// The tokens that would end with the user.
    tokens: Vec<Token>,
}

/// Asks what is to become of a user's tokens before the user is removed.
async fn open_removal(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    layout: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    let user = match app.users.get(&scope, &id).await {
        Ok(user) => user,
        // Going back in the browser after the removal leads here.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(Redirect::to(PATH).into_response());
        }
        Err(error) => return Err(error),
    };
    let mut tokens = app.tokens.list(&scope).await?;
    tokens.retain(|token| token.belongs_to(&user));
    let page = RemovalPage {
        layout,
        user,
        tokens,
    };
    render(&page)
}

async fn remove(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.users.remove(&actor, &id).await {
        Ok(_) => Ok(confirm(PATH, "The user is removed.")),
        Err(error) => {
            let layout = layout.refused(PATH, error);
            show_users(&app, &scope, layout, TypedUser::default()).await
        }
    }
}
