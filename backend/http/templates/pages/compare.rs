//! The page that compares two revisions, of one template or of two.

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::page::{MAX_LIMIT, PageRequest};
use crate::domain::templates::view::{Comparison, Template, TemplateFilter};
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::headers::is_by_htmx;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::problem::Problem;
use crate::http::shared::render::{render, render_form};
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::http::templates::lines;
use crate::service::app::App;
use crate::service::shared::error::{ErrorKind, Result};
use crate::service::templates::requests::Compared;

pub fn routes() -> Router<App> {
    Router::new().route("/templates/{id}/compare", get(open))
}

#[derive(askama::Template)]
#[template(path = "templates/compare.html")]
struct ComparePage {
    layout: PageLayout,
    template: Template,
    /// The templates that it can be compared with.
    candidates: Vec<Template>,
    /// The error names the revision that does not exist.
    comparison: Result<Comparison, Problem>,
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Segment(id): Segment,
    Query(compared): Query<Compared>,
    headers: HeaderMap,
) -> Result<Response> {
    let template = app.templates.get(&scope, &id).await?.template;
    let candidates = candidates_for(&app, &scope, &template).await?;
    let comparison = match app.templates.compare(&scope, &id, &compared).await {
        Ok(comparison) => Ok(comparison),
        // The form swaps in only the comparison, so a missing revision is reported in its place.
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Problem::from(error)),
        Err(error) => return Err(error),
    };
    let page = ComparePage {
        layout,
        template,
        candidates,
        comparison,
    };

    // htmx swaps in no reply that has an error status, and would leave the last diff standing.
    if is_by_htmx(&headers) {
        return render(&page);
    }
    render_form(&page, page.comparison.as_ref().err())
}

/// Lists the templates of the same kind: first this one, then those of its name, then the rest.
async fn candidates_for(app: &App, scope: &Scope, template: &Template) -> Result<Vec<Template>> {
    let same_kind = TemplateFilter {
        kind: AnyOf::one(template.kind.clone()),
        ..TemplateFilter::default()
    };
    let all = PageRequest::first(MAX_LIMIT);
    let mut candidates = app.templates.list(scope, &same_kind, &all).await?.items;
    candidates.sort_by_key(|other| (other.id != template.id, other.name != template.name));
    Ok(candidates)
}
