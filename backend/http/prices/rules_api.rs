//! The REST routes for price rules: discounts, rates and fees.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::prices::rule::{NewPriceRule, PriceRule};
use crate::http::shared::auth::Admin;
use crate::http::shared::extract::{JsonBody, Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::shared::error::Result;

const RULES: Export = Export {
    name: "price-rules",
    columns: "id cloud cluster discount_percent per_core per_gib per_gpu currency valid_from \
        valid_to created_by per_cluster fee_name",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_price_rules, add_price_rule))
        .routes(documented!(delete_price_rule))
}

/// List discounts, rates and fees
#[utoipa::path(
    get,
    path = "/prices/rules",
    tag = "Prices",
    params(Paging),
    responses((
        status = 200,
        description = "Rules, oldest first.",
        content((Page<PriceRule> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_price_rules(
    State(app): State<App>,
    scope: Scope,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let rules = app.price_rules.list(&scope).await?;
    paging.reply_with(RULES, rules, |rule| rule.id)
}

/// Add a discount, rates by core, GiB and GPU, or a cluster's fee
///
/// For admins. It holds from `valid_from` until a later rule for the same cloud or cluster.
#[utoipa::path(
    post,
    path = "/prices/rules",
    tag = "Prices",
    request_body = NewPriceRule,
    responses((status = 201, description = "The rule.", body = PriceRule)),
)]
async fn add_price_rule(
    State(app): State<App>,
    Admin(actor): Admin,
    JsonBody(new): JsonBody<NewPriceRule>,
) -> Result<(StatusCode, Json<PriceRule>)> {
    let rule = app.price_rules.add(&actor, &new).await?;
    Ok((StatusCode::CREATED, Json(rule)))
}

/// Delete a discount, rates or a fee
///
/// For admins. Past costs are worked out again without it.
#[utoipa::path(
    delete,
    path = "/prices/rules/{id}",
    tag = "Prices",
    params(("id" = String, Path, description = "The rule's id.")),
    responses((status = 204, description = "It is deleted.")),
)]
async fn delete_price_rule(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.price_rules.delete(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
