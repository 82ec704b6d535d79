//! Asks Google's APIs for the next page of a list.

use url::{Url, form_urlencoded};

/// Returns the query string of `url` with a new page token. The last page gives an empty token,
/// and then there is no next query.
pub fn query_with_page_token(url: &Url, token: &str) -> Option<String> {
    if token.is_empty() {
        return None;
    }
    let other_parameters = url.query_pairs().filter(|(name, _)| name != "pageToken");
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(other_parameters)
        .append_pair("pageToken", token)
        .finish();
    Some(query)
}
