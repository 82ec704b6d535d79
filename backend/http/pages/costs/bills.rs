//! Imported bills.

use askama::Template;
use axum::{
    Router,
    extract::{Request, State},
    response::Response,
};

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
            confirmation::confirm,
            form::{self, Button, Form, Typed, without_id},
            link::Link,
            render, show,
        },
        routing::{get, post},
    },
    service::{App, Result, bills::BillFile},
};

const PATH: &str = "/costs/bills";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(async |app, chrome| list(app, chrome, Typed::default()).await).merge(post(import)))
        .route("/costs/bills/{id}", get(detail))
        .route("/costs/bills/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "costs/bills.html")]
struct ListPage {
    chrome: Chrome,
    bills: Vec<Bill>,
    typed: Typed,
}

async fn list(State(app): State<App>, chrome: Chrome, typed: Typed) -> Result<Response> {
    let page = ListPage { chrome, bills: app.bills().await?, typed };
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

async fn import(State(app): State<App>, Admin(actor): Admin, chrome: Chrome, request: Request) -> Result<Response> {
    let bytes = announced_length(&request);
    let (typed, name, body) = form::stream::<Typed>(request).await?;
    let file = BillFile { name: name.as_deref(), delivery: typed.filled("delivery"), bytes };
    match app.import_bill(&actor, file, body).await {
        Ok(bill) => Ok(confirm(format!("{PATH}/{}", bill.id), "The bill is imported.")),
        Err(error) => list(State(app), chrome.refused(PATH, error), typed).await,
    }
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: Chrome,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.delete_bill(&actor, &id).await {
        Ok(()) => Ok(confirm(PATH, "The bill is deleted.")),
        Err(error) => list(State(app), chrome.refused(PATH, without_id(error, "bill")), Typed::default()).await,
    }
}
