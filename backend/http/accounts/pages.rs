//! Cloud accounts, and connecting their EKS clusters.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::actor::Actor;
use crate::domain::access::scope::Scope;
use crate::domain::accounts::account::{CloudAccount, EksCluster, NewCloudAccount};
use crate::domain::accounts::credentials::{self, AccountCredentials};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::job::Job;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form, Label, Typed, relabel, without_id};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::service::accounts::service::StoredCredentials;
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/cloud-accounts";

const LABELS: &[Label] = &[
    Label {
        field: "name",
        text: "Name",
    },
    Label {
        field: "regions",
        text: "Regions",
    },
    Label {
        field: "role_arn",
        text: "Role to assume",
    },
    Label {
        field: "scope",
        text: "Subscription or project id",
    },
    Label {
        field: "credentials",
        text: "Credentials",
    },
];

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(open).merge(post(save)))
        .route(
            "/settings/cloud-accounts/{id}/clusters",
            get(clusters).merge(post(connect)),
        )
        .route("/settings/cloud-accounts/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "accounts/list.html")]
struct AccountsPage {
    chrome: PageLayout,
    accounts: Vec<CloudAccount>,
    jobs: Vec<Job>,
    /// The form's cloud.
    cloud: Cloud,
    typed: Typed,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    chrome: PageLayout,
) -> Result<Response> {
    let mut typed = Typed::default();
    let accounts = app.accounts.list(&scope).await?;
    if let Some(account) = accounts
        .iter()
        .find(|account| account.id.to_string() == chrome.here.get("edit"))
    {
        typed.0.insert("id".to_owned(), account.id.to_string());
        typed
            .0
            .insert("cloud".to_owned(), account.cloud.to_string());
        for (name, value) in settings_of(account) {
            typed.0.insert(format!("shown_{name}"), value.clone());
            typed.0.insert(name.to_owned(), value);
        }
    }
    page(&app, &scope, chrome, typed).await
}

async fn page(app: &App, scope: &Scope, chrome: PageLayout, typed: Typed) -> Result<Response> {
    let cloud = typed
        .get("cloud")
        .parse()
        .or(chrome.here.get("cloud").parse())
        .unwrap_or(Cloud::Aws);
    let page = AccountsPage {
        chrome,
        accounts: app.accounts.list(scope).await?,
        jobs: app.background.jobs(scope).await?,
        cloud,
        typed,
    };
    render(&page, page.chrome.refusal.as_ref())
}

impl AccountsPage {
    fn jobs_of(&self, account: &CloudAccount) -> Vec<&Job> {
        let keys = account.job_keys();
        self.jobs
            .iter()
            .filter(|job| job.kind == "inventory" && keys.contains(&job.key))
            .collect()
    }

    fn edits_stored_credentials(&self) -> bool {
        self.accounts.iter().any(|account| {
            account.has_credentials && account.id.to_string() == self.typed.get("id")
        })
    }

    /// Whether a refused form had this credential. Its value is never sent back, so the form insists on it again.
    fn must_enter_again(&self, credential: &str) -> bool {
        self.typed.filled(credential).is_some()
    }

    fn must_enter_any_again(&self) -> bool {
        credentials::names(self.cloud)
            .iter()
            .any(|name| self.must_enter_again(name))
    }
}

/// The form's text fields, each with the account's value.
fn settings_of(account: &CloudAccount) -> Vec<(&'static str, String)> {
    vec![
        ("name", account.name.clone()),
        ("regions", account.regions.join(" ")),
        ("scope", account.scope.clone().unwrap_or_default()),
        ("role_arn", account.role_arn.clone().unwrap_or_default()),
    ]
}

async fn save(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    chrome: PageLayout,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let saved = match typed.filled("id") {
        Some(id) => edit(&app, &scope, &actor, id, &typed).await,
        None => add(&app, &actor, &typed).await,
    };
    match saved {
        Ok(account) => Ok(confirm(
            PATH,
            &format!("The account {} is saved.", account.name),
        )),
        Err(error) => {
            page(
                &app,
                &scope,
                chrome.refused(PATH, relabel(error, LABELS)),
                typed,
            )
            .await
        }
    }
}

async fn add(app: &App, actor: &Actor, typed: &Typed) -> Result<CloudAccount> {
    app.accounts.add(actor, &read_account(typed)?).await
}

/// Changes only the fields that were changed in the form, so that another admin's edit is not undone.
async fn edit(
    app: &App,
    scope: &Scope,
    actor: &Actor,
    id: &str,
    typed: &Typed,
) -> Result<CloudAccount> {
    let mut merged = Typed(typed.0.clone());
    for (name, current) in settings_of(&app.accounts.get(scope, id).await?) {
        let is_unchanged = typed.get(name) == typed.get(&format!("shown_{name}"));
        if is_unchanged {
            merged.0.insert(name.to_owned(), current);
        }
    }
    let stored = match typed.filled("remove_credentials") {
        Some(_) => StoredCredentials::Remove,
        None => StoredCredentials::Keep,
    };
    app.accounts
        .replace(actor, id, &read_account(&merged)?, stored)
        .await
}

fn read_account(typed: &Typed) -> Result<NewCloudAccount> {
    let cloud: Cloud = typed
        .get("cloud")
        .parse()
        .map_err(|fault: String| Invalid::field("cloud", fault))?;
    let mut given = AccountCredentials::new();
    for name in credentials::names(cloud) {
        if let Some(value) = typed.filled(name) {
            given.insert(name.to_owned(), value.to_owned());
        }
    }
    Ok(NewCloudAccount {
        name: typed.get("name").to_owned(),
        cloud,
        scope: typed.filled("scope").map(str::to_owned),
        regions: typed
            .get("regions")
            .replace(',', " ")
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
        role_arn: typed.filled("role_arn").map(str::to_owned),
        credentials: Some(given),
    })
}

async fn delete(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.accounts.delete(&actor, &id).await {
        Ok(()) => Ok(confirm(PATH, "The account is deleted.")),
        Err(error) => {
            page(
                &app,
                &scope,
                chrome.refused(PATH, without_id(error, "account")),
                Typed::default(),
            )
            .await
        }
    }
}

#[derive(Template)]
#[template(path = "accounts/eks.html")]
struct ClustersPage {
    chrome: PageLayout,
    account: CloudAccount,
    /// `None` if AWS could not be asked.
    clusters: Option<Vec<EksCluster>>,
    connected: Vec<String>,
}

async fn clusters(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    mut chrome: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    let account = app.accounts.get(&scope, &id).await?;
    let clusters = match app.accounts.eks_clusters(&scope, &id).await {
        Ok(clusters) => Some(clusters),
        Err(error) => {
            chrome.refusal.get_or_insert_with(|| error.into());
            None
        }
    };
    let page = ClustersPage {
        chrome,
        account,
        clusters,
        connected: app.clusters.names(&scope).await?,
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn connect(
    State(app): State<App>,
    admin: Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    Form(cluster): Form<EksCluster>,
) -> Result<Response> {
    match app.clusters.connect_eks(&admin.0, &id, &cluster).await {
        Ok(cluster) => Ok(confirm(
            format!("/clusters/{}", cluster.id),
            "The cluster is connected.",
        )),
        Err(error) => {
            let path = chrome.here.path().to_owned();
            clusters(
                State(app),
                Scope::of(&chrome.actor),
                admin,
                chrome.refused(&path, error),
                Segment(id),
            )
            .await
        }
    }
}
