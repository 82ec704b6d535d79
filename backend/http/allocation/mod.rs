//! The routes for the rules that name workloads.

pub mod rules_api;
pub mod rules_page;

use crate::http::shared::registry::Registry;

pub fn register(registry: Registry) -> Registry {
    registry
        .api(rules_api::routes())
        .pages(rules_page::routes())
}
