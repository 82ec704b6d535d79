//! The router: pages, REST, Grafana and monitoring.

mod api;
mod assets;
mod auth;
mod cost_request;
mod document;
mod extract;
mod grafana;
mod headers;
mod monitoring;
mod pages;
mod plain_words;
mod problem;
mod proxy;
mod query_string;
mod routing;

use std::{sync::Arc, time::Duration};

use axum::{Router, middleware, response::IntoResponse, routing::get};
use tower_http::{
    catch_panic::CatchPanicLayer, compression::CompressionLayer, timeout::RequestBodyTimeoutLayer,
};

use crate::service::{App, Error};

/// How long a request's body may stall.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub fn router(app: App) -> Router {
    let require_actor = middleware::from_fn_with_state(app.clone(), auth::require_actor);
    let (api, mut document) = api::routes().split_for_parts();
    let (others, other_document) = monitoring::public_routes()
        .merge(monitoring::routes().layer(require_actor.clone()))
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
        .merge(api::guard(api, &app, document.clone()))
        .merge(pages::router(&app, document))
        .layer(CatchPanicLayer::custom(|_| {
            Error::Internal(anyhow::anyhow!("a handler panicked")).into_response()
        }))
        .layer(RequestBodyTimeoutLayer::new(LONGEST_PAUSE))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            proxy::see_through,
        ))
        .layer(middleware::map_response(headers::secure))
        .layer(middleware::from_fn(monitoring::time_request))
        .layer(CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest))
        .with_state(app)
}
