//! The editor. All its state is in its form, so a refusal shows it again with what was typed.

use std::collections::HashMap;

use askama::Template as Page;
use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};

use super::lines;
use crate::{
    domain::{
        access::Actor,
        invalid::Invalid,
        template::{
            KINDS, MAX_BYTES, Source, Target, Validation, diff,
            form::{Control, Fieldset},
            view::Template,
        },
        text,
    },
    http::{
        auth::Editor,
        extract::{Segment, too_large},
        pages::{
            chrome::Chrome,
            form::{Form, MAX_UPLOAD_BYTES, Upload},
            render, show,
        },
    },
    service::{
        App, Error, Result,
        templates::{NewTemplates, PreviewRequest, TemplateEdit},
    },
};

type Fields = HashMap<String, String>;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/templates/new", get(new).post(upload).layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES)))
        .route("/templates/{id}/edit", get(edit))
        .route("/templates/editor", post(submit))
        .route("/templates/check", post(check))
}

#[derive(Default)]
struct Typed {
    /// The template that is being edited, and the revision that the edit began from.
    base: Option<(String, i32)>,
    cluster: String,
    source: String,
    message: String,
    /// Whether the form is shown, and not the text.
    in_form: bool,
}

impl Typed {
    fn of(fields: &Fields) -> Self {
        let get = |name: &str| fields.get(name).cloned().unwrap_or_default();
        // Browsers send every line end as CRLF.
        let (source, in_form) = (get("source").replace("\r\n", "\n"), get("view") == "form");
        let filled =
            in_form.then(|| Source::read_one(&source).ok()).flatten().map(|document| document.with_form(fields));
        Self {
            base: get("base").parse().ok().map(|base| (get("template"), base)),
            cluster: get("cluster"),
            source: filled.unwrap_or(source),
            message: get("message"),
            in_form,
        }
    }

    fn cluster(&self) -> Option<String> {
        Some(self.cluster.clone()).filter(|name| !name.is_empty())
    }

    async fn validate(&self, app: &App) -> Result<Validation> {
        app.validate_templates(&self.source, self.cluster().as_deref(), Target::default()).await
    }
}

#[derive(Page)]
#[template(path = "templates/new.html")]
struct NewPage {
    chrome: Chrome,
}

#[derive(Page)]
#[template(path = "templates/editor.html")]
struct EditorPage {
    chrome: Chrome,
    typed: Typed,
    template: Option<Template>,
    /// `None` for a text that is not one readable template.
    form: Option<Vec<Fieldset>>,
    validation: Validation,
    cluster_names: Vec<String>,
    /// What others have saved since the edit began, as a diff.
    overtaken_by: Option<String>,
}

async fn show_editor(app: &App, chrome: Chrome, mut typed: Typed) -> Result<Response> {
    let (mut template, mut overtaken_by) = (None, None);
    if let Some((id, base)) = &mut typed.base {
        let latest = app.template(&chrome.actor, id).await?.template;
        if latest.latest_revision != *base {
            overtaken_by =
                Some(diff::unified(&app.revision(&chrome.actor, id, Some(*base)).await?.source, &latest.source));
            // The page now shows the other change, so the next save is a decision.
            *base = latest.latest_revision;
        }
        template = Some(latest);
    }
    let form = Source::read_one(&typed.source).ok().map(|document| document.form());
    typed.in_form &= form.is_some();
    let page = EditorPage {
        validation: typed.validate(app).await?,
        cluster_names: app.names(None).await?.0,
        chrome,
        typed,
        template,
        form,
        overtaken_by,
    };
    render(&page, page.chrome.refusal.as_ref())
}

/// Begins from a starter, a template or a preview, or asks from what.
async fn new(State(app): State<App>, Editor(actor): Editor, chrome: Chrome) -> Result<Response> {
    let starter = KINDS.iter().flat_map(|kind| kind.starters).find(|starter| starter.id == chrome.here.get("starter"));
    let source = match (starter, chrome.here.get("from"), chrome.here.get("preview")) {
        (Some(starter), ..) => starter.source.to_owned(),
        (None, "", "") => return render(&NewPage { chrome }, None),
        (None, "", preview) => app.export_preview(&actor, preview).await?.1,
        (None, template, _) => app.export_template(&actor, template, None).await?.1,
    };
    let typed = Typed { source, cluster: chrome.here.get("cluster").to_owned(), ..Typed::default() };
    show_editor(&app, chrome, typed).await
}

async fn upload(State(app): State<App>, _: Editor, chrome: Chrome, upload: Upload<Fields>) -> Result<Response> {
    if upload.file.len() > MAX_BYTES {
        return Err(too_large("A template", MAX_BYTES));
    }
    show_editor(&app, chrome, Typed { source: text::decode(&upload.file).into_owned(), ..Typed::default() }).await
}

async fn edit(State(app): State<App>, Editor(actor): Editor, chrome: Chrome, Segment(id): Segment) -> Result<Response> {
    let template = app.template(&actor, &id).await?.template;
    let cluster = template.cluster_id.map(|id| id.to_string()).unwrap_or_default();
    let typed = Typed {
        base: Some((id, template.latest_revision)),
        cluster,
        source: template.source,
        in_form: true,
        ..Typed::default()
    };
    show_editor(&app, chrome, typed).await
}

async fn submit(
    State(app): State<App>,
    Editor(actor): Editor,
    chrome: Chrome,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    let mut typed = Typed::of(&fields);
    let outcome = match fields.get("action").map_or("", String::as_str) {
        "save" => save(&app, &actor, &typed).await,
        "preview" => preview(&app, &actor, &typed).await,
        view => {
            typed.in_form = view == "form";
            return show_editor(&app, chrome, typed).await;
        }
    };
    match outcome {
        Ok(path) => Ok(Redirect::to(&path).into_response()),
        Err(error) => show_editor(&app, chrome.refused("/templates/editor", error), typed).await,
    }
}

/// Returns the page to go on to.
async fn save(app: &App, actor: &Actor, typed: &Typed) -> Result<String> {
    let (source, message) = (typed.source.clone(), Some(typed.message.clone()));
    if let Some((id, base_revision)) = &typed.base {
        app.edit_template(actor, id, &TemplateEdit { source, message, base_revision: *base_revision }).await?;
        return Ok(format!("/templates/{id}"));
    }
    let created = app.create_templates(actor, &NewTemplates { cluster: typed.cluster(), source, message }).await?;
    Ok(if created.others.is_empty() { format!("/templates/{}", created.first.id) } else { "/templates".to_owned() })
}

async fn preview(app: &App, actor: &Actor, typed: &Typed) -> Result<String> {
    let cluster =
        typed.cluster().ok_or_else(|| Error::from(Invalid::field("cluster", "must be chosen for a preview")))?;
    let (source, message) = (typed.source.clone(), Some(typed.message.clone()));
    let request = match &typed.base {
        Some((id, base_revision)) => {
            let saved =
                app.edit_template(actor, id, &TemplateEdit { source, message, base_revision: *base_revision }).await?;
            PreviewRequest { template: Some(id.clone()), revision: Some(saved.number), ..PreviewRequest::default() }
        }
        None => PreviewRequest { cluster: Some(cluster), source: Some(source), message, ..PreviewRequest::default() },
    };
    Ok(format!("/previews/{}", app.create_preview(actor, &request).await?.id))
}

#[derive(Page)]
#[template(path = "templates/findings.html")]
struct FindingsPart {
    validation: Validation,
}

/// The part of the editor that follows the typing.
async fn check(State(app): State<App>, _: Editor, Form(fields): Form<Fields>) -> Result<Response> {
    render(&FindingsPart { validation: Typed::of(&fields).validate(&app).await? }, None)
}
