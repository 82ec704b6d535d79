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

pub struct PageLayout {
    pub actor: Actor,
    pub csrf: String,
    /// New for each showing of a page, so that a double click can be told from the same change made again.
    pub page_id: String,
    pub demo: bool,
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
        let session = parts.extensions.get::<Session>();
        Ok(Self {
            actor,
            csrf: session.map(Session::csrf_token).unwrap_or_default(),
            page_id: if session.is_some() {
                secrets::generate()
            } else {
                String::new()
            },
            demo: app.config.demo.is_some(),
            here: Link::of(&parts.uri),
            now: time::now(),
            refusal: parts
                .extensions
                .get()
                .cloned()
                .map(|LeftOut(problem)| problem),
            confirmation: parts
                .extensions
                .get()
                .cloned()
                .map(|Confirmation(sentence)| sentence),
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

    /// The rows that the address asks for.
    pub fn page(&self) -> PageRequest {
        PageRequest {
            limit: ROWS,
            cursor: Some(self.here.get("cursor").to_owned()).filter(|cursor| !cursor.is_empty()),
        }
    }

    /// The clusters and the pools that the address asks for.
    pub fn places(&self) -> PoolFilter {
        let pools = self
            .here
            .all("pool")
            .into_iter()
            .flat_map(search::alternatives);
        PoolFilter {
            cluster: AnyOf::of_texts(self.here.all("cluster")),
            pool: AnyOf::of_texts(pools),
        }
    }

    /// For showing the page at `path` again, with the reason that its form was refused.
    pub fn refused(self, path: &str, error: Error) -> Self {
        Self {
            here: Link::to(path),
            refusal: Some(error.into()),
            ..self
        }
    }
}
