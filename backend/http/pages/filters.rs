//! A page whose address has a bad filter is shown without it, so that a stale link still leads somewhere.

use axum::{
    body::Body,
    extract::Request,
    http::{Method, StatusCode},
    middleware::Next,
    response::Response,
};

use super::link::Link;
use crate::http::problem::Problem;

/// More bad filters than this give the error page.
const MOST_FAULTS: usize = 5;

/// Tells the page which filters were left out, and why.
#[derive(Clone)]
pub struct LeftOut(pub Problem);

pub async fn leave_out_refused(request: Request, next: Next) -> Response {
    if request.method() != Method::GET {
        return next.run(request).await;
    }
    let (mut parts, mut faults) = (request.into_parts().0, Vec::new());
    loop {
        let mut response = next.clone().run(Request::from_parts(parts.clone(), Body::empty())).await;
        let here = Link::of(&parts.uri);
        let problem =
            response.extensions().get::<Problem>().filter(|problem| problem.status == StatusCode::BAD_REQUEST);
        let retry = problem.filter(|_| faults.len() < MOST_FAULTS).and_then(|problem| {
            let fault = problem.errors.first()?;
            let field = fault.field.as_deref().filter(|field| !here.get(field).is_empty())?;
            Some((fault.to_string(), here.with(field, "").to_string().parse().ok()?))
        });
        let Some((fault, without)) = retry else {
            if !faults.is_empty() && response.status().is_success() {
                *response.status_mut() = StatusCode::BAD_REQUEST;
            }
            return response;
        };
        faults.push(fault);
        parts.uri = without;
        let detail = format!("Not applied: {}", faults.join("; "));
        parts.extensions.insert(LeftOut(Problem::new(StatusCode::BAD_REQUEST, detail)));
    }
}
