//! The list of templates, a template's own page, and comparing and converting.

use askama::Template as Page;
use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::page::{self, MAX_LIMIT, PageRequest};
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::templates::conversion::Conversion;
use crate::domain::templates::conversion::options::ApiVersion;
use crate::domain::templates::document::Source;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::{self, KINDS};
use crate::domain::templates::view::{
    Comparison, Revision, RevisionNodes, Rollout, Template, TemplateDetail, TemplateFilter,
    TemplateState,
};
use crate::domain::templates::visibility::text::is_incomplete;
use crate::http::previews;
use crate::http::shared::auth::{Admin, Editor};
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::form::{Button, Form, Typed};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::problem::Problem;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::http::templates::{editor, lines};
use crate::service::app::App;
use crate::service::shared::error::{ErrorKind, Result};
use crate::service::shared::places::PoolFilter;
use crate::service::templates::requests::{Compared, ConversionRequest, InEffect};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/templates", get(list))
        .route("/templates/convert", get(convert_form).merge(post(convert)))
        .route("/templates/{id}", get(detail))
        .route("/templates/{id}/compare", get(compare))
        .route("/templates/{id}/archive", post(archive))
        .route("/templates/{id}/in-effect", post(mark_in_effect))
        .route("/templates/{id}/carry-edit", post(carry_edit))
        .route("/templates/{id}/discard-edit", post(discard_edit))
        .route("/templates/{id}/erase-secrets", post(erase_secrets))
        .merge(editor::routes())
        .merge(previews::pages::routes())
}

#[derive(Page)]
#[template(path = "templates/list.html")]
struct ListPage {
    chrome: PageLayout,
    templates: page::Page<Template>,
    unseen_clusters: Vec<UnseenCluster>,
    cluster_names: Vec<String>,
    kinds: Vec<String>,
}

async fn list(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(filter): Query<TemplateFilter>,
) -> Result<Response> {
    let templates = app.templates.list(&scope, &filter, &chrome.page()).await?;
    let kinds = KINDS.iter().map(|kind| kind.name.to_owned()).collect();
    let unseen_clusters = app.clusters.unseen(&scope, &chrome.places()).await?;
    let cluster_names = app.clusters.names(&scope).await?;
    render(
        &ListPage {
            templates,
            unseen_clusters,
            cluster_names,
            kinds,
            chrome,
        },
        None,
    )
}

#[derive(Page)]
#[template(path = "templates/detail.html")]
struct DetailPage<'a> {
    chrome: PageLayout,
    detail: &'a TemplateDetail,
    template: &'a Template,
    /// The one whose text is shown.
    shown: Revision,
    revisions: page::Page<Revision>,
    rollout: Rollout,
    unseen_clusters: Vec<UnseenCluster>,
    is_convertible: bool,
    done: Done,
    /// What was typed as the time at which a file took effect.
    since: &'a str,
}

#[derive(Deserialize)]
struct Shown {
    revision: Option<i32>,
}

/// What the form that led here has done.
#[derive(Default, Deserialize)]
struct Done {
    /// The revision that was saved.
    saved: Option<i32>,
    /// How many more templates the same text had.
    others: Option<u32>,
    /// How many revisions lost their secrets.
    erased: Option<u32>,
}

async fn detail(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Segment(id): Segment,
    Query(shown): Query<Shown>,
    Query(done): Query<Done>,
) -> Result<Response> {
    show_detail(&app, &scope, chrome, &id, shown.revision, done, "").await
}

async fn show_detail(
    app: &App,
    scope: &Scope,
    chrome: PageLayout,
    id: &str,
    revision: Option<i32>,
    done: Done,
    since: &str,
) -> Result<Response> {
    let detail = app.templates.get(scope, id).await?;
    let unseen_clusters = match detail.template.cluster_id {
        Some(cluster) => {
            app.clusters
                .unseen(scope, &PoolFilter::of_cluster(cluster))
                .await?
        }
        None => Vec::new(),
    };
    let page = DetailPage {
        shown: app.templates.revision(scope, id, revision).await?,
        revisions: app
            .templates
            .revisions(
                scope,
                id,
                &PageRequest {
                    limit: 12,
                    ..chrome.page()
                },
            )
            .await?,
        rollout: app.templates.rollout(scope, id).await?,
        unseen_clusters,
        is_convertible: Source::read_one(&detail.template.source)
            .is_ok_and(|document| document.is_outdated()),
        detail: &detail,
        template: &detail.template,
        chrome,
        done,
        since,
    };
    render(&page, page.chrome.refusal.as_ref())
}

impl DetailPage<'_> {
    /// This page's address, without what was just done.
    fn here(&self) -> Link {
        self.chrome
            .here
            .with("saved", "")
            .with("others", "")
            .with("erased", "")
    }

    /// Whether the text that is shown, and its export, lack something that they need to work.
    fn is_incomplete(&self) -> bool {
        is_incomplete(&self.shown.source)
    }

    fn command(&self) -> Option<&'static str> {
        kinds::named(&self.template.kind)
            .and_then(TemplateKind::file)
            .map(|file| file.command)
    }

    fn nodes_of(&self, revision: Option<i32>) -> Option<&RevisionNodes> {
        self.rollout
            .revisions
            .iter()
            .find(|nodes| nodes.revision == revision)
    }

    fn nodes_link(&self, revision: Option<i32>) -> Link {
        Link::to("/nodes").with("template", self.template.id).with(
            "revision",
            revision
                .map(|number| number.to_string())
                .unwrap_or_default(),
        )
    }
}

#[derive(Page)]
#[template(path = "templates/compare.html")]
struct ComparePage {
    chrome: PageLayout,
    template: Template,
    /// Of the same kind, itself included.
    others: Vec<Template>,
    /// The error names the revision that does not exist.
    comparison: Result<Comparison, Problem>,
}

async fn compare(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Segment(id): Segment,
    Query(compared): Query<Compared>,
    headers: HeaderMap,
) -> Result<Response> {
    let template = app.templates.get(&scope, &id).await?.template;
    let filter = TemplateFilter {
        kind: AnyOf::one(template.kind.clone()),
        ..TemplateFilter::default()
    };
    let mut others = app
        .templates
        .list(&scope, &filter, &PageRequest::first(MAX_LIMIT))
        .await?
        .items;
    others.sort_by_key(|other| (other.id != template.id, other.name != template.name));
    // The page itself says so, since its form swaps only the comparison.
    let comparison = match app.templates.compare(&scope, &id, &compared).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Err(error.into()),
        other => Ok(other?),
    };
    let page = ComparePage {
        comparison,
        template,
        others,
        chrome,
    };
    // htmx swaps in no reply that has an error status, and would leave the last diff standing.
    let refusal = if headers.contains_key("hx-request") {
        None
    } else {
        page.comparison.as_ref().err()
    };
    render(&page, refusal)
}

async fn mark_in_effect(
    State(app): State<App>,
    scope: Scope,
    Editor(actor): Editor,
    chrome: PageLayout,
    Segment(id): Segment,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let marked = async {
        app.templates
            .mark_in_effect(&actor, &id, &typed.read::<InEffect>()?)
            .await
    };
    match marked.await {
        Ok(template) => Ok(confirm(
            format!("/templates/{}", template.id),
            "The revision is marked as in effect.",
        )),
        Err(error) => {
            let mut chrome = chrome.refused(&format!("/templates/{id}"), error);
            chrome.here = chrome.here.with("revision", typed.get("revision"));
            let revision = typed.get("revision").parse().ok();
            show_detail(
                &app,
                &scope,
                chrome,
                &id,
                revision,
                Done::default(),
                typed.get("since"),
            )
            .await
        }
    }
}

async fn carry_edit(
    State(app): State<App>,
    scope: Scope,
    Editor(actor): Editor,
    chrome: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    let page = format!("/templates/{id}");
    match app.templates.carry_overtaken_edit(&actor, &id).await {
        Ok(saved) => Ok(Redirect::to(&format!("{page}?saved={}", saved.number)).into_response()),
        Err(error) => {
            show_detail(
                &app,
                &scope,
                chrome.refused(&page, error),
                &id,
                None,
                Done::default(),
                "",
            )
            .await
        }
    }
}

async fn discard_edit(
    State(app): State<App>,
    Editor(actor): Editor,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    app.templates.discard_overtaken_edit(&actor, &id).await?;
    Ok(confirm(
        format!("/templates/{id}"),
        "The edit is discarded.",
    ))
}

async fn erase_secrets(
    State(app): State<App>,
    Admin(actor): Admin,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Redirect> {
    let erasure = app.stored_secrets.erase(&actor, &id).await?;
    Ok(Redirect::to(&format!(
        "/templates/{id}?erased={}",
        erasure.revisions.len()
    )))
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
    let template = app
        .templates
        .set_archived(&actor, &id, form.archived)
        .await?;
    let sentence = if form.archived {
        "The template is archived."
    } else {
        "The template is restored."
    };
    Ok(confirm(format!("/templates/{}", template.id), sentence))
}

#[derive(Page)]
#[template(path = "templates/convert.html")]
struct ConvertPage {
    chrome: PageLayout,
    typed: ConversionRequest,
    conversion: Option<Conversion>,
}

#[derive(Deserialize)]
struct Converted {
    template: Option<String>,
}

async fn convert_form(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Query(converted): Query<Converted>,
) -> Result<Response> {
    let mut typed = ConversionRequest {
        source: String::new(),
        to: ApiVersion::V1,
        role: None,
        ami: None,
    };
    let Some(id) = converted.template else {
        return render(
            &ConvertPage {
                chrome,
                typed,
                conversion: None,
            },
            None,
        );
    };
    typed.source = app.templates.family(&scope, &id).await?;
    convert(State(app), chrome, Form(typed)).await
}

async fn convert(
    State(app): State<App>,
    chrome: PageLayout,
    Form(mut typed): Form<ConversionRequest>,
) -> Result<Response> {
    typed.source = typed.source.replace("\r\n", "\n");
    let page = match app.templates.convert(typed.clone()).await {
        Ok(conversion) => ConvertPage {
            chrome,
            typed,
            conversion: Some(conversion),
        },
        Err(error) => ConvertPage {
            chrome: chrome.refused("/templates/convert", error),
            typed,
            conversion: None,
        },
    };
    render(&page, page.chrome.refusal.as_ref())
}
