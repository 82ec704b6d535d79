//! Lists and watches one resource, for as long as the session lasts.

use std::convert::Infallible;
use std::time::Duration;

use kube::core::Request;
use tokio::sync::mpsc::Sender;
use tokio::time::sleep;

use crate::collect::kubernetes::discovery::Address;
use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::link::Link;
use crate::collect::kubernetes::watch::reporter::Reporter;
use crate::collect::kubernetes::watch::trouble::{Setback, Trouble};
use crate::domain::base::time;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::Observation;

/// An API server that is starting can lack a CRD for a moment. After this many looks it is really gone.
const LOOKS_UNTIL_REMOVED: u32 = 4;

/// Each further 410 in a row puts the next list off by this much more: lists are what a loaded server can least afford.
const PAUSE_PER_EXPIRY: Duration = Duration::from_secs(5);

const LONGEST_EXPIRY_PAUSE: Duration = Duration::from_secs(60);

pub struct Watcher<'a> {
    pub(super) link: &'a Link,
    pub(super) resource: Resource,
    pub(super) address: Address,
    pub(super) reporter: Reporter<'a>,
    /// The faults since the watch was last known to be complete.
    pub(super) trouble: Trouble,
    /// How many of those were 410 Gone.
    pub(super) expiries: u32,
    /// Set when contact may have been lost, so that another cluster could answer the next request.
    pub(super) doubts_identity: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(
        link: &'a Link,
        sink: &'a Sender<Observation>,
        resource: Resource,
        address: Address,
    ) -> Self {
        Self {
            link,
            resource,
            address,
            reporter: Reporter::new(sink, resource),
            trouble: Trouble::new(),
            expiries: 0,
            doubts_identity: false,
        }
    }

    /// Ends only when nobody listens any more.
    pub async fn run<K: WatchedObject>(mut self) {
        while self.reporter.is_heard() {
            let Err(fault) = self.list_and_follow::<K>().await;
            self.prepare_new_list(fault).await;
        }
    }

    /// Ends with a fault that only a new list can mend.
    async fn list_and_follow<K: WatchedObject>(&mut self) -> Result<Infallible, Fault> {
        let collection = Request::new(self.await_path().await?);
        let listing = self.list::<K>(&collection).await?;
        self.follow::<K>(&collection, listing).await
    }

    async fn prepare_new_list(&mut self, fault: Fault) {
        self.doubts_identity |= !matches!(fault, Fault::Forbidden(_));
        let mut pause = self.trouble.next_pause(&fault);
        match fault {
            Fault::Expired { .. } => {
                tracing::info!("a watch of {} got 410 Gone, and lists again", self.resource);
                if self.expiries == 0 {
                    self.reporter.interrupt(WatchState::Syncing, None).await;
                } else {
                    self.reporter
                        .interrupt(WatchState::Failed, Some(&fault))
                        .await;
                }
                pause += (PAUSE_PER_EXPIRY * self.expiries).min(LONGEST_EXPIRY_PAUSE);
                self.expiries += 1;
            }
            Fault::WentBack => self.reporter.interrupt(WatchState::Syncing, None).await,
            Fault::Forbidden(_) => {
                self.reporter
                    .interrupt(WatchState::Forbidden, Some(&fault))
                    .await
            }
            Fault::NotFound => {
                self.link.discovery.forget().await;
                self.reporter
                    .interrupt(WatchState::Failed, Some(&fault))
                    .await;
            }
            _ => {
                self.reporter
                    .interrupt(WatchState::Failed, Some(&fault))
                    .await
            }
        }
        sleep(pause).await;
    }

    /// Waits until the cluster serves the resource.
    async fn await_path(&mut self) -> Result<String, Fault> {
        let mut trouble = Trouble::new();
        let mut looks = 0;
        loop {
            match self
                .link
                .discovery
                .path(&self.link.client, self.address)
                .await
            {
                Ok(Some(path)) => return Ok(path),
                Ok(None) => {
                    trouble = Trouble::new();
                    looks += 1;
                    self.report_absence(looks).await;
                    self.link.discovery.await_next_look().await;
                }
                Err(fault) => {
                    looks = 0;
                    let setback = trouble.note(fault)?;
                    self.wait_out(setback).await;
                }
            }
        }
    }

    async fn report_absence(&mut self, looks: u32) {
        if looks == LOOKS_UNTIL_REMOVED {
            self.reporter.listed(Vec::new(), time::now()).await;
        }
        if looks == 1 || looks == LOOKS_UNTIL_REMOVED {
            self.reporter.interrupt(WatchState::Absent, None).await;
        }
    }

    /// Waits before the same request is tried again. The cluster's page shows the fault only once it has lasted.
    pub(super) async fn wait_out(&mut self, setback: Setback) {
        if setback.has_lasted {
            self.reporter
                .interrupt(WatchState::Failed, Some(&setback.fault))
                .await;
        }
        self.doubts_identity |= !setback.fault.is_throttled();
        sleep(setback.pause).await;
    }

    /// A list of another cluster would end every node of this one.
    pub(super) async fn settle_identity(&mut self) -> Result<(), Fault> {
        if self.doubts_identity {
            self.link.check().await?;
            self.doubts_identity = false;
        }
        Ok(())
    }
}
