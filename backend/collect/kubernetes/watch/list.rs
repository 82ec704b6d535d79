//! Lists one resource once, page by page.
//!
//! This needs no watch, and never waits or retries. What to do about a fault is up to the caller.

use std::mem;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::watch::collection::{Collection, Page};
use crate::collect::kubernetes::watch::reporter::Reporter;
use crate::domain::base::time::{self, Time};
use crate::domain::observations::observation::Progress;

const PAGE_SIZE: u32 = 500;

/// A complete list: which objects a resource had at one version.
pub struct Listing {
    pub version: String,
    pub uids: Vec<String>,
    /// When the first page was asked for.
    pub at: Time,
}

/// How far a list has got. It outlasts a fault, so that the list can go on where it stopped.
#[derive(Default)]
pub struct ListCursor {
    pub pages_read: usize,
    /// The token for the next page. There is none for the first.
    token: Option<String>,
    began_at: Time,
    uids: Vec<String>,
    /// Whether the list's first version expired, so that its pages are of different versions.
    has_mixed_versions: bool,
}

/// Reads the pages from `cursor` on, and reports each object that is new or has changed.
///
/// It does not report the result, which tells that all other objects are gone. Pass that to
/// [`Reporter::listed`].
///
/// When the list's version expires, the server may offer to go on at a newer one. The offer is
/// taken, so that even a slow attempt stores all objects. But such a list shows the cluster at no
/// single moment, and no watch can follow on from it, so in the end it fails as expired.
pub async fn list<Object: WatchedObject>(
    collection: &Collection<'_>,
    reporter: &mut Reporter,
    cursor: &mut ListCursor,
) -> Result<Listing, Fault> {
    loop {
        let is_first_page = cursor.token.is_none();
        if is_first_page {
            cursor.began_at = time::now();
        }
        let page: Page<Object> = next_page(collection, cursor).await?;

        if is_first_page {
            let version = page.metadata.resource_version.parse().unwrap_or(0);
            reporter
                .progress(Progress::Listing {
                    version,
                    at: cursor.began_at,
                })
                .await;
        }
        for object in page.items.unwrap_or_default() {
            cursor.uids.push(object.metadata().uid.clone());
            if let Some(mut sighting) = reporter.sight_present(object) {
                sighting.listed = true;
                reporter.object(sighting).await;
            }
        }

        cursor.pages_read += 1;
        cursor.token = page.metadata.next_token.filter(|token| !token.is_empty());
        let is_last_page = cursor.token.is_none();
        if is_last_page {
            return cursor.finish(page.metadata.resource_version);
        }
    }
}

async fn next_page<Object: WatchedObject>(
    collection: &Collection<'_>,
    cursor: &mut ListCursor,
) -> Result<Page<Object>, Fault> {
    loop {
        let outcome = collection.page(PAGE_SIZE, cursor.token.as_deref()).await;
        match outcome {
            Err(Fault::Expired {
                new_token: Some(token),
            }) if cursor.token.as_ref() != Some(&token) => {
                cursor.token = Some(token);
                cursor.has_mixed_versions = true;
            }
            outcome => return outcome,
        }
    }
}

impl ListCursor {
    fn finish(&mut self, version: String) -> Result<Listing, Fault> {
        if self.has_mixed_versions {
            return Err(Fault::Expired { new_token: None });
        }
        Ok(Listing {
            version,
            uids: mem::take(&mut self.uids),
            at: self.began_at,
        })
    }
}
