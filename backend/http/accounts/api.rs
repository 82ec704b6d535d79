//! The REST routes for cloud accounts, and for the EKS clusters that they have.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::accounts::account::{CloudAccount, EksCluster, NewCloudAccount};
use crate::domain::base::page::Page;
use crate::domain::clusters::cluster::Cluster;
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::{JsonBody, Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::accounts::service::StoredCredentials;
use crate::service::app::App;
use crate::service::shared::error::Result;

const ACCOUNTS: Export = Export {
    name: "cloud-accounts",
    columns: "id name cloud scope regions role_arn has_credentials created_at",
};
const CLUSTERS: Export = Export {
    name: "eks-clusters",
    columns: "region name",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_accounts, add_account))
        .routes(documented!(replace_account, delete_account))
        .routes(documented!(list_eks_clusters, connect_eks_cluster))
}

/// List cloud accounts
///
/// For admins. `/jobs` says how reading each one goes.
#[utoipa::path(
    get,
    path = "/cloud-accounts",
    tag = "Cloud accounts",
    params(Paging),
    responses((
        status = 200,
        description = "Accounts, by name.",
        content((Page<CloudAccount> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_accounts(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let accounts = app.accounts.list(&scope).await?;
    paging.reply_with(ACCOUNTS, accounts, |account| account.name.clone())
}

/// Add a cloud account
///
/// For admins.
#[utoipa::path(
    post,
    path = "/cloud-accounts",
    tag = "Cloud accounts",
    request_body = NewCloudAccount,
    responses((status = 201, description = "The account.", body = CloudAccount)),
)]
async fn add_account(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<NewCloudAccount>,
) -> Result<(StatusCode, Json<CloudAccount>)> {
    let account = app.accounts.add(&actor, &new).await?;
    Ok((StatusCode::CREATED, Json(account)))
}

/// Replace a cloud account's settings and credentials
///
/// For admins. Without `credentials`, the stored ones stay.
#[utoipa::path(
    put,
    path = "/cloud-accounts/{id}",
    tag = "Cloud accounts",
    params(("id" = String, Path, description = "Its id or name.")),
    request_body = NewCloudAccount,
    responses((status = 200, description = "The account.", body = CloudAccount)),
)]
async fn replace_account(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
    JsonBody(new): JsonBody<NewCloudAccount>,
) -> Result<Json<CloudAccount>> {
    let stored = if new.credentials.is_some() {
        StoredCredentials::Remove
    } else {
        StoredCredentials::Keep
    };
    let account = app.accounts.replace(&actor, &id, &new, stored).await?;
    Ok(Json(account))
}

/// Delete a cloud account
///
/// For admins. What it has told of nodes is kept.
#[utoipa::path(
    delete,
    path = "/cloud-accounts/{id}",
    tag = "Cloud accounts",
    params(("id" = String, Path, description = "Its id or name.")),
    responses((status = 204, description = "It is deleted.")),
)]
async fn delete_account(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.accounts.delete(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List an AWS account's EKS clusters
///
/// For admins. It asks AWS.
#[utoipa::path(
    get,
    path = "/cloud-accounts/{id}/clusters",
    tag = "Cloud accounts",
    params(("id" = String, Path, description = "Its id or name."), Paging),
    responses((
        status = 200,
        description = "Clusters, by region and name.",
        content((Page<EksCluster> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_eks_clusters(
    State(app): State<App>,
    scope: Scope,
    _: Admin,
    Segment(id): Segment,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let clusters = app.accounts.eks_clusters(&scope, &id).await?;
    paging.reply_with(CLUSTERS, clusters, |cluster| {
        (cluster.region.clone(), cluster.name.clone())
    })
}

/// Connect an EKS cluster with an account's credentials
///
/// For admins. The account's IAM identity needs an access entry in the cluster.
#[utoipa::path(
    post,
    path = "/cloud-accounts/{id}/clusters",
    tag = "Cloud accounts",
    params(("id" = String, Path, description = "Its id or name.")),
    request_body = EksCluster,
    responses((status = 201, description = "The cluster.", body = Cluster)),
)]
async fn connect_eks_cluster(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
    JsonBody(cluster): JsonBody<EksCluster>,
) -> Result<(StatusCode, Json<Cluster>)> {
    let connected = app.clusters.connect_eks(&actor, &id, &cluster).await?;
    Ok((StatusCode::CREATED, Json(connected)))
}
