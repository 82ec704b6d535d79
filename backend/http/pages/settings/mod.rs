//! The pages under Settings.

mod access;
mod accounts;
mod capacity_labels;
mod cost_labels;
mod price_rules;
mod prices;

use axum::{
    Router,
    response::{Redirect, Response},
};

use super::{chrome::Chrome, confirmation::confirm};
use crate::{
    http::routing::get,
    service::{App, Result},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/settings", get(async || Redirect::to(prices::PATH)))
        .merge(prices::routes())
        .merge(price_rules::routes())
        .merge(cost_labels::routes())
        .merge(capacity_labels::routes())
        .merge(accounts::routes())
        .merge(access::routes())
}

/// Ends a form: back to the page at `path`, which shows `sentence`, or that page again with the reason for a refusal.
async fn conclude<T>(
    outcome: Result<T>,
    path: &str,
    sentence: &str,
    chrome: Chrome,
    page: impl AsyncFnOnce(Chrome) -> Result<Response>,
) -> Result<Response> {
    match outcome {
        Ok(_) => Ok(confirm(path, sentence)),
        Err(error) => page(chrome.refused(path, error)).await,
    }
}
