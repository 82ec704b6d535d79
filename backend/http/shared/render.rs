//! Renders a page, and says how much its lists show.

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

use crate::http::shared::problem::Problem;
use crate::service::shared::error::Result;

/// How many rows a table shows at a time.
pub const ROWS: u32 = 50;

/// How many gaps a page lists.
pub const MOST_GAPS: usize = 20;

pub fn render(page: &impl Template) -> Result<Response> {
    let html = page.render().map_err(anyhow::Error::from)?;
    Ok(Html(html).into_response())
}

/// Renders a page that has a form. If the form was refused, the answer has that refusal's status.
pub fn render_form(page: &impl Template, refusal: Option<&Problem>) -> Result<Response> {
    let mut response = render(page)?;
    if let Some(problem) = refusal {
        *response.status_mut() = problem.status;
    }
    Ok(response)
}
