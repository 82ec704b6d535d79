//! `/bills`.

use std::io;

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::Response,
};
use futures::TryStreamExt;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    Routes,
    list::{Export, Paging},
};
use crate::{
    domain::{
        bill::{Bill, Unmatched},
        page::Page,
    },
    http::{
        auth::Admin,
        extract::{Query, Segment, announced_length},
        routing::documented,
    },
    service::{App, Result, bills::BillFile},
};

const BILLS: Export = Export {
    name: "bills",
    columns: "id name delivery format complete rows from to invoiced_cost amortised_cost matched_cost",
};
const UNMATCHED: Export = Export { name: "unmatched", columns: "service instance amount currency" };

pub fn routes() -> Routes {
    Routes::default()
        .routes(documented!(list_bills))
        .routes(documented!(import_bill))
        .routes(documented!(get_bill, delete_bill))
        .routes(documented!(list_unmatched))
}

/// List bills
///
/// One that is still being read is listed with its progress.
#[utoipa::path(get, path = "/bills", tag = "Bills", params(Paging),
    responses((status = 200, description = "Bills, oldest first.", content((Page<Bill> = "application/json"), (String = "text/csv")))))]
async fn list_bills(State(app): State<App>, Query(paging): Query<Paging>) -> Result<Response> {
    paging.reply_with(BILLS, app.bills().await?, |bill| bill.id)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BillImport {
    /// What the list of bills calls it.
    name: Option<String>,
    /// Files with the same delivery add up. Without one, a file is a delivery of its own.
    delivery: Option<String>,
}

/// Import a bill
///
/// For admins. A FOCUS or AWS CUR 2.0 file as CSV, gzipped or not, of at most 10 GiB unpacked. A new delivery replaces
/// the providers, billing accounts and periods that it covers. The same file again changes nothing.
#[utoipa::path(post, path = "/bills/import", tag = "Bills", params(BillImport),
    request_body(content = String, content_type = "text/csv",
        example = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,ResourceId\n0,0.06,USD,2026-03-01T10:00:00Z,i-0123abcd\n"),
    responses((status = 201, description = "The bill.", body = Bill)))]
async fn import_bill(
    State(app): State<App>,
    Admin(actor): Admin,
    Query(import): Query<BillImport>,
    request: Request,
) -> Result<(StatusCode, Json<Bill>)> {
    let file = BillFile {
        name: import.name.as_deref(),
        delivery: import.delivery.as_deref(),
        bytes: announced_length(&request),
    };
    let body = request.into_body().into_data_stream().map_err(|_| io::Error::other("the body was cut off"));
    Ok((StatusCode::CREATED, Json(app.import_bill(&actor, file, body).await?)))
}

/// Get a bill
#[utoipa::path(get, path = "/bills/{id}", tag = "Bills", params(("id" = String, Path, description = "The bill's id.")),
    responses((status = 200, description = "The bill.", body = Bill)))]
async fn get_bill(State(app): State<App>, Segment(id): Segment) -> Result<Json<Bill>> {
    app.bill(&id).await.map(Json)
}

/// Delete a bill
///
/// For admins. What it replaced does not come back.
#[utoipa::path(delete, path = "/bills/{id}", tag = "Bills", params(("id" = String, Path, description = "The bill's id.")),
    responses((status = 204, description = "It is deleted.")))]
async fn delete_bill(State(app): State<App>, Admin(actor): Admin, Segment(id): Segment) -> Result<StatusCode> {
    app.delete_bill(&actor, &id).await.map(|()| StatusCode::NO_CONTENT)
}

/// List what of a bill matched no node
#[utoipa::path(get, path = "/bills/{id}/unmatched", tag = "Bills", params(("id" = String, Path, description = "The bill's id."), Paging),
    responses((status = 200, description = "Amounts, the largest first.", content((Page<Unmatched> = "application/json"), (String = "text/csv")))))]
async fn list_unmatched(
    State(app): State<App>,
    Segment(id): Segment,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    paging.reply(UNMATCHED, (app, id), |(app, id), page| Box::pin(app.unmatched_charges(id, page))).await
}
