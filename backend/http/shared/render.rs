//! Renders a page, and says how much its lists show.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};

use crate::http::shared::problem::Problem;
use crate::service::shared::error::Result;

/// How many rows a table shows at a time.
pub const ROWS: u32 = 50;

/// How many gaps a page lists.
pub const MOST_GAPS: usize = 20;

/// Renders a page. If it shows a refused form, it has that refusal's status.
pub fn render(page: &impl Template, refusal: Option<&Problem>) -> Result<Response> {
    let html = page.render().map_err(anyhow::Error::from)?;
    let status = refusal.map_or(StatusCode::OK, |problem| problem.status);
    Ok((status, Html(html)).into_response())
}
