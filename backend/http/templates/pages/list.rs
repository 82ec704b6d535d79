//! The page that lists templates.

use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::page;
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::templates::kinds::KINDS;
use crate::domain::templates::view::{Template, TemplateFilter};
use crate::http::shared::extract::Query;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render;
use crate::http::shared::routing::get;
use crate::service::app::App;
use crate::service::shared::error::Result;

pub fn routes() -> Router<App> {
    Router::new().route("/templates", get(open))
}

#[derive(askama::Template)]
#[template(path = "templates/list.html")]
struct ListPage {
    layout: PageLayout,
    templates: page::Page<Template>,
    unseen_clusters: Vec<UnseenCluster>,
    cluster_names: Vec<String>,
    kinds: Vec<String>,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Query(filter): Query<TemplateFilter>,
) -> Result<Response> {
    let page = ListPage {
        templates: app
            .templates
            .list(&scope, &filter, &layout.page_request())
            .await?,
        unseen_clusters: app.clusters.unseen(&scope, &layout.places()).await?,
        cluster_names: app.clusters.names(&scope).await?,
        kinds: KINDS.iter().map(|kind| kind.name.to_owned()).collect(),
        layout,
    };
    render(&page)
}
