//! Cuts the lists of the clouds' models into pages.

use url::Url;

use crate::support::Call;

/// Every cloud may give fewer items than were asked for, so pages are small.
const PAGE_SIZE: usize = 2;

pub struct Page<'a, Item> {
    pub items: &'a [Item],
    /// The number of the next page, if there is one.
    pub next: Option<usize>,
}

/// Returns the page that a token asks for. Pages are numbered from 1, and a page's number is its
/// token.
pub fn page<'a, Item>(all: &'a [Item], token: Option<&str>) -> Page<'a, Item> {
    let number: usize = token.map_or(1, |token| token.parse().unwrap());
    let items = all.chunks(PAGE_SIZE).nth(number - 1).unwrap_or_default();
    let has_more = number * PAGE_SIZE < all.len();
    Page {
        items,
        next: has_more.then_some(number + 1),
    }
}

/// Links to another page of the same list, whose number goes in `parameter`. The link names another
/// host, which must not be followed, since the credentials would go along.
pub fn link_to_page(call: &Call, parameter: &str, number: usize) -> String {
    let mut parameters = call.parameters.clone();
    parameters.insert(parameter.to_owned(), number.to_string());

    let address = format!("https://elsewhere.invalid{}", call.path);
    Url::parse_with_params(&address, parameters).unwrap().into()
}
