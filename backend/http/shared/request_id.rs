//! Gives each request an id. Its reply has it in `X-Request-Id`, and so do its problem document,
//! its error page and its lines in the log.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;

use crate::http::shared::headers::header_text;

const HEADER: &str = "x-request-id";
const LONGEST_ID: usize = 64;

tokio::task_local! {
    static CURRENT: String;
}

/// The id of the request that is being handled.
pub fn current() -> String {
    CURRENT.try_with(String::clone).unwrap_or_default()
}

/// Runs `work` as a part of the request with this id. A spawned task needs this to keep the id.
pub async fn within<T>(id: String, work: impl Future<Output = T>) -> T {
    // A span of the highest level is there whatever the log's level is.
    let span = tracing::error_span!("request", %id);
    CURRENT.scope(id, work.instrument(span)).await
}

/// A proxy's id is kept, so that its log and nodeledger's agree. One that could forge a line in the
/// log is dropped, and the request then gets a new one.
pub async fn drop_unusable(mut request: Request) -> Request {
    let is_usable = request
        .headers()
        .get(HEADER)
        .is_some_and(|id| is_plain(id.as_bytes()));
    if !is_usable {
        request.headers_mut().remove(HEADER);
    }
    request
}

fn is_plain(id: &[u8]) -> bool {
    let has_only_plain_bytes = id
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
    has_only_plain_bytes && (1..=LONGEST_ID).contains(&id.len())
}

/// Makes the id in the request's header the current one.
pub async fn enter(request: Request, next: Next) -> Response {
    let id = header_text(request.headers(), HEADER).unwrap_or_default();
    within(id.to_owned(), next.run(request)).await
}
