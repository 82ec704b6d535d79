//! The router: pages, REST, Grafana and monitoring.

pub mod access;
pub mod accounts;
pub mod advisories;
pub mod bills;
pub mod clusters;
pub mod costs;
pub mod grafana;
pub mod history;
pub mod nodes;
pub mod overview;
pub mod pools;
pub mod previews;
pub mod prices;
pub mod rest;
pub mod runtime;
pub mod shared;
pub mod site;
pub mod templates;

use std::sync::Arc;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Router, middleware};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::timeout::RequestBodyTimeoutLayer;

use crate::http::shared::{assets, auth, document, headers, proxy, request_id};
use crate::service::app::App;
use crate::service::shared::error::Error;

/// How long a request's body may stall.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub fn router(app: App) -> Router {
    let require_actor = middleware::from_fn_with_state(app.clone(), auth::require_actor);
    let (api, mut document) = rest::routes().split_for_parts();
    let (others, other_document) = runtime::metrics::public_routes()
        .merge(runtime::metrics::routes().layer(require_actor.clone()))
        .merge(
            grafana::routes()
                .layer(require_actor)
                .layer(middleware::map_response(grafana::show_problems)),
        )
        .split_for_parts();
    document.merge(other_document);
    let document = Arc::new(document::complete(document));
    others
        .route("/static/{*path}", get(assets::serve))
        .merge(rest::guard(api, &app, document.clone()))
        .merge(site::router(&app, document))
        .layer(CatchPanicLayer::custom(|_| {
            Error::Internal(anyhow::anyhow!("a handler panicked")).into_response()
        }))
        .layer(RequestBodyTimeoutLayer::new(LONGEST_PAUSE))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            proxy::see_through,
        ))
        .layer(middleware::map_response(headers::secure))
        .layer(middleware::from_fn(runtime::metrics::time_request))
        .layer(middleware::from_fn(request_id::enter))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .layer(middleware::map_request(request_id::drop_unusable))
        .layer(CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest))
        .with_state(app)
}
