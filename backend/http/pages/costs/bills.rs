//! Imported bills.

use askama::Template;
use axum::{
    Router,
    extract::{Request, State},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;

use crate::{
    domain::{
        bill::{Bill, Unmatched},
        page::Page,
    },
    http::{
        auth::Admin,
        extract::{Segment, announced_length},
        pages::{
            chrome::Chrome,
            form::{self, Button, Form},
            link::Link,
            render, show,
        },
    },
    service::{App, Result, bills::BillFile},
};

const PATH: &str = "/costs/bills";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(list).post(import))
        .route("/costs/bills/{id}", get(detail))
        .route("/costs/bills/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "costs/bills.html")]
struct ListPage {
    chrome: Chrome,
    bills: Vec<Bill>,
}

async fn list(State(app): State<App>, chrome: Chrome) -> Result<Response> {
    let page = ListPage { chrome, bills: app.bills().await? };
    render(&page, page.chrome.refusal.as_ref())
}

#[derive(Template)]
#[template(path = "costs/bill.html")]
struct DetailPage {
    chrome: Chrome,
    bill: Bill,
    unmatched: Page<Unmatched>,
}

async fn detail(State(app): State<App>, chrome: Chrome, Segment(id): Segment) -> Result<Response> {
    render(
        &DetailPage {
            bill: app.bill(&id).await?,
            unmatched: app.unmatched_charges(&id, &chrome.page()).await?,
            chrome,
        },
        None,
    )
}

impl DetailPage {
    fn costs(&self) -> Option<Link> {
        Some(
            Link::to("/costs")
                .with("from", self.bill.from?.date_naive())
                .with("to", self.bill.to?.date_naive().succ_opt()?),
        )
    }
}

#[derive(Deserialize)]
struct Fields {
    delivery: Option<String>,
}

async fn import(State(app): State<App>, Admin(actor): Admin, chrome: Chrome, request: Request) -> Result<Response> {
    let bytes = announced_length(&request);
    let (Fields { delivery }, name, body) = form::stream(request).await?;
    match app.import_bill(&actor, BillFile { name: name.as_deref(), delivery: delivery.as_deref(), bytes }, body).await
    {
        Ok(bill) => Ok(Redirect::to(&format!("{PATH}/{}", bill.id)).into_response()),
        Err(error) => list(State(app), chrome.refused(PATH, error)).await,
    }
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Redirect> {
    app.delete_bill(&actor, &id).await.map(|()| Redirect::to(PATH))
}
