//! Asks Google's APIs for the next page of a list.

use url::Url;

use crate::collect::fetch;

/// The query of `url`, for the page of this token.
pub fn with_page_token(url: &Url, token: &str) -> Option<String> {
    let others = url.query_pairs().filter(|(name, _)| name != "pageToken");
    (!token.is_empty()).then(|| fetch::form(others.chain([("pageToken".into(), token.into())])))
}
