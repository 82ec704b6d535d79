//! Shows the editor with what is typed in it.

use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::templates::check::Validation;
use crate::domain::templates::diff;
use crate::domain::templates::document::Source;
use crate::domain::templates::form::Fieldset;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::view::{Revision, Template};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render_form;
use crate::http::shared::show;
use crate::http::templates::editor::check::validate;
use crate::http::templates::editor::form::TypedTemplate;
use crate::http::templates::{lines, settings};
use crate::service::app::App;
use crate::service::shared::error::Result;

/// Where the editor's form is sent.
pub const PATH: &str = "/templates/editor";

#[derive(askama::Template)]
#[template(path = "templates/editor.html")]
struct EditorPage {
    layout: PageLayout,
    typed: TypedTemplate,
    /// The stored template that is being edited.
    template: Option<Template>,
    /// The fields of the form view. A text that is not one readable template has none.
    form: Option<Vec<Fieldset>>,
    validation: Validation,
    cluster_names: Vec<String>,
    overtaken_by: Option<NewerRevision>,
}

/// What has been saved or observed since an edit began.
struct NewerRevision {
    latest: Revision,
    diff: String,
}

impl EditorPage {
    /// The form's address. It names the template, so that opening it from the browser's history
    /// leads back to that template's editor.
    fn action(&self) -> Link {
        match &self.typed.base {
            Some(base) => Link::to(PATH).with("template", &base.template_id),
            None => Link::to(PATH),
        }
    }
}

pub async fn show_editor(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    mut typed: TypedTemplate,
) -> Result<Response> {
    let mut template = None;
    let mut overtaken_by = None;
    if let Some(base) = &mut typed.base {
        let id = &base.template_id;
        let latest = app.templates.revision(scope, id, None).await?;
        if latest.source == typed.source {
            // The latest revision has this very text, so the edit cannot conflict with it.
            base.revision = latest.number;
        } else if latest.number != base.revision {
            let began_from = app
                .templates
                .revision(scope, id, Some(base.revision))
                .await?;
            let diff = diff::unified(&began_from.source, &latest.source);
            overtaken_by = Some(NewerRevision { latest, diff });
        }
        template = Some(app.templates.get(scope, id).await?.template);
    }

    let mut form = None;
    match Source::read_one(&typed.source) {
        Ok(document) => form = Some(document.form()),
        Err(_) => typed.in_form = false,
    }

    let page = EditorPage {
        validation: validate(app, scope, &typed).await?,
        cluster_names: app.clusters.names(scope).await?,
        layout,
        typed,
        template,
        form,
        overtaken_by,
    };
    render_form(&page, page.layout.refusal.as_ref())
}
