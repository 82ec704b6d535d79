//! The editor. All its state is in its form, so a refusal shows it again with what was typed.

use std::collections::HashMap;

use askama::Template as Page;
use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::response::{IntoResponse, Redirect, Response};
use subtle::ConstantTimeEq;
use url::form_urlencoded;

use crate::domain::access::actor::Actor;
use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text;
use crate::domain::templates::check::{Target, Validation};
use crate::domain::templates::diff;
use crate::domain::templates::document::{MAX_BYTES, Source};
use crate::domain::templates::form::Fieldset;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kinds::KINDS;
use crate::domain::templates::overtaken::carry;
use crate::domain::templates::view::{Revision, Template};
use crate::http::shared::auth::{self, Editor, Session};
use crate::http::shared::error::RequestError;
use crate::http::shared::extract::{
    MAX_BODY_BYTES, Segment, read_body, refuse_nul_in_pairs, too_large,
};
use crate::http::shared::form::{MAX_UPLOAD_BYTES, Upload};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::http::templates::lines;
use crate::service::app::App;
use crate::service::previews::creating::PreviewRequest;
use crate::service::shared::error::{Error, Result};
use crate::service::templates::requests::{NewTemplates, TemplateEdit};

type Fields = HashMap<String, String>;

pub fn routes() -> Router<App> {
    Router::new()
        .route(
            "/templates/new",
            get(new)
                .merge(post(upload))
                .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES)),
        )
        .route("/templates/{id}/edit", get(edit))
        .route("/templates/editor", get(reopen).merge(post(submit)))
        .route("/templates/check", post(check))
}

/// The editor's form. Unlike other forms it is read also with another session's token, so that an edit outlasts
/// signing in again. Such a form may be shown again, and must change nothing.
struct Submitted {
    fields: Fields,
    is_of_this_session: bool,
}

impl<S: Sync> FromRequest<S> for Submitted {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        if auth::is_same_origin(request.headers()) == Some(false) {
            return Err(RequestError::FormNotFromPage.into());
        }
        let token = request.extensions().get().map(Session::csrf_token);
        let body = read_body(request, "A form", MAX_BODY_BYTES).await?;
        refuse_nul_in_pairs(&body)?;
        let mut fields: Fields = form_urlencoded::parse(&body).into_owned().collect();
        let sent = fields.remove("csrf").unwrap_or_default();
        let is_of_this_session =
            token.is_none_or(|token| token.as_bytes().ct_eq(sent.as_bytes()).into());
        Ok(Self {
            fields,
            is_of_this_session,
        })
    }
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
        let filled = in_form
            .then(|| Source::read_one(&source).ok())
            .flatten()
            .map(|document| document.with_form(fields));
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

    async fn validate(&self, app: &App, scope: &Scope) -> Result<Validation> {
        app.templates
            .validate(
                scope,
                &self.source,
                self.cluster().as_deref(),
                Target::default(),
            )
            .await
    }
}

#[derive(Page)]
#[template(path = "templates/new.html")]
struct NewPage {
    chrome: PageLayout,
}

#[derive(Page)]
#[template(path = "templates/editor.html")]
struct EditorPage {
    chrome: PageLayout,
    typed: Typed,
    template: Option<Template>,
    /// `None` for a text that is not one readable template.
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
    /// It names the template, so that opening it leads back to that one's editor.
    fn action(&self) -> Link {
        Link::to("/templates/editor").with(
            "template",
            self.typed.base.as_ref().map_or("", |(id, _)| id),
        )
    }
}

async fn show_editor(
    app: &App,
    scope: &Scope,
    chrome: PageLayout,
    mut typed: Typed,
) -> Result<Response> {
    let mut template = None;
    let mut overtaken_by = None;
    if let Some((id, base)) = &mut typed.base {
        let latest = app.templates.revision(scope, id, None).await?;
        if latest.source == typed.source {
            *base = latest.number;
        } else if latest.number != *base {
            let began_from = app.templates.revision(scope, id, Some(*base)).await?;
            overtaken_by = Some(NewerRevision {
                diff: diff::unified(&began_from.source, &latest.source),
                latest,
            });
        }
        template = Some(app.templates.get(scope, id).await?.template);
    }
    let form = Source::read_one(&typed.source)
        .ok()
        .map(|document| document.form());
    typed.in_form &= form.is_some();
    let page = EditorPage {
        validation: typed.validate(app, scope).await?,
        cluster_names: app.clusters.names(scope).await?,
        chrome,
        typed,
        template,
        form,
        overtaken_by,
    };
    render(&page, page.chrome.refusal.as_ref())
}

/// Begins from a starter, a template or a preview, or asks from what.
async fn new(
    State(app): State<App>,
    scope: Scope,
    _: Editor,
    chrome: PageLayout,
) -> Result<Response> {
    let starter = KINDS
        .iter()
        .flat_map(|kind| kind.starters)
        .find(|starter| starter.id == chrome.here.get("starter"));
    let source = match (starter, chrome.here.get("from"), chrome.here.get("preview")) {
        (Some(starter), ..) => starter.source.to_owned(),
        (None, "", "") => return render(&NewPage { chrome }, None),
        (None, "", preview) => app.previews.export(&scope, preview).await?.text,
        (None, template, _) => app.templates.export(&scope, template, None).await?.text,
    };
    let typed = Typed {
        source,
        cluster: chrome.here.get("cluster").to_owned(),
        ..Typed::default()
    };
    show_editor(&app, &scope, chrome, typed).await
}

async fn upload(
    State(app): State<App>,
    scope: Scope,
    _: Editor,
    chrome: PageLayout,
    upload: Upload<Fields>,
) -> Result<Response> {
    if upload.file.len() > MAX_BYTES {
        return Err(too_large("A template", MAX_BYTES));
    }
    show_editor(
        &app,
        &scope,
        chrome,
        Typed {
            source: text::decode(&upload.file)?.into_owned(),
            ..Typed::default()
        },
    )
    .await
}

async fn edit(
    State(app): State<App>,
    scope: Scope,
    _: Editor,
    chrome: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    let template = app.templates.get(&scope, &id).await?.template;
    let cluster = template
        .cluster_id
        .map(|id| id.to_string())
        .unwrap_or_default();
    let typed = Typed {
        base: Some((id, template.latest_revision)),
        cluster,
        source: template.source,
        in_form: true,
        ..Typed::default()
    };
    show_editor(&app, &scope, chrome, typed).await
}

/// The editor's address, opened from the browser's history. What was typed came in a form, and is not in it.
async fn reopen(_: Editor, chrome: PageLayout) -> Redirect {
    match chrome.here.get("template").parse::<uuid::Uuid>() {
        Ok(id) => Redirect::to(&format!("/templates/{id}/edit")),
        Err(_) => Redirect::to("/templates/new"),
    }
}

async fn submit(
    State(app): State<App>,
    scope: Scope,
    Editor(actor): Editor,
    chrome: PageLayout,
    form: Submitted,
) -> Result<Response> {
    let mut typed = Typed::of(&form.fields);
    let field = |name: &str| form.fields.get(name).map_or("", String::as_str);
    let next_page = match field("action") {
        "save" | "preview" if !form.is_of_this_session => {
            Err(RequestError::FormFromEarlierSession.into())
        }
        "save" => save(&app, &actor, &typed).await.map(Some),
        "preview" => preview(&app, &actor, &typed).await.map(Some),
        "carry" => carry_edit(&app, &scope, &mut typed).await.map(|()| None),
        "overwrite" => {
            // Only what the page has shown. A revision that came since then gets a card of its own.
            if let (Some((_, base)), Ok(shown)) = (&mut typed.base, field("newer").parse()) {
                *base = shown;
            }
            Ok(None)
        }
        view @ ("form" | "text") => {
            typed.in_form = view == "form";
            Ok(None)
        }
        _ => Ok(None),
    };
    match next_page {
        Ok(Some(path)) => Ok(Redirect::to(&path).into_response()),
        Ok(None) => show_editor(&app, &scope, chrome, typed).await,
        Err(error) => {
            show_editor(
                &app,
                &scope,
                chrome.refused("/templates/editor", error),
                typed,
            )
            .await
        }
    }
}

/// Makes what was typed an edit of the latest revision. Nothing is saved.
async fn carry_edit(app: &App, scope: &Scope, typed: &mut Typed) -> Result<()> {
    let Some((id, base)) = &mut typed.base else {
        return Ok(());
    };
    let began_from = app.templates.revision(scope, id, Some(*base)).await?;
    let latest = app.templates.revision(scope, id, None).await?;
    let edit = typed.source.clone();
    typed.source =
        tokio::task::spawn_blocking(move || carry(&began_from.source, &edit, &latest.source))
            .await??;
    *base = latest.number;
    Ok(())
}

/// Returns the page to go on to.
async fn save(app: &App, actor: &Actor, typed: &Typed) -> Result<String> {
    let source = typed.source.clone();
    let message = Some(typed.message.clone());
    if let Some((id, base_revision)) = &typed.base {
        let edit = TemplateEdit {
            source,
            message,
            base_revision: *base_revision,
        };
        return Ok(format!(
            "/templates/{id}?saved={}",
            app.templates.edit(actor, id, &edit).await?.number
        ));
    }
    let created = app
        .templates
        .create(
            actor,
            &NewTemplates {
                cluster: typed.cluster(),
                source,
                message,
            },
        )
        .await?;
    let page = Link::to(&format!("/templates/{}", created.first.id))
        .with("saved", created.first.latest_revision);
    Ok(if created.others.is_empty() {
        page
    } else {
        page.with("others", created.others.len())
    }
    .to_string())
}

async fn preview(app: &App, actor: &Actor, typed: &Typed) -> Result<String> {
    let cluster = typed
        .cluster()
        .ok_or_else(|| Error::from(Invalid::field("cluster", "must be chosen for a preview")))?;
    let (source, message) = (typed.source.clone(), Some(typed.message.clone()));
    let request = match &typed.base {
        Some((id, base_revision)) => {
            let saved = app
                .templates
                .edit(
                    actor,
                    id,
                    &TemplateEdit {
                        source,
                        message,
                        base_revision: *base_revision,
                    },
                )
                .await?;
            PreviewRequest {
                template: Some(id.clone()),
                revision: Some(saved.number),
                ..PreviewRequest::default()
            }
        }
        None => PreviewRequest {
            cluster: Some(cluster),
            source: Some(source),
            message,
            ..PreviewRequest::default()
        },
    };
    Ok(format!(
        "/previews/{}",
        app.previews.create(actor, &request).await?.id
    ))
}

#[derive(Page)]
#[template(path = "templates/checked.html")]
struct FindingsPart {
    validation: Validation,
}

/// The part of the editor that follows the typing.
async fn check(
    State(app): State<App>,
    scope: Scope,
    _: Editor,
    form: Submitted,
) -> Result<Response> {
    render(
        &FindingsPart {
            validation: Typed::of(&form.fields).validate(&app, &scope).await?,
        },
        None,
    )
}
