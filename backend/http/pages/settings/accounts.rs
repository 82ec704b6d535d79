//! Cloud accounts, and connecting their EKS clusters.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};

use super::conclude;
use crate::{
    domain::{
        classify::Cloud,
        inventory::{CloudAccount, EksCluster, NewCloudAccount},
        job::Job,
    },
    http::{
        auth::Admin,
        extract::Segment,
        pages::{
            chrome::Chrome,
            form::{Button, Form, Typed},
            render, show,
        },
    },
    service::{App, Result},
};

const PATH: &str = "/settings/cloud-accounts";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(async |app, _: Admin, chrome| page(app, chrome, Typed::default()).await).post(save))
        .route("/settings/cloud-accounts/{id}/clusters", get(clusters).post(connect))
        .route("/settings/cloud-accounts/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/cloud_accounts.html")]
struct AccountsPage {
    chrome: Chrome,
    accounts: Vec<CloudAccount>,
    jobs: Vec<Job>,
    /// The form's cloud.
    cloud: Cloud,
    typed: Typed,
}

async fn page(State(app): State<App>, chrome: Chrome, mut typed: Typed) -> Result<Response> {
    let accounts = app.accounts().await?;
    if let Some(account) = accounts.iter().find(|account| account.id.to_string() == chrome.here.get("edit")) {
        let known = [
            ("id", account.id.to_string()),
            ("cloud", account.cloud.to_string()),
            ("name", account.name.clone()),
            ("regions", account.regions.join(" ")),
        ];
        let optional = [("scope", &account.scope), ("role_arn", &account.role_arn)]
            .map(|(name, value)| (name, value.clone().unwrap_or_default()));
        typed.0.extend(known.into_iter().chain(optional).map(|(name, value)| (name.to_owned(), value)));
    }
    let cloud = typed.get("cloud").parse().or(chrome.here.get("cloud").parse()).unwrap_or(Cloud::Aws);
    let page = AccountsPage { chrome, accounts, jobs: app.jobs().await?, cloud, typed };
    render(&page, page.chrome.refusal.as_ref())
}

impl AccountsPage {
    fn jobs_of(&self, account: &CloudAccount) -> Vec<&Job> {
        self.jobs
            .iter()
            .filter(|job| job.kind == "inventory" && account.jobs().iter().any(|(key, _)| *key == job.key))
            .collect()
    }
}

async fn save(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let filled = |name: &str| Some(typed.get(name).to_owned()).filter(|value| !value.is_empty());
    let cloud = typed.get("cloud").parse().unwrap_or(Cloud::Oci);
    let new = NewCloudAccount {
        name: typed.get("name").to_owned(),
        cloud,
        scope: filled("scope"),
        regions: typed.get("regions").replace(',', " ").split_whitespace().map(str::to_owned).collect(),
        role_arn: filled("role_arn"),
        credentials: cloud.secrets().0.iter().filter_map(|name| Some((name.to_string(), filled(name)?))).collect(),
    };
    let outcome = app.save_account(&actor, filled("id").as_deref(), &new).await;
    conclude(outcome, PATH, chrome, |chrome| page(State(app), chrome, typed)).await
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    conclude(app.delete_account(&actor, &id).await, PATH, chrome, |chrome| page(State(app), chrome, Typed::default()))
        .await
}

#[derive(Template)]
#[template(path = "settings/eks.html")]
struct ClustersPage {
    chrome: Chrome,
    account: CloudAccount,
    clusters: Vec<EksCluster>,
    connected: Vec<String>,
}

async fn clusters(State(app): State<App>, _: Admin, chrome: Chrome, Segment(id): Segment) -> Result<Response> {
    let page = ClustersPage {
        chrome,
        account: app.account(&id).await?,
        clusters: app.eks_clusters(&id).await?,
        connected: app.names(None).await?.0,
    };
    render(&page, page.chrome.refusal.as_ref())
}

async fn connect(
    State(app): State<App>,
    admin: Admin,
    chrome: Chrome,
    Segment(id): Segment,
    Form(cluster): Form<EksCluster>,
) -> Result<Response> {
    match app.connect_eks_cluster(&admin.0, &id, &cluster).await {
        Ok(cluster) => Ok(Redirect::to(&format!("/clusters/{}", cluster.id)).into_response()),
        Err(error) => {
            let path = chrome.here.path().to_owned();
            clusters(State(app), admin, chrome.refused(&path, error), Segment(id)).await
        }
    }
}
