//! The fleet's versions, what applies to them, and the plan of an upgrade.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::advisories::advise;
use crate::domain::advisories::component::Component;
use crate::domain::advisories::view::{Advisory, Applicability, ClusterComponent};
use crate::domain::base::filter::AnyOf;
use crate::domain::base::severity::Severity;
use crate::domain::base::unseen::UnseenCluster;
use crate::http::shared::auth::Editor;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Query;
use crate::http::shared::form::{Form, Typed};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::problem::Problem;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::service::advisories::filter::AdvisoryFilter;
use crate::service::advisories::service::{Correction, NewDismissal};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::places::PoolFilter;

const PATH: &str = "/advisories";

pub fn routes() -> Router<App> {
    Router::new()
        .route(
            PATH,
            get(async |app, scope, chrome, filter| {
                page(app, scope, chrome, filter, Typed::default()).await
            }),
        )
        .route("/advisories/dismissals", post(dismiss))
        .route("/advisories/versions", post(correct))
}

#[derive(Template)]
#[template(path = "advisories/list.html")]
struct AdvisoriesPage {
    chrome: PageLayout,
    filter: AdvisoryFilter,
    /// Each list's title, and its advisories.
    lists: Vec<(String, Vec<Advisory>)>,
    components: Vec<ClusterComponent>,
    cluster_names: Vec<String>,
    unseen_clusters: Vec<UnseenCluster>,
    /// Those that have advisories.
    advised: Vec<Component>,
    /// What a refused form held.
    typed: Typed,
}

async fn page(
    State(app): State<App>,
    scope: Scope,
    mut chrome: PageLayout,
    Query(filter): Query<AdvisoryFilter>,
    typed: Typed,
) -> Result<Response> {
    let fleet = app.advisories.facts(&scope, &AnyOf::default()).await?;
    let advisories = if filter.cluster.is_set() {
        app.advisories.list(&scope, &filter).await
    } else {
        filter.select(&fleet)
    };
    let advisories = match advisories {
        // The plan's fields stay as they were typed, to be mended.
        Err(Error::BadRequest(fault)) => {
            chrome
                .refusal
                .get_or_insert_with(|| Problem::bad_request(fault.to_string()));
            Vec::new()
        }
        other => other?,
    };
    let lists = match filter.component.zip(filter.target.as_ref()) {
        _ if chrome.refusal.is_some() && advisories.is_empty() => Vec::new(),
        Some((component, target)) => {
            vec![(
                format!("On the way to {} {target}, in order", component.label()),
                advisories,
            )]
        }
        None if filter.dismissed == Some(true) => vec![("Dismissed".to_owned(), advisories)],
        None => {
            let (now, ahead) = advisories
                .into_iter()
                .partition(|advisory| advisory.upgrade_to.is_none());
            vec![
                ("Now".to_owned(), now),
                ("Before the next upgrades".to_owned(), ahead),
            ]
        }
    };
    let advised = Component::ALL
        .iter()
        .copied()
        .filter(|component| advise::is_advised(*component))
        .collect();
    let mut unseen_clusters = app.clusters.unseen(&scope, &PoolFilter::default()).await?;
    unseen_clusters.retain(|cluster| {
        filter.cluster.admits(&cluster.name) || filter.cluster.admits(&cluster.id.to_string())
    });
    let page = AdvisoriesPage {
        lists,
        components: fleet.iter().flat_map(advise::components).collect(),
        cluster_names: fleet.into_iter().map(|facts| facts.name).collect(),
        unseen_clusters,
        advised,
        typed,
        filter,
        chrome,
    };
    render(&page, page.chrome.refusal.as_ref())
}

impl AdvisoriesPage {
    fn component(&self, cluster: &str, component: &Component) -> Option<&ClusterComponent> {
        self.components
            .iter()
            .find(|own| own.cluster == cluster && own.component == *component)
    }

    /// A field of the form that corrects a version: as it was typed, or else as the page is filtered.
    fn correction(&self, name: &str) -> &str {
        self.typed
            .filled(name)
            .unwrap_or(self.chrome.here.get(name))
    }

    /// Whether the refused form was the one that dismisses this advisory.
    fn was_refused(&self, advisory: &Advisory) -> bool {
        self.typed.get("id") == advisory.id && self.typed.get("cluster") == advisory.cluster
    }
}

/// The forms' addresses carry the page's filters, so that an upgrade plan is still there afterwards.
async fn conclude(
    app: App,
    chrome: PageLayout,
    filter: AdvisoryFilter,
    typed: Typed,
    done: Result<&str>,
) -> Result<Response> {
    let view = chrome.here.on(PATH);
    match done {
        Ok(sentence) => Ok(confirm(view, sentence)),
        Err(error) => {
            let chrome = PageLayout {
                here: view,
                ..chrome.refused(PATH, error)
            };
            page(
                State(app),
                Scope::of(&chrome.actor),
                chrome,
                Query(filter),
                typed,
            )
            .await
        }
    }
}

async fn dismiss(
    State(app): State<App>,
    Editor(actor): Editor,
    chrome: PageLayout,
    Query(filter): Query<AdvisoryFilter>,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    // An empty reason is refused, where a missing one brings the advisory back.
    let dismissal = NewDismissal {
        reason: typed.0.get("reason").cloned(),
        ..typed.read()?
    };
    let sentence = if dismissal.reason.is_some() {
        "The advisory is dismissed."
    } else {
        "The advisory is back."
    };
    let done = app
        .advisories
        .dismiss(&actor, &dismissal)
        .await
        .map(|()| sentence);
    conclude(app, chrome, filter, typed, done).await
}

async fn correct(
    State(app): State<App>,
    Editor(actor): Editor,
    chrome: PageLayout,
    Query(filter): Query<AdvisoryFilter>,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let correction: Correction = typed.read()?;
    let sentence = if correction.version.is_some() {
        "The version is saved."
    } else {
        "The detected version is used."
    };
    let done = app
        .advisories
        .correct_version(&actor, &correction)
        .await
        .map(|()| sentence);
    conclude(app, chrome, filter, typed, done).await
}
