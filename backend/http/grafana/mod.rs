//! The routes under `/grafana`. They speak the protocols of Grafana's `simpod-json-datasource`, and
//! of the legacy SimpleJson plugin before it.
//!
//! A *target* is what a panel asks for: a metric or a table. A *frame* is one series or one table
//! of the answer.

mod annotations;
mod api;
mod catalog;
mod columns;
mod dimensions;
mod legacy_api;
mod metric_frames;
mod metrics;
mod notices;
mod panel;
mod problems;
mod request;
mod rows;
mod settings;
mod tables;
mod values;

pub use problems::show_problems;

use crate::http::shared::routing::Routes;

pub fn routes() -> Routes {
    api::routes().merge(legacy_api::routes())
}
