//! How a watcher recovers from faults: what it reports, how long it waits, and when it checks that
//! it is still talking to the same cluster.

use std::time::Duration;

use tokio::time::sleep;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::link::Link;
use crate::collect::kubernetes::watch::reporter::Reporter;
use crate::collect::kubernetes::watch::retries::{Retries, Retry};
use crate::domain::kubernetes::resource::WatchState;

/// Each further "410 Gone" in a row puts the next list off by this much more, because lists are
/// what a loaded server can least afford.
const PAUSE_PER_EXPIRY: Duration = Duration::from_secs(5);
const MAX_EXPIRY_PAUSE: Duration = Duration::from_secs(60);
/// How often an optional resource is listed while a permission is missing, as it may be for good.
const POLLING_PAUSE: Duration = Duration::from_secs(30);

pub struct Recovery {
    /// The faults since the watch was last known to be complete.
    retries: Retries,
    /// How many of those faults were "410 Gone".
    expiries: u32,
    /// Whether contact may have been lost, so that another cluster could answer the next request.
    doubts_identity: bool,
}

impl Recovery {
    pub fn new() -> Self {
        Self {
            retries: Retries::new(),
            expiries: 0,
            doubts_identity: false,
        }
    }

    /// Forgets the faults so far, once the watch has been shown to be complete.
    pub fn reset(&mut self) {
        self.retries = Retries::new();
        self.expiries = 0;
    }

    /// Checks the cluster's identity if it is in doubt. A list that came from another cluster would
    /// end every node of this one.
    pub async fn confirm_identity(&mut self, link: &Link) -> Result<(), Fault> {
        if self.doubts_identity {
            link.check_identity().await?;
            self.doubts_identity = false;
        }
        Ok(())
    }

    /// Waits until a watch that broke may be resumed. Returns the fault if resuming cannot help.
    pub async fn prepare_to_resume(
        &mut self,
        fault: Fault,
        reporter: &Reporter,
    ) -> Result<(), Fault> {
        let retry = self.retries.plan(fault)?;
        self.wait_for(retry, reporter).await;
        Ok(())
    }

    /// Waits until a retry is due. Its fault is reported only if the failures have lasted.
    pub async fn wait_for(&mut self, retry: Retry, reporter: &Reporter) {
        if retry.has_lasted {
            reporter
                .interrupted(WatchState::Failed, Some(&retry.fault))
                .await;
        }
        if !retry.fault.is_throttled() {
            self.doubts_identity = true;
        }
        sleep(retry.pause).await;
    }

    /// Reports a fault that needs a new list, and waits until that list may begin.
    pub async fn prepare_new_list(&mut self, fault: Fault, link: &Link, reporter: &Reporter) {
        if !matches!(fault, Fault::Forbidden(_)) {
            self.doubts_identity = true;
        }
        if matches!(fault, Fault::NotFound) {
            link.discovery.forget().await;
        }

        match fault {
            // These are routine, and the new list will mend them.
            Fault::Expired { .. } if self.expiries == 0 => {
                reporter.interrupted(WatchState::Syncing, None).await;
            }
            Fault::WentBack => reporter.interrupted(WatchState::Syncing, None).await,
            Fault::ListOnly => reporter.interrupted(WatchState::Polled, Some(&fault)).await,
            Fault::Forbidden(_) => {
                reporter
                    .interrupted(WatchState::Forbidden, Some(&fault))
                    .await
            }
            _ => reporter.interrupted(WatchState::Failed, Some(&fault)).await,
        }

        let mut pause = self.retries.next_pause(&fault);
        let lacks_permission = matches!(fault, Fault::Forbidden(_) | Fault::ListOnly);
        if lacks_permission && reporter.resource.is_optional() {
            pause = POLLING_PAUSE;
        }
        if matches!(fault, Fault::Expired { .. }) {
            tracing::info!(
                "a watch of {} got 410 Gone, and lists again",
                reporter.resource
            );
            pause += (PAUSE_PER_EXPIRY * self.expiries).min(MAX_EXPIRY_PAUSE);
            self.expiries += 1;
        }
        sleep(pause).await;
    }
}
