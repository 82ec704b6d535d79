//! Makes nodeledger's problem documents readable in Grafana.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::http::shared::problem::Problem;

/// Adds to a problem document the members that Grafana displays: `message` for a query, and `error`
/// for the connection test.
pub async fn show_problems(response: Response) -> Response {
    let Some(problem) = response.extensions().get::<Problem>() else {
        return response;
    };
    let mut body = json!(problem);
    body["message"] = json!(problem.detail);
    body["error"] = json!({"code": problem.status.as_u16(), "message": problem.detail});

    let (head, _old_body) = response.into_parts();
    (head, Json(body)).into_response()
}
