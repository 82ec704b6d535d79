//! The REST route for the overview of the fleet.

use axum::Json;
use axum::extract::State;

use crate::domain::access::scope::Scope;
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::overview::service::Overview;
use crate::service::shared::error::Result;

pub fn routes() -> Routes {
    Routes::default().routes(documented!(get_overview))
}

/// The fleet in figures, and what needs attention
#[utoipa::path(
    get,
    path = "/overview",
    tag = "Fleet",
    responses((status = 200, description = "The fleet now.", body = Overview)),
)]
async fn get_overview(State(app): State<App>, scope: Scope) -> Result<Json<Overview>> {
    let overview = app.overview.get(&scope).await?;
    Ok(Json(overview))
}
