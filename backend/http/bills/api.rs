//! The REST routes that import and read bills, and compare them with the estimate.

use std::io;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures::TryStreamExt;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::Page;
use crate::domain::bills::comparison::BillComparison;
use crate::domain::bills::delivery::Delivery;
use crate::domain::bills::view::{Bill, BillDetail, ImportedBill, Unmatched};
use crate::http::costs::request::{CostRange, CostRequest, Filters};
use crate::http::shared::auth::Admin;
use crate::http::shared::body::announced_length;
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::list::{Export, Paging};
use crate::http::shared::routing::{Routes, documented};
use crate::service::app::App;
use crate::service::bills::import::BillFile;
use crate::service::shared::error::{Error, Result};

const BILLS: Export = Export {
    name: "bills",
    columns: "id name delivery format complete rows from to invoiced_cost amortised_cost \
        matched_cost state",
};
const UNMATCHED: Export = Export {
    name: "unmatched",
    columns: "service instance amount currency",
};

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_bills))
        .routes(documented!(import_bill))
        .routes(documented!(compare_bills))
        .routes(documented!(get_bill, delete_bill))
        .routes(documented!(list_unmatched))
}

/// List bills
///
/// One that is still being read is listed with its progress.
#[utoipa::path(
    get,
    path = "/bills",
    tag = "Bills",
    params(Paging),
    responses((
        status = 200,
        description = "Bills, oldest first.",
        content((Page<Bill> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_bills(
    State(app): State<App>,
    scope: Scope,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let bills = app.bills.list(&scope).await?;
    paging.reply_with(BILLS, bills, |bill| bill.id)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportParameters {
    /// What the list of bills calls it.
    name: Option<String>,
    /// Names one run of an export, whose files add up. Without it, a file is a delivery of its own.
    delivery: Option<String>,
    /// How many files the delivery has. They wait until all have come, and then count together.
    #[param(minimum = 1, maximum = 10000)]
    parts: Option<u16>,
    /// Lets the delivery drop charges that it does not restate.
    #[param(default = false)]
    replace: Option<bool>,
}

/// Import a bill
///
/// For admins. A FOCUS or AWS CUR 2.0 file as CSV, gzipped or not, of at most 10 GiB unpacked. A
/// new delivery replaces the sub-accounts and billing periods that it has, and the reply lists
/// them. It is refused with 409 if it would drop charges that it does not restate, and so is a part
/// that repeats another's charges. The same file again changes nothing.
#[utoipa::path(
    post,
    path = "/bills/import",
    tag = "Bills",
    params(ImportParameters),
    request_body(
        content = String,
        content_type = "text/csv",
        example = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,ResourceId\n\
            0,0.06,USD,2026-03-01T10:00:00Z,i-0123abcd\n",
    ),
    responses((
        status = 201,
        description = "The bill, and what the import did.",
        body = ImportedBill,
    )),
)]
async fn import_bill(
    State(app): State<App>,
    Admin(actor): Admin,
    Query(import): Query<ImportParameters>,
    request: Request,
) -> Result<(StatusCode, Json<ImportedBill>)> {
    let may_drop = import.replace.unwrap_or_default();
    let delivery = Delivery::new(import.delivery.as_deref(), import.parts, may_drop)?;
    let file = BillFile {
        name: import.name.as_deref(),
        bytes: announced_length(&request),
    };
    let chunks = request.into_body().into_data_stream();
    let body = chunks.map_err(|_| io::Error::other("the body was cut off"));
    let imported = app.bills.import(&actor, delivery, file, body).await?;
    Ok((StatusCode::CREATED, Json(imported)))
}

/// Compare bills with the estimate
///
/// Both sides have the same node-hours: those that a bill charges for and that have a price, in the
/// whole hours of the range. Disks and fees are left out. It has one bucket, whatever the `step`,
/// and takes no `except`.
#[utoipa::path(
    get,
    path = "/bills/comparison",
    tag = "Bills",
    params(CostRange, Filters),
    responses((
        status = 200,
        description = "Both sides, and what they cover. Empty if no bill covers anything.",
        body = BillComparison,
    )),
)]
async fn compare_bills(
    State(app): State<App>,
    scope: Scope,
    request: CostRequest,
) -> Result<Json<BillComparison>> {
    if !request.except.is_empty() {
        let fault = Invalid::field(
            "except",
            "is not taken here; choose the groups with filters",
        );
        return Err(Error::BadRequest(fault));
    }
    let comparison = app.bills.comparison(&scope, &request.query).await?;
    Ok(Json(comparison.unwrap_or_default()))
}

/// Get a bill
#[utoipa::path(
    get,
    path = "/bills/{id}",
    tag = "Bills",
    params(("id" = String, Path, description = "The bill's id.")),
    responses((status = 200, description = "The bill.", body = BillDetail)),
)]
async fn get_bill(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
) -> Result<Json<BillDetail>> {
    let detail = app.bills.get(&scope, &id).await?;
    Ok(Json(detail))
}

/// Delete a bill
///
/// For admins. What it replaced counts again, if that was replaced in the last 7 days.
#[utoipa::path(
    delete,
    path = "/bills/{id}",
    tag = "Bills",
    params(("id" = String, Path, description = "The bill's id.")),
    responses((status = 204, description = "It is deleted.")),
)]
async fn delete_bill(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
) -> Result<StatusCode> {
    app.bills.delete(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List what of a bill matched no node
#[utoipa::path(
    get,
    path = "/bills/{id}/unmatched",
    tag = "Bills",
    params(("id" = String, Path, description = "The bill's id."), Paging),
    responses((
        status = 200,
        description = "Amounts, the largest first.",
        content((Page<Unmatched> = "application/json"), (String = "text/csv")),
    )),
)]
async fn list_unmatched(
    State(app): State<App>,
    scope: Scope,
    Segment(id): Segment,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging
        .reply(UNMATCHED, (app, scope, id), |(app, scope, id), page| {
            Box::pin(app.bills.unmatched_charges(scope, id, page))
        })
        .await
}
