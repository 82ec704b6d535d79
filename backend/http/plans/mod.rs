//! The routes that ask what Karpenter would do, and the tables that show a plan.

pub mod api;
pub mod page;
pub mod tables;

use crate::http::shared::registry::Registry;

pub fn register(registry: Registry) -> Registry {
    registry.api(api::routes()).pages(page::routes())
}
