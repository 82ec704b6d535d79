//! The endless loop for one resource: wait until the cluster serves it, list it, follow its
//! changes, and start over when that fails.

use std::convert::Infallible;

use tokio::sync::mpsc::Sender;

use crate::collect::kubernetes::discovery::Address;
use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::link::Link;
use crate::collect::kubernetes::watch::collection::Collection;
use crate::collect::kubernetes::watch::follow::Follower;
use crate::collect::kubernetes::watch::list::{self, ListCursor, Listing};
use crate::collect::kubernetes::watch::recovery::Recovery;
use crate::collect::kubernetes::watch::reporter::Reporter;
use crate::collect::kubernetes::watch::retries::Retries;
use crate::domain::base::time;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::Observation;

/// An API server that is starting can lack a CRD for a moment. The CRD's objects count as deleted
/// only when it has been missed this many times in a row.
const MISSES_UNTIL_REMOVED: u32 = 4;

pub struct Watcher<'a> {
    link: &'a Link,
    address: Address,
    reporter: Reporter,
    recovery: Recovery,
}

impl<'a> Watcher<'a> {
    pub fn new(
        link: &'a Link,
        sink: &Sender<Observation>,
        resource: Resource,
        address: Address,
    ) -> Self {
        Self {
            link,
            address,
            reporter: Reporter::new(sink.clone(), resource),
            recovery: Recovery::new(),
        }
    }

    /// Runs until nobody listens to its reports any more.
    pub async fn run<Object: WatchedObject>(mut self) {
        // Nodes and Pods matter most, and their lists need the most memory.
        if self.reporter.resource.is_optional() {
            self.link.await_list_of_pods().await;
        }
        while self.reporter.has_listener() {
            let Err(fault) = self.list_and_follow::<Object>().await;
            self.recovery
                .prepare_new_list(fault, self.link, &self.reporter)
                .await;
        }
    }

    /// Ends only with a fault that needs a new list.
    async fn list_and_follow<Object: WatchedObject>(&mut self) -> Result<Infallible, Fault> {
        let path = self.await_path().await?;
        let collection = Collection::new(self.link, path, Object::FIELD_SELECTOR);
        let outcome = self.list_with_retries::<Object>(&collection).await;
        if self.reporter.resource == Resource::Pods {
            self.link.note_list_of_pods();
        }
        let listing = outcome?;

        let follower = Follower::new(&collection, &mut self.reporter, &mut self.recovery, listing);
        follower.run::<Object>().await
    }

    /// Waits until the cluster serves the resource, and returns the path at which it does.
    async fn await_path(&mut self) -> Result<String, Fault> {
        let link = self.link;
        let mut retries = Retries::new();
        let mut misses = 0;
        loop {
            match link.discovery.path(&link.client, self.address).await {
                Ok(Some(path)) => return Ok(path),
                Ok(None) => {
                    retries = Retries::new();
                    misses += 1;
                    self.report_absence(misses).await;
                    link.discovery.await_expiry().await;
                }
                Err(fault) => {
                    misses = 0;
                    let retry = retries.plan(fault)?;
                    self.recovery.wait_for(retry, &self.reporter).await;
                }
            }
        }
    }

    async fn report_absence(&mut self, misses: u32) {
        if misses == MISSES_UNTIL_REMOVED {
            self.reporter.listed(Vec::new(), time::now()).await;
        }
        // An empty list marks the watch as working, so its absence is reported again after that.
        if misses == 1 || misses == MISSES_UNTIL_REMOVED {
            self.reporter.interrupted(WatchState::Absent, None).await;
        }
    }

    /// After a transient fault, the list goes on with the page that failed.
    async fn list_with_retries<Object: WatchedObject>(
        &mut self,
        collection: &Collection<'_>,
    ) -> Result<Listing, Fault> {
        let mut cursor = ListCursor::default();
        let mut retries = Retries::new();
        loop {
            let pages_before = cursor.pages_read;
            let fault = match self.try_to_list::<Object>(collection, &mut cursor).await {
                Ok(listing) => return Ok(listing),
                Err(fault) => fault,
            };
            if cursor.pages_read > pages_before {
                retries = Retries::new();
            }
            let retry = retries.plan(fault)?;
            self.recovery.wait_for(retry, &self.reporter).await;
        }
    }

    async fn try_to_list<Object: WatchedObject>(
        &mut self,
        collection: &Collection<'_>,
        cursor: &mut ListCursor,
    ) -> Result<Listing, Fault> {
        self.recovery.confirm_identity(self.link).await?;
        list::list::<Object>(collection, &mut self.reporter, cursor).await
    }
}
