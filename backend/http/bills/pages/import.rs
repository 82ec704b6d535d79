//! Handles the form that imports bills. Its files are read as they arrive, since they can be huge.

use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;

use crate::domain::access::actor::Actor;
use crate::domain::access::scope::Scope;
use crate::domain::bills::delivery::Delivery;
use crate::domain::bills::view::ImportedBill;
use crate::http::bills::pages::list::{PATH, show_bills};
use crate::http::shared::auth::Admin;
use crate::http::shared::body::announced_length;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::form::Typed;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::routing::post;
use crate::http::shared::upload::{self, Files};
use crate::service::app::App;
use crate::service::bills::import::BillFile;
use crate::service::bills::reading::DRAINED_BYTES;
use crate::service::shared::error::{Error, Result};

pub fn routes() -> Router<App> {
    Router::new().route(PATH, post(import))
}

async fn import(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    request: Request,
) -> Result<Response> {
    let form_bytes = announced_length(&request);
    let (typed, mut files) = upload::stream::<Typed>(request, &["delivery", "replace"]).await?;
    match import_files(&app, &actor, &typed, &mut files, form_bytes).await {
        Ok(imported) => {
            let path = format!("{PATH}/{}", imported.detail.bill.id);
            Ok(confirm(path, &imported.summary))
        }
        Err(error) => {
            // A browser shows no reply until it has sent all of its files.
            if form_bytes.is_some_and(|bytes| bytes <= DRAINED_BYTES) {
                files.skip_rest().await;
            }
            show_bills(&app, &scope, layout.refused(PATH, error), typed).await
        }
    }
}

/// Imports all of the form's files as one delivery.
async fn import_files(
    app: &App,
    actor: &Actor,
    typed: &Typed,
    files: &mut Files,
    form_bytes: Option<i64>,
) -> Result<ImportedBill> {
    let may_drop = typed.filled("replace").is_some();
    let delivery = Delivery::new(typed.filled("delivery"), None, may_drop)?;

    let mut import = app.bills.begin_import(actor, delivery)?;
    while let Some(file) = files.next().await? {
        let name = file.name.as_deref();
        // A form does not announce the size of each file, so its whole size stands in for that.
        let details = BillFile {
            name,
            bytes: form_bytes,
        };
        if let Err(error) = import.read(details, file.body).await {
            return Err(with_file_name(error, name));
        }
    }
    import.finish().await
}

/// Makes a refusal say which of the files is at fault.
fn with_file_name(mut error: Error, name: Option<&str>) -> Error {
    if let Error::Invalid(faults) = &mut error
        && let Some(name) = name
    {
        for fault in faults {
            fault.message = format!("{} (in {name})", fault.message);
        }
    }
    error
}
