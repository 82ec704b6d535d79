//! Refuses a query parameter that a route does not take, since a mistyped filter must not silently
//! return everything. The OpenAPI document says what each route takes.

use axum::extract::Request;
use axum::http::Method;
use url::form_urlencoded;
use utoipa::openapi::path::{Operation, ParameterIn};
use utoipa::openapi::{OpenApi, RefOr};

use crate::domain::costs::query::label_prefix;
use crate::service::shared::error::{Error, Result};

/// `route` is a path of the document, such as `/api/v1/nodes/{id}`.
pub fn refuse_unknown(openapi: &OpenApi, route: &str, request: &Request) -> Result<()> {
    let Some(operation) = find_operation(openapi, route, request.method()) else {
        return Ok(());
    };
    let known = query_parameters(operation);

    let query = request.uri().query().unwrap_or_default();
    for (name, _) in form_urlencoded::parse(query.as_bytes()) {
        if !is_among(&name, &known) {
            return Err(unknown_parameter(&name, &known));
        }
    }
    Ok(())
}

fn find_operation<'a>(openapi: &'a OpenApi, route: &str, method: &Method) -> Option<&'a Operation> {
    let operations = openapi.paths.paths.get(route)?;
    match *method {
        Method::GET | Method::HEAD => operations.get.as_ref(),
        Method::POST => operations.post.as_ref(),
        Method::PUT => operations.put.as_ref(),
        Method::PATCH => operations.patch.as_ref(),
        Method::DELETE => operations.delete.as_ref(),
        _ => None,
    }
}

fn query_parameters(operation: &Operation) -> Vec<&str> {
    let mut names = Vec::new();
    for parameter in operation.parameters.iter().flatten() {
        if let RefOr::T(parameter) = parameter
            && parameter.parameter_in == ParameterIn::Query
        {
            names.push(parameter.name.as_str());
        }
    }
    names
}

fn is_among(name: &str, known: &[&str]) -> bool {
    // The document has one parameter, `label:KEY`, that stands for the labels of all keys.
    if let Some(prefix) = label_prefix(name) {
        return known.iter().any(|known| known.starts_with(prefix));
    }
    known.contains(&name)
}

fn unknown_parameter(name: &str, known: &[&str]) -> Error {
    let choices = if known.is_empty() {
        "none".to_owned()
    } else {
        known.join(", ")
    };
    let message = format!("is not a parameter of this route, which takes {choices}");
    Error::bad_parameter(name, message)
}
