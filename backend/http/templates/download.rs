//! Sends the text of a template or of a preview as a file.

use axum::http::header;
use axum::response::{IntoResponse, Response};

use crate::service::shared::download::Download;

pub fn as_attachment(file: Download) -> Response {
    let disposition = format!("attachment; filename=\"{}\"", file.file_name);
    let headers = [
        (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    (headers, file.text).into_response()
}
