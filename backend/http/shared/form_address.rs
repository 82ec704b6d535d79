//! Leads from the address that a form is sent to back to the form's page. A browser opens such an
//! address when someone goes back, reloads, or restores a tab.

use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Redirect, Response};

use crate::http::shared::error::RequestError;
use crate::http::shared::link::Link;
use crate::service::shared::error::Error;

/// Answers a method that a route does not have.
pub async fn lead_to_page(method: Method, uri: Uri) -> Response {
    if method != Method::GET && method != Method::HEAD {
        return Error::from(RequestError::MethodNotAllowed(method)).into_response();
    }
    let page = Link::of(&uri).on(&page_of(uri.path()));
    Redirect::to(&page.to_string()).into_response()
}

/// The page that has the form which is sent to `path`.
fn page_of(path: &str) -> String {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    match segments.as_slice() {
        ["previews"] => "/templates".to_owned(),
        // The things that Settings lists have no pages of their own.
        ["settings", tab, _, ..] => format!("/settings/{tab}"),
        [parent @ .., _] => format!("/{}", parent.join("/")),
        [] => "/".to_owned(),
    }
}
