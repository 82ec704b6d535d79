//! Imported bills.

use askama::Template;
use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;
use chrono::TimeDelta;

use crate::domain::access::actor::Actor;
use crate::domain::access::scope::Scope;
use crate::domain::base::page::Page;
use crate::domain::bills::delivery::{Delivery, REPLACED_KEPT_DAYS};
use crate::domain::bills::view::{
    Bill, BillDetail, BillState, ImportedBill, Replacement, Unmatched,
};
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::{Segment, announced_length};
use crate::http::shared::form::{self, Button, Files, Form, Typed, without_id};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::service::app::App;
use crate::service::bills::import::BillFile;
use crate::service::bills::reading::DRAINED_BYTES;
use crate::service::shared::error::{Error, Result};

const PATH: &str = "/costs/bills";

pub fn routes() -> Router<App> {
    Router::new()
        .route(
            PATH,
            get(async |app, scope, chrome| list(app, scope, chrome, Typed::default()).await)
                .merge(post(import)),
        )
        .route("/costs/bills/{id}", get(detail))
        .route("/costs/bills/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "bills/list.html")]
struct ListPage {
    chrome: PageLayout,
    bills: Vec<Bill>,
    typed: Typed,
}

async fn list(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    typed: Typed,
) -> Result<Response> {
    let page = ListPage {
        chrome,
        bills: app.bills.list(&scope).await?,
        typed,
    };
    render(&page, page.chrome.refusal.as_ref())
}

#[derive(Template)]
#[template(path = "bills/detail.html")]
struct DetailPage {
    chrome: PageLayout,
    bill: Bill,
    replaced: Vec<Replacement>,
    replaced_by: Vec<Replacement>,
    unmatched: Page<Unmatched>,
}

async fn detail(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    let BillDetail {
        bill,
        replaced,
        replaced_by,
    } = app.bills.get(&scope, &id).await?;
    let unmatched = app
        .bills
        .unmatched_charges(&scope, &id, &chrome.page())
        .await?;
    render(
        &DetailPage {
            chrome,
            bill,
            replaced,
            replaced_by,
            unmatched,
        },
        None,
    )
}

impl DetailPage {
    fn costs(&self) -> Option<Link> {
        let day_after = last_day(&self.bill)?.succ_opt()?;
        Some(
            Link::to("/costs")
                .with("from", self.bill.from?.date_naive())
                .with("to", day_after),
        )
    }

    fn has_counted_charges(&self) -> bool {
        matches!(
            self.bill.state,
            BillState::Counted | BillState::PartlyReplaced
        )
    }
}

fn last_day(bill: &Bill) -> Option<chrono::NaiveDate> {
    Some((bill.until? - TimeDelta::seconds(1)).date_naive())
}

async fn import(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    request: Request,
) -> Result<Response> {
    let bytes = announced_length(&request);
    let (typed, mut files) = form::stream::<Typed>(request, &["delivery", "replace"]).await?;
    match import_files(&app, &actor, &typed, &mut files, bytes).await {
        Ok(imported) => Ok(confirm(
            format!("{PATH}/{}", imported.detail.bill.id),
            &imported.summary,
        )),
        Err(error) => {
            if bytes.is_some_and(|bytes| bytes <= DRAINED_BYTES) {
                files.skip_rest().await;
            }
            list(
                State(app),
                Scope::of(&chrome.actor),
                chrome.refused(PATH, error),
                typed,
            )
            .await
        }
    }
}

/// All of the form's files are one delivery.
async fn import_files(
    app: &App,
    actor: &Actor,
    typed: &Typed,
    files: &mut Files,
    bytes: Option<i64>,
) -> Result<ImportedBill> {
    let delivery = Delivery::new(
        typed.filled("delivery"),
        None,
        typed.filled("replace").is_some(),
    )?;
    let mut import = app.bills.begin_import(actor, delivery)?;
    while let Some(file) = files.next().await? {
        let name = file.name.as_deref();
        import
            .read(BillFile { name, bytes }, file.body)
            .await
            .map_err(|error| in_file(error, name))?;
    }
    import.finish().await
}

/// Says which of the files is at fault.
fn in_file(mut error: Error, name: Option<&str>) -> Error {
    if let (Error::Invalid(faults), Some(name)) = (&mut error, name) {
        for fault in faults {
            fault.message = format!("{} (in {name})", fault.message);
        }
    }
    error
}

async fn delete(
    State(app): State<App>,
    Admin(actor): Admin,
    chrome: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.bills.delete(&actor, &id).await {
        Ok(()) => Ok(confirm(PATH, "The bill is deleted.")),
        Err(error) => {
            list(
                State(app),
                Scope::of(&chrome.actor),
                chrome.refused(PATH, without_id(error, "bill")),
                Typed::default(),
            )
            .await
        }
    }
}
