//! The fleet's versions, what applies to them, and the plan of an upgrade.

use askama::Template;
use axum::{
    Router,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};

use super::{chrome::Chrome, form::Form, link::Link, render, show};
use crate::{
    domain::{
        advisor::{self, Advisory, Applicability, ClusterComponent, Component},
        attention::Severity,
    },
    http::{auth::Editor, extract::Query, problem::Problem},
    service::{
        App, Error, Result,
        advisor::{AdvisoryFilter, Correction, NewDismissal},
    },
};

const PATH: &str = "/advisories";

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(page))
        .route("/advisories/dismissals", post(dismiss))
        .route("/advisories/versions", post(correct))
}

#[derive(Template)]
#[template(path = "advisories.html")]
struct AdvisoriesPage {
    chrome: Chrome,
    filter: AdvisoryFilter,
    /// Each list's title, and its advisories.
    lists: Vec<(String, Vec<Advisory>)>,
    components: Vec<ClusterComponent>,
    cluster_names: Vec<String>,
    /// Those that have advisories.
    advised: Vec<Component>,
}

async fn page(State(app): State<App>, mut chrome: Chrome, Query(filter): Query<AdvisoryFilter>) -> Result<Response> {
    let fleet = app.facts(None).await?;
    let advisories = if filter.cluster.is_some() { app.advisories(&filter).await } else { filter.select(&fleet) };
    let advisories = match advisories {
        // The plan's fields stay as they were typed, to be mended.
        Err(Error::BadRequest(fault)) => {
            chrome.refusal = Some(Problem::new(StatusCode::BAD_REQUEST, fault.to_string()));
            Vec::new()
        }
        other => other?,
    };
    let lists = match filter.component.zip(filter.target.as_ref()) {
        _ if chrome.refusal.is_some() && advisories.is_empty() => Vec::new(),
        Some((component, target)) => {
            vec![(format!("On the way to {} {target}, in order", component.label()), advisories)]
        }
        None if filter.dismissed == Some(true) => vec![("Dismissed".to_owned(), advisories)],
        None => {
            let (now, ahead) = advisories.into_iter().partition(|advisory| advisory.upgrade_to.is_none());
            vec![("Now".to_owned(), now), ("Before the next upgrades".to_owned(), ahead)]
        }
    };
    let advised = Component::ALL.iter().copied().filter(|component| advisor::is_advised(*component)).collect();
    let page = AdvisoriesPage {
        lists,
        components: fleet.iter().flat_map(advisor::components).collect(),
        cluster_names: fleet.into_iter().map(|facts| facts.name).collect(),
        advised,
        filter,
        chrome,
    };
    render(&page, page.chrome.refusal.as_ref())
}

impl AdvisoriesPage {
    fn component(&self, cluster: &str, component: &Component) -> Option<&ClusterComponent> {
        self.components.iter().find(|own| own.cluster == cluster && own.component == *component)
    }
}

async fn conclude(app: App, chrome: Chrome, outcome: Result<()>, cluster: &str) -> Result<Response> {
    match outcome {
        Ok(()) => Ok(Redirect::to(&Link::to(PATH).with("cluster", cluster).to_string()).into_response()),
        Err(error) => page(State(app), chrome.refused(PATH, error), Query(AdvisoryFilter::default())).await,
    }
}

async fn dismiss(
    State(app): State<App>,
    Editor(actor): Editor,
    chrome: Chrome,
    Form(dismissal): Form<NewDismissal>,
) -> Result<Response> {
    let outcome = app.dismiss_advisory(&actor, &dismissal).await;
    conclude(app, chrome, outcome, &dismissal.cluster).await
}

async fn correct(
    State(app): State<App>,
    Editor(actor): Editor,
    chrome: Chrome,
    Form(correction): Form<Correction>,
) -> Result<Response> {
    let outcome = app.correct_version(&actor, &correction).await;
    conclude(app, chrome, outcome, &correction.cluster).await
}
