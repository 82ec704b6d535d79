//! Listing a resource in pages.

use std::time::Duration;

use kube::api::ListParams;
use kube::core::Request;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::request;
use crate::collect::kubernetes::watch::trouble::Trouble;
use crate::collect::kubernetes::watch::watcher::Watcher;
use crate::domain::base::time::{self, Time};
use crate::domain::observations::observation::{Observation, Progress, Sighting};

const PAGE_SIZE: u32 = 500;
/// The API server gives up on a request after a minute.
const PAGE_LIMIT: Duration = Duration::from_secs(70);

/// All objects of a resource as they were at one version.
pub struct Listing {
    pub version: String,
    pub present: Vec<String>,
    pub at: Time,
}

#[derive(Deserialize)]
struct Page<Item> {
    metadata: PageMeta,
    items: Option<Vec<Item>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageMeta {
    resource_version: String,
    #[serde(rename = "continue")]
    next_page: Option<String>,
}

impl Watcher<'_> {
    /// Reports every object that is new or has changed.
    ///
    /// A list that outlives its token goes on at a newer version, so that each attempt stores all objects. Its pages
    /// are then of different times, and no watch can follow on from them. So it ends nothing, and fails as expired.
    pub(super) async fn list<K: WatchedObject>(
        &mut self,
        collection: &Request,
    ) -> Result<Listing, Fault> {
        let mut params = params::<K>(PAGE_SIZE);
        let mut present = Vec::new();
        let mut began_at = time::now();
        let mut is_consistent = true;
        let mut trouble = Trouble::new();
        loop {
            if params.continue_token.is_none() {
                began_at = time::now();
            }
            let page = match self.page::<K>(collection, &params).await {
                Ok(page) => page,
                Err(Fault::Expired { rest: Some(token) })
                    if params.continue_token.as_ref() != Some(&token) =>
                {
                    params.continue_token = Some(token);
                    is_consistent = false;
                    continue;
                }
                Err(fault) => {
                    let setback = trouble.note(fault)?;
                    self.wait_out(setback).await;
                    continue;
                }
            };
            trouble = Trouble::new();
            if params.continue_token.is_none() {
                let version = page.metadata.resource_version.parse().unwrap_or(0);
                self.report(Progress::Listing {
                    version,
                    at: began_at,
                })
                .await;
            }
            for object in page.items.unwrap_or_default() {
                present.push(object.metadata().uid.clone());
                if let Some(sighting) = self.reporter.news(object, false) {
                    self.reporter
                        .send(Observation::Object(Box::new(Sighting {
                            listed: true,
                            ..sighting
                        })))
                        .await;
                }
            }
            params.continue_token = page.metadata.next_page.filter(|token| !token.is_empty());
            if params.continue_token.is_some() {
                continue;
            }
            if !is_consistent {
                return Err(Fault::Expired { rest: None });
            }
            return Ok(Listing {
                version: page.metadata.resource_version,
                present,
                at: began_at,
            });
        }
    }

    /// The version that the cluster has now.
    pub(super) async fn newest_version<K: WatchedObject>(
        &mut self,
        collection: &Request,
    ) -> Result<String, Fault> {
        let page = self.page::<IgnoredAny>(collection, &params::<K>(1)).await?;
        Ok(page.metadata.resource_version)
    }

    async fn page<Item: DeserializeOwned>(
        &mut self,
        collection: &Request,
        params: &ListParams,
    ) -> Result<Page<Item>, Fault> {
        self.settle_identity().await?;
        let path = collection
            .list(params)
            .map_err(kube::Error::BuildRequest)?
            .uri()
            .to_string();
        let page = request::get(&self.link.client, &path, PAGE_LIMIT).await?;
        self.link.note_sign_of_life();
        Ok(page)
    }
}

fn params<K: WatchedObject>(limit: u32) -> ListParams {
    ListParams {
        field_selector: K::FIELDS.map(str::to_owned),
        limit: Some(limit),
        ..ListParams::default()
    }
}
