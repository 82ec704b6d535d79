//! The router: pages, REST, Grafana and monitoring.

pub mod access;
pub mod accounts;
pub mod advisories;
pub mod allocation;
pub mod bills;
pub mod clusters;
pub mod costs;
pub mod demo;
pub mod findings;
pub mod grafana;
pub mod history;
pub mod nodes;
pub mod overview;
pub mod plans;
pub mod pools;
pub mod previews;
pub mod prices;
pub mod rest;
pub mod runtime;
pub mod search;
pub mod shared;
pub mod site;
pub mod templates;
pub mod workloads;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state, map_request, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tower_http::CompressionLevel;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::timeout::RequestBodyTimeoutLayer;

use crate::http::runtime::{health, metrics, request_times};
use crate::http::shared::registry::Registry;
use crate::http::shared::routing::Routes;
use crate::http::shared::{assets, auth, document, headers, proxy, request_id};
use crate::service::app::App;
use crate::service::shared::error::Error;

/// Every feature that has routes. Each registers its own API and pages.
const FEATURES: &[fn(Registry) -> Registry] = &[
    overview::register,
    findings::register,
    clusters::register,
    pools::register,
    nodes::register,
    workloads::register,
    history::register,
    costs::register,
    bills::register,
    prices::register,
    accounts::register,
    templates::register,
    previews::register,
    plans::register,
    advisories::register,
    allocation::register,
    search::register,
    access::register,
    runtime::register,
    demo::register,
];

/// How long a request's body may stall.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub fn router(app: App) -> Router {
    let mut registry = Registry::default();
    for register in FEATURES {
        registry = register(registry);
    }

    // One OpenAPI document describes both the REST API and the routes for other programs.
    let (api, mut openapi) = rest::under_prefix(registry.api).split_for_parts();
    let (integrations, integrations_openapi) = integrations(&app).split_for_parts();
    openapi.merge(integrations_openapi);
    let openapi = Arc::new(document::complete(openapi));

    let routes = integrations
        .route("/static/{*path}", get(assets::serve))
        .merge(rest::router(api, &app, openapi.clone()))
        .merge(site::router(registry.site, &app, openapi));
    with_common_layers(routes, &app).with_state(app)
}

/// The routes whose form another program sets: Kubernetes' probes, Prometheus and Grafana.
fn integrations(app: &App) -> Routes {
    let require_actor = from_fn_with_state(app.clone(), auth::require_actor);
    let for_prometheus = metrics::routes().layer(require_actor.clone());
    let for_grafana = grafana::routes()
        .layer(require_actor)
        .layer(map_response(grafana::show_problems));
    health::routes().merge(for_prometheus).merge(for_grafana)
}

/// Adds what every request passes through. A request meets the last layer first.
fn with_common_layers(routes: Router<App>, app: &App) -> Router<App> {
    routes
        .layer(CatchPanicLayer::custom(reply_to_panic))
        .layer(RequestBodyTimeoutLayer::new(LONGEST_PAUSE))
        .layer(from_fn_with_state(app.clone(), proxy::see_through))
        .layer(map_response(headers::secure))
        .layer(from_fn(request_times::measure))
        .layer(from_fn(request_id::enter))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .layer(map_request(request_id::drop_unusable))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
}

fn reply_to_panic(_payload: Box<dyn Any + Send>) -> Response {
    Error::Internal(anyhow::anyhow!("a handler panicked")).into_response()
}
