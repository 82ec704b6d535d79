//! The list of templates, a template's own page, and comparing and converting.

mod editor;
mod lines;
mod preview;

use askama::Template as Page;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;

use super::{chrome::Chrome, form::Form, link::Link, render, show};
use crate::{
    domain::{
        page::{self, MAX_LIMIT, PageRequest},
        template::{
            KINDS, Source,
            karpenter::convert::{ApiVersion, Conversion},
            view::{
                Comparison, Revision, RevisionNodes, Rollout, Template, TemplateDetail, TemplateFilter, TemplateState,
            },
        },
    },
    http::{
        auth::Editor,
        extract::{Query, Segment},
    },
    service::{
        App, Result,
        templates::{Compared, ConversionRequest, InEffect},
    },
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/templates", get(list))
        .route("/templates/convert", get(convert_form).post(convert))
        .route("/templates/{id}", get(detail))
        .route("/templates/{id}/compare", get(compare))
        .route("/templates/{id}/archive", post(archive))
        .route("/templates/{id}/in-effect", post(mark_in_effect))
        .merge(editor::routes())
        .merge(preview::routes())
}

#[derive(Page)]
#[template(path = "templates/list.html")]
struct ListPage {
    chrome: Chrome,
    templates: page::Page<Template>,
    cluster_names: Vec<String>,
    kinds: Vec<String>,
}

async fn list(State(app): State<App>, chrome: Chrome, Query(filter): Query<TemplateFilter>) -> Result<Response> {
    let templates = app.templates(&chrome.actor, &filter, &chrome.page()).await?;
    let kinds = KINDS.iter().map(|kind| kind.name.to_owned()).collect();
    render(&ListPage { templates, cluster_names: app.names(None).await?.0, kinds, chrome }, None)
}

#[derive(Page)]
#[template(path = "templates/detail.html")]
struct DetailPage<'a> {
    chrome: Chrome,
    detail: &'a TemplateDetail,
    template: &'a Template,
    /// The one whose text is shown.
    shown: Revision,
    revisions: page::Page<Revision>,
    rollout: Rollout,
    is_convertible: bool,
}

#[derive(Deserialize)]
struct Shown {
    revision: Option<i32>,
}

async fn detail(
    State(app): State<App>,
    chrome: Chrome,
    Segment(id): Segment,
    Query(shown): Query<Shown>,
) -> Result<Response> {
    let detail = app.template(&chrome.actor, &id).await?;
    let page = DetailPage {
        shown: app.revision(&chrome.actor, &id, shown.revision).await?,
        revisions: app.revisions(&chrome.actor, &id, &PageRequest { limit: 12, ..chrome.page() }).await?,
        rollout: app.rollout(&id).await?,
        is_convertible: Source::read_one(&detail.template.source).is_ok_and(|document| document.is_outdated()),
        detail: &detail,
        template: &detail.template,
        chrome,
    };
    render(&page, None)
}

impl DetailPage<'_> {
    fn nodes_of(&self, revision: Option<i32>) -> Option<&RevisionNodes> {
        self.rollout.revisions.iter().find(|nodes| nodes.revision == revision)
    }

    fn nodes_link(&self, revision: Option<i32>) -> Link {
        Link::to("/nodes")
            .with("template", self.template.id)
            .with("revision", revision.map(|number| number.to_string()).unwrap_or_default())
    }
}

#[derive(Page)]
#[template(path = "templates/compare.html")]
struct ComparePage {
    chrome: Chrome,
    template: Template,
    /// Of the same kind, itself included.
    others: Vec<Template>,
    comparison: Comparison,
}

async fn compare(
    State(app): State<App>,
    chrome: Chrome,
    Segment(id): Segment,
    Query(compared): Query<Compared>,
) -> Result<Response> {
    let template = app.template(&chrome.actor, &id).await?.template;
    let filter = TemplateFilter { kind: Some(template.kind.clone()), ..TemplateFilter::default() };
    let mut others = app.templates(&chrome.actor, &filter, &PageRequest::first(MAX_LIMIT)).await?.items;
    others.sort_by_key(|other| (other.id != template.id, other.name != template.name));
    render(
        &ComparePage {
            comparison: app.compare_templates(&chrome.actor, &id, &compared).await?,
            template,
            others,
            chrome,
        },
        None,
    )
}

async fn mark_in_effect(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    Form(request): Form<InEffect>,
) -> Result<Redirect> {
    Ok(Redirect::to(&format!("/templates/{}", app.mark_in_effect(&actor, &id, &request).await?.id)))
}

#[derive(Deserialize)]
struct Archived {
    archived: bool,
}

async fn archive(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    Form(form): Form<Archived>,
) -> Result<Response> {
    let template = app.archive_template(&actor, &id, form.archived).await?;
    Ok(Redirect::to(&format!("/templates/{}", template.id)).into_response())
}

#[derive(Page)]
#[template(path = "templates/convert.html")]
struct ConvertPage {
    chrome: Chrome,
    typed: ConversionRequest,
    conversion: Option<Conversion>,
}

#[derive(Deserialize)]
struct Converted {
    template: Option<String>,
}

async fn convert_form(State(app): State<App>, chrome: Chrome, Query(converted): Query<Converted>) -> Result<Response> {
    let mut typed = ConversionRequest { source: String::new(), to: ApiVersion::V1, role: None, ami: None };
    let Some(id) = converted.template else { return render(&ConvertPage { chrome, typed, conversion: None }, None) };
    typed.source = app.template_family(&chrome.actor, &id).await?;
    convert(State(app), chrome, Form(typed)).await
}

async fn convert(State(app): State<App>, chrome: Chrome, Form(mut typed): Form<ConversionRequest>) -> Result<Response> {
    typed.source = typed.source.replace("\r\n", "\n");
    let page = match app.convert_templates(typed.clone()).await {
        Ok(conversion) => ConvertPage { chrome, typed, conversion: Some(conversion) },
        Err(error) => ConvertPage { chrome: chrome.refused("/templates/convert", error), typed, conversion: None },
    };
    render(&page, page.chrome.refusal.as_ref())
}
