//! The page that lists cloud accounts, and adds, edits and deletes them.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::actor::Actor;
use crate::domain::access::scope::Scope;
use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::credentials;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::job::Job;
use crate::http::accounts::pages::form;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form, Typed, relabel, without_id};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::service::accounts::service::StoredCredentials;
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/cloud-accounts";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(open).merge(post(save)))
        .route("/settings/cloud-accounts/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "accounts/list.html")]
struct AccountsPage {
    layout: PageLayout,
    accounts: Vec<CloudAccount>,
    jobs: Vec<Job>,
    /// The cloud whose fields the form has.
    cloud: Cloud,
    typed: Typed,
}

impl AccountsPage {
    /// The jobs that read an account.
    fn jobs_of(&self, account: &CloudAccount) -> Vec<&Job> {
        let keys = account.job_keys();
        self.jobs
            .iter()
            .filter(|job| job.kind == "inventory" && keys.contains(&job.key))
            .collect()
    }

    /// Whether the form edits an account that has stored credentials.
    fn edits_stored_credentials(&self) -> bool {
        let edited = find(&self.accounts, self.typed.get("id"));
        edited.is_some_and(|account| account.has_credentials)
    }

    /// Whether a refused form had this credential. Its value is never sent back to the browser, so
    /// the form insists on it again.
    fn must_enter_again(&self, credential: &str) -> bool {
        self.typed.filled(credential).is_some()
    }

    fn must_enter_any_again(&self) -> bool {
        let names = credentials::names(self.cloud);
        names.iter().any(|name| self.must_enter_again(name))
    }
}

fn find<'a>(accounts: &'a [CloudAccount], id: &str) -> Option<&'a CloudAccount> {
    accounts.iter().find(|account| account.id.to_string() == id)
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    layout: PageLayout,
) -> Result<Response> {
    let accounts = app.accounts.list(&scope).await?;
    let typed = match find(&accounts, layout.here.get("edit")) {
        Some(account) => form::filled_with(account),
        None => Typed::default(),
    };
    show_accounts(&app, &scope, layout, typed).await
}

async fn show_accounts(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    typed: Typed,
) -> Result<Response> {
    let cloud_of_form = typed.get("cloud").parse().ok();
    let cloud_of_address = layout.here.get("cloud").parse().ok();
    let page = AccountsPage {
        accounts: app.accounts.list(scope).await?,
        jobs: app.background.jobs(scope).await?,
        cloud: cloud_of_form.or(cloud_of_address).unwrap_or(Cloud::Aws),
        layout,
        typed,
    };
    render_form(&page, page.layout.refusal.as_ref())
}

async fn save(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let outcome = match typed.filled("id") {
        Some(id) => edit(&app, &scope, &actor, id, &typed).await,
        None => add(&app, &actor, &typed).await,
    };
    match outcome {
        Ok(account) => {
            let sentence = format!("The account {} is saved.", account.name);
            Ok(confirm(PATH, &sentence))
        }
        Err(error) => {
            let layout = layout.refused(PATH, relabel(error, form::LABELS));
            show_accounts(&app, &scope, layout, typed).await
        }
    }
}

async fn add(app: &App, actor: &Actor, typed: &Typed) -> Result<CloudAccount> {
    let new = form::read(typed)?;
    app.accounts.add(actor, &new).await
}

async fn edit(
    app: &App,
    scope: &Scope,
    actor: &Actor,
    id: &str,
    typed: &Typed,
) -> Result<CloudAccount> {
    let stored = app.accounts.get(scope, id).await?;
    let edited = form::read_edit(typed, &stored)?;
    let credentials = match typed.filled("remove_credentials") {
        Some(_) => StoredCredentials::Remove,
        None => StoredCredentials::Keep,
    };
    app.accounts.replace(actor, id, &edited, credentials).await
}

async fn delete(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.accounts.delete(&actor, &id).await {
        Ok(()) => Ok(confirm(PATH, "The account is deleted.")),
        Err(error) => {
            let layout = layout.refused(PATH, without_id(error, "account"));
            show_accounts(&app, &scope, layout, Typed::default()).await
        }
    }
}
