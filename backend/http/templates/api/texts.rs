//! The REST routes for texts that are not stored: starters, validation and conversion.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::Page;
use crate::domain::templates::check::{Target, Validation};
use crate::domain::templates::conversion::Conversion;
use crate::domain::templates::kind::Starter;
use crate::domain::templates::kinds::KINDS;
use crate::http::shared::extract::{JsonBody, Query};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::templates::requests::ConversionRequest;

const STARTERS: Export = Export {
    name: "starters",
    columns: "id title source",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_starters))
        .routes(documented!(validate_templates))
        .routes(documented!(convert_templates))
}

/// List starters
#[utoipa::path(
    get,
    path = "/templates/starters",
    tag = "Templates",
    params(Paging),
    responses((
        status = 200,
        description = "Texts to begin with.",
        content((Page<Starter> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_starters(Query(paging): Query<Paging>) -> Result<Response> {
    let starters = KINDS.iter().flat_map(|kind| kind.starters).collect();
    paging.reply_with(STARTERS, starters, |starter| starter.id.to_owned())
}

/// Templates to check, without storing them.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "source": "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: general\n",
})))]
struct ValidationRequest {
    source: String,
    /// The name or id of a cluster whose CRDs to use.
    cluster: Option<String>,
    /// By default, the last release that served a document's API version.
    #[schema(example = "0.27.0")]
    karpenter_version: Option<String>,
}

/// Validate templates
///
/// Nothing is stored.
#[utoipa::path(
    post,
    path = "/templates/validate",
    tag = "Templates",
    request_body = ValidationRequest,
    responses((
        status = 200,
        description = "Every error and warning, and the effective values.",
        body = Validation,
    )),
)]
async fn validate_templates(
    State(app): State<App>,
    scope: Scope,
    JsonBody(request): JsonBody<ValidationRequest>,
) -> Result<Json<Validation>> {
    let mut target = Target::default();
    if let Some(text) = &request.karpenter_version {
        let version = text
            .parse()
            .map_err(|fault| Invalid::field("karpenter_version", fault))?;
        target.karpenter = Some(version);
    }
    let cluster = request.cluster.as_deref();
    let validation = app
        .templates
        .validate(&scope, &request.source, cluster, target)
        .await?;
    Ok(Json(validation))
}

/// Convert templates to a newer API
///
/// Pools and their classes convert together. Nothing is stored. A 422 names what must be supplied.
#[utoipa::path(
    post,
    path = "/templates/convert",
    tag = "Templates",
    request_body = ConversionRequest,
    responses((
        status = 200,
        description = "The manifests, and a note for each field that was touched.",
        body = Conversion,
    )),
)]
async fn convert_templates(
    State(app): State<App>,
    JsonBody(request): JsonBody<ConversionRequest>,
) -> Result<Json<Conversion>> {
    let conversion = app.templates.convert(request).await?;
    Ok(Json(conversion))
}
