//! A template's own page. The forms on it are handled in `actions.rs`.

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::page::{self, PageRequest};
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::previews::accuracy_view::TrackRecord;
use crate::domain::templates::document::Source;
use crate::domain::templates::kinds;
use crate::domain::templates::view::{
    Revision, RevisionNodes, Rollout, Template, TemplateDetail, TemplateState,
};
use crate::domain::templates::visibility::text::is_incomplete;
use crate::http::shared::extract::{Query, Segment};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::get;
use crate::http::shared::show;
use crate::http::templates::{lines, settings};
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::shared::places::PoolFilter;

const REVISIONS_PER_PAGE: u32 = 12;

pub fn routes() -> Router<App> {
    Router::new().route("/templates/{id}", get(open))
}

/// What the address, or a refused form, asks the page to show.
#[derive(Default, Deserialize)]
pub struct DetailRequest {
    /// The revision whose text is shown. By default, it is the latest.
    pub revision: Option<i32>,
    /// The revision that the form which led here has saved.
    pub saved: Option<i32>,
    /// How many more templates that form has saved from the same text.
    pub others: Option<u32>,
    /// How many revisions have just lost their secrets.
    pub erased: Option<u32>,
    /// What a refused form gave as the time at which a file took effect.
    #[serde(skip)]
    pub since: String,
}

#[derive(askama::Template)]
#[template(path = "templates/detail.html")]
struct DetailPage<'a> {
    layout: PageLayout,
    request: DetailRequest,
    detail: &'a TemplateDetail,
    template: &'a Template,
    /// The revision whose text is shown.
    shown: Revision,
    revisions: page::Page<Revision>,
    rollout: Rollout,
    track_record: TrackRecord,
    unseen_clusters: Vec<UnseenCluster>,
}

impl DetailPage<'_> {
    /// This page's address, without the parameters that tell what was just done.
    fn here(&self) -> Link {
        let here = &self.layout.here;
        here.with("saved", "").with("others", "").with("erased", "")
    }

    /// Says how many nodes use the template.
    fn users(&self) -> String {
        match self.template.live_nodes {
            0 => "No running node is known to use this template".to_owned(),
            1 => "1 running node uses this template".to_owned(),
            nodes => format!("{} running nodes use this template", show::number(nodes)),
        }
    }

    /// Whether the text that is shown, and its export, lack something that they need to work.
    fn is_incomplete(&self) -> bool {
        is_incomplete(&self.shown.source)
    }

    /// Whether the template can be converted to a newer API.
    fn is_convertible(&self) -> bool {
        Source::read_one(&self.template.source).is_ok_and(|document| document.is_outdated())
    }

    /// The command that puts the template into effect, if it is a file such as Terraform's.
    fn command(&self) -> Option<&'static str> {
        let kind = kinds::named(&self.template.kind)?;
        Some(kind.file()?.command)
    }

    /// Counts the nodes of a revision. `None` asks for those that are older than every revision.
    fn nodes_of(&self, revision: Option<i32>) -> Option<&RevisionNodes> {
        let counts = &self.rollout.revisions;
        counts.iter().find(|nodes| nodes.revision == revision)
    }

    /// Leads to the nodes of one revision, or with `None` to those of the whole template.
    fn nodes_link(&self, revision: Option<i32>) -> Link {
        let link = Link::to("/nodes").with("template", self.template.id);
        match revision {
            Some(number) => link.with("revision", number),
            None => link,
        }
    }
}

async fn open(
    State(app): State<App>,
    scope: Scope,
    layout: PageLayout,
    Segment(id): Segment,
    Query(request): Query<DetailRequest>,
) -> Result<Response> {
    show_detail(&app, &scope, layout, &id, request).await
}

pub async fn show_detail(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    id: &str,
    request: DetailRequest,
) -> Result<Response> {
    let detail = app.templates.get(scope, id).await?;
    let mut unseen_clusters = Vec::new();
    if let Some(cluster) = detail.template.cluster_id {
        let own_cluster = PoolFilter::of_cluster(cluster);
        unseen_clusters = app.clusters.unseen(scope, &own_cluster).await?;
    }
    let revisions_page = PageRequest {
        limit: REVISIONS_PER_PAGE,
        ..layout.page_request()
    };

    let page = DetailPage {
        shown: app.templates.revision(scope, id, request.revision).await?,
        revisions: app.templates.revisions(scope, id, &revisions_page).await?,
        rollout: app.templates.rollout(scope, id).await?,
        track_record: app.previews.track_record(scope, id).await?,
        detail: &detail,
        template: &detail.template,
        unseen_clusters,
        request,
        layout,
    };
    render_form(&page, page.layout.refusal.as_ref())
}
