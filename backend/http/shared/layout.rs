//! What surrounds every page of a signed-in user.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::domain::access::actor::{Actor, Role};
use crate::domain::base::filter::AnyOf;
use crate::domain::base::page::PageRequest;
use crate::domain::base::search;
use crate::domain::base::time::{self, Time};
use crate::http::shared::auth::{Session, Viewer};
use crate::http::shared::confirmation::Confirmation;
use crate::http::shared::filters::LeftOut;
use crate::http::shared::link::Link;
use crate::http::shared::problem::Problem;
use crate::http::shared::render::ROWS;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::places::PoolFilter;
use crate::service::shared::secrets;

/// The pages that are empty until a cluster is connected, each with the pages below it.
const PAGES_OF_FLEET: [&str; 8] = [
    "/advisories",
    "/costs",
    "/findings",
    "/history",
    "/nodes",
    "/plans",
    "/pools",
    "/workloads",
];

pub struct PageLayout {
    pub actor: Actor,
    /// The token that the page's forms send, to prove where they came from.
    pub csrf: String,
    /// New for each showing of a page, so that a double click can be told from the same change made
    /// again.
    pub page_id: String,
    pub demo: bool,
    /// How much of the demo's history is there, while it is still being simulated.
    pub demo_percent: Option<i64>,
    /// Whether this page is about the fleet, and no cluster has ever been connected.
    pub needs_cluster: bool,
    /// This page's own address.
    pub here: Link,
    pub now: Time,
    /// Why the form that was just sent, or a filter, was refused.
    pub refusal: Option<Problem>,
    /// What the form that led here has done.
    pub confirmation: Option<String>,
}

impl FromRequestParts<App> for PageLayout {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Viewer(actor) = Viewer::from_request_parts(parts, app).await?;

        // A request with an API token has no session, and its forms need neither value.
        let mut csrf = String::new();
        let mut page_id = String::new();
        if let Some(session) = parts.extensions.get::<Session>() {
            csrf = session.csrf_token();
            page_id = secrets::generate();
        }

        let left_out = parts.extensions.get::<LeftOut>().cloned();
        let confirmation = parts.extensions.get::<Confirmation>().cloned();

        let here = Link::of(&parts.uri);
        let is_of_fleet = PAGES_OF_FLEET.iter().any(|path| here.is_under(path));
        let needs_cluster = is_of_fleet && !app.clusters.has_any().await?;

        Ok(Self {
            actor,
            csrf,
            page_id,
            demo: app.config.demo.is_some(),
            demo_percent: app.demo_progress.percent(),
            needs_cluster,
            here,
            now: time::now(),
            refusal: left_out.map(|LeftOut(problem)| problem),
            confirmation: confirmation.map(|Confirmation(sentence)| sentence),
        })
    }
}

impl PageLayout {
    pub fn is_admin(&self) -> bool {
        self.actor.role == Role::Admin
    }

    pub fn is_editor(&self) -> bool {
        self.actor.role >= Role::Editor
    }

    /// Leads to the choice of theme and time zone, and from there back to this page.
    pub fn display_link(&self) -> Link {
        if self.here.path() == "/display" {
            return self.here.clone();
        }
        Link::to("/display").with("next", &self.here)
    }

    /// The rows that the address asks for.
    pub fn page_request(&self) -> PageRequest {
        let cursor = match self.here.get("cursor") {
            "" => None,
            cursor => Some(cursor.to_owned()),
        };
        PageRequest {
            limit: ROWS,
            cursor,
        }
    }

    /// The clusters and the pools that the address asks for.
    pub fn places(&self) -> PoolFilter {
        let pool_values = self.here.all("pool");
        let pools = pool_values.into_iter().flat_map(search::alternatives);
        PoolFilter {
            cluster: AnyOf::of_texts(self.here.all("cluster")),
            pool: AnyOf::of_texts(pools),
        }
    }

    /// The layout for showing the page at `path` again, with the reason that its form was refused.
    pub fn refused(self, path: &str, error: Error) -> Self {
        Self {
            here: Link::to(path),
            refusal: Some(error.into()),
            ..self
        }
    }
}
