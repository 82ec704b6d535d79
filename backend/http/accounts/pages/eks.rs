//! The page that lists an AWS account's EKS clusters, and connects them.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::accounts::account::{CloudAccount, EksCluster};
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new().route(
        "/settings/cloud-accounts/{id}/clusters",
        get(open).merge(post(connect)),
    )
}

#[derive(Template)]
#[template(path = "accounts/eks.html")]
struct ClustersPage {
    layout: PageLayout,
    account: CloudAccount,
    /// This is `None` if AWS could not be asked.
    clusters: Option<Vec<EksCluster>>,
    /// The names of the clusters that nodeledger has.
    connected: Vec<String>,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    layout: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    show_clusters(&app, &scope, layout, &id).await
}

async fn show_clusters(
    app: &App,
    scope: &Scope,
    mut layout: PageLayout,
    account_id: &str,
) -> Result<Response> {
    let account = app.accounts.get(scope, account_id).await?;
    let clusters = match app.accounts.eks_clusters(scope, account_id).await {
        Ok(clusters) => Some(clusters),
        Err(error) => {
            // The page shows one refusal, and that of a form comes first.
            if layout.refusal.is_none() {
                layout.refusal = Some(error.into());
            }
            None
        }
    };
    let page = ClustersPage {
        layout,
        account,
        clusters,
        connected: app.clusters.names(scope).await?,
    };
    render_form(&page, page.layout.refusal.as_ref())
}

async fn connect(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    Form(chosen): Form<EksCluster>,
) -> Result<Response> {
    match app.clusters.connect_eks(&actor, &id, &chosen).await {
        Ok(cluster) => {
            let path = format!("/clusters/{}", cluster.id);
            Ok(confirm(path, "The cluster is connected."))
        }
        Err(error) => {
            let path = layout.here.path().to_owned();
            show_clusters(&app, &scope, layout.refused(&path, error), &id).await
        }
    }
}
