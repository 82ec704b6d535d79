//! The router: pages, REST and health checks.

mod api;
mod assets;
mod auth;
mod cost_request;
mod extract;
mod headers;
mod pages;
mod problem;

use axum::{Router, extract::State, middleware, response::IntoResponse, routing::get};
use tower_http::{catch_panic::CatchPanicLayer, compression::CompressionLayer};

use crate::service::{App, Error, Result};

pub fn router(app: App) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/static/{*path}", get(assets::serve))
        .merge(api::router(&app))
        .merge(pages::router(&app))
        .layer(CatchPanicLayer::custom(|_| Error::Internal(anyhow::anyhow!("a handler panicked")).into_response()))
        .layer(middleware::map_response(headers::secure))
        .layer(CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest))
        .with_state(app)
}

async fn ready(State(app): State<App>) -> Result<&'static str> {
    app.check_database().await.map(|()| "ok\n")
}
