//! The page that connects a cluster by its kubeconfig.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::clusters::requests::NewCluster;
use crate::service::shared::error::Result;

const PATH: &str = "/clusters/connect";

pub fn routes() -> Router<App> {
    Router::new().route(PATH, get(open).merge(post(connect)))
}

#[derive(Template)]
#[template(path = "clusters/connect.html")]
struct ConnectPage {
    layout: PageLayout,
    typed: TypedCluster,
    /// Whether no cluster is connected yet.
    is_first: bool,
}

/// What a refused form shows again. The kubeconfig holds credentials, and is never sent back.
#[derive(Default)]
struct TypedCluster {
    name: String,
    context: String,
}

async fn open(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    show_form(&app, &scope, layout, TypedCluster::default()).await
}

async fn show_form(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    typed: TypedCluster,
) -> Result<Response> {
    let page = ConnectPage {
        layout,
        typed,
        is_first: app.clusters.names(scope).await?.is_empty(),
    };
    render_form(&page, page.layout.refusal.as_ref())
}

async fn connect(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Form(mut new): Form<NewCluster>,
) -> Result<Response> {
    // A field that was left blank asks for its default.
    new.name = unless_blank(new.name);
    new.context = unless_blank(new.context).map(|context| context.trim().to_owned());

    match app.clusters.connect(&actor, &new).await {
        Ok(cluster) => {
            let path = format!("/clusters/{}", cluster.id);
            Ok(confirm(path, "The cluster is connected."))
        }
        Err(error) => {
            let typed = TypedCluster {
                name: new.name.unwrap_or_default(),
                context: new.context.unwrap_or_default(),
            };
            show_form(&app, &scope, layout.refused(PATH, error), typed).await
        }
    }
}

fn unless_blank(field: Option<String>) -> Option<String> {
    field.filter(|text| !text.trim().is_empty())
}
