//! Follows the changes of a resource from its list on, through one watch request after another.
//!
//! A connection that a NAT or a load balancer has dropped looks just like a quiet one. So each
//! request asks the server to end it after some seconds. A request that ends on time was sound
//! throughout, and one that does not end has been dropped.

use std::convert::Infallible;
use std::time::Duration;

use futures::StreamExt;
use kube::api::WatchEvent;
use kube::core::Status;
use tokio::time::{Instant, timeout_at};

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::request::{self, Lines};
use crate::collect::kubernetes::watch::collection::Collection;
use crate::collect::kubernetes::watch::list::Listing;
use crate::collect::kubernetes::watch::position::Position;
use crate::collect::kubernetes::watch::recovery::Recovery;
use crate::collect::kubernetes::watch::reporter::Reporter;
use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::observations::observation::{Progress, Sighting};

/// How long a request for Nodes or claims lasts. It is short, since their deletion stops a cost.
const MACHINE_DURATION: Duration = Duration::from_secs(15);
/// How long other requests last. Load balancers tend to drop a connection after an idle minute.
const OTHER_DURATION: Duration = Duration::from_secs(50);
/// How long the first request after a break lasts, so that it soon shows the watch to be sound.
const TRIAL_DURATION: Duration = Duration::from_secs(4);
/// How late a request may end before it counts as dropped.
const GRACE: Duration = Duration::from_secs(5);

/// Follows one resource, from one list until a new list is needed.
pub struct Follower<'a> {
    collection: &'a Collection<'a>,
    reporter: &'a mut Reporter,
    recovery: &'a mut Recovery,
    position: Position,
    /// The list is reported only once a watch has started, which shows that watching is allowed.
    unreported_list: Option<Listing>,
    /// Whether the watch has broken, and has not been shown to be complete since.
    is_paused: bool,
    /// The time of the last break, until it has been reported as missed.
    last_break: Option<Range>,
}

impl<'a> Follower<'a> {
    pub fn new(
        collection: &'a Collection<'a>,
        reporter: &'a mut Reporter,
        recovery: &'a mut Recovery,
        listing: Listing,
    ) -> Self {
        Self {
            collection,
            reporter,
            recovery,
            position: Position::new(listing.version.clone(), listing.at),
            unreported_list: Some(listing),
            is_paused: false,
            last_break: None,
        }
    }

    /// Ends only with a fault that needs a new list.
    pub async fn run<Object: WatchedObject>(mut self) -> Result<Infallible, Fault> {
        loop {
            if let Err(fault) = self.watch_once::<Object>().await {
                if self.is_list_only(&fault)
                    && let Some(listing) = self.unreported_list.take()
                {
                    self.reporter.listed(listing.uids, listing.at).await;
                    return Err(Fault::ListOnly);
                }
                self.report_pause().await;
                self.recovery
                    .prepare_to_resume(fault, self.reporter)
                    .await?;
            }
        }
    }

    /// No time of an optional resource's objects is recorded, so its lists alone will do.
    fn is_list_only(&self, fault_of_watch: &Fault) -> bool {
        matches!(fault_of_watch, Fault::Forbidden(_)) && self.reporter.resource.is_optional()
    }

    /// Makes one watch request. It succeeds if the next one can follow at once.
    async fn watch_once<Object: WatchedObject>(&mut self) -> Result<(), Fault> {
        self.recovery.confirm_identity(self.collection.link).await?;
        let duration = self.request_duration();
        let asked_at = Instant::now();
        let mut lines = self
            .collection
            .watch(&self.position.version, duration)
            .await?;
        let deadline = Instant::now() + duration + GRACE;

        if let Some(listing) = self.unreported_list.take() {
            self.reporter.listed(listing.uids, listing.at).await;
        }
        if self.position.is_behind(time::now()) {
            self.prepare_for_backlog().await?;
        }

        while let Some(line) = next_line(&mut lines, deadline).await? {
            let event = serde_json::from_str(&line).map_err(request::unreadable)?;
            let arrived_at = Instant::now();
            self.handle::<Object>(event).await?;

            // If the writer has held us up, what has queued in the socket meanwhile is late. A new
            // request treats those changes as it does the ones after a break.
            if arrived_at.elapsed() > GRACE {
                return Ok(());
            }
        }

        // A server ends a watch early when it shuts down, or when it drops changes that we did not
        // read in time.
        if asked_at.elapsed() < duration {
            return Err(Fault::Broken("the watch was closed early".to_owned()));
        }
        self.position.catch_up(time::now());
        self.report_complete().await;
        Ok(())
    }

    fn request_duration(&self) -> Duration {
        if self.is_paused {
            TRIAL_DURATION
        } else if self.reporter.resource.is_machine() {
            MACHINE_DURATION
        } else {
            OTHER_DURATION
        }
    }

    /// After a break, asks how far the cluster has got, to know which changes will arrive late.
    async fn prepare_for_backlog(&mut self) -> Result<(), Fault> {
        let newest_version = self.collection.newest_version().await?;
        if self.position.is_beyond(&newest_version) {
            return Err(Fault::WentBack);
        }
        self.position.expect_backlog(&newest_version);
        self.last_break = Some(Range {
            from: self.position.known_until,
            to: time::now(),
        });
        Ok(())
    }

    async fn handle<Object: WatchedObject>(
        &mut self,
        event: WatchEvent<Object>,
    ) -> Result<(), Fault> {
        self.collection.link.note_sign_of_life();

        let version;
        let sighting;
        match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                version = object.metadata().resource_version.clone();
                sighting = self.reporter.sight_present(object);
            }
            WatchEvent::Deleted(object) => {
                version = object.metadata().resource_version.clone();
                sighting = self.reporter.sight_deleted(object);
            }
            WatchEvent::Bookmark(bookmark) => {
                version = bookmark.metadata.resource_version;
                sighting = None;
            }
            WatchEvent::Error(status) => return Err(watch_error(*status)),
        }

        let unseen_since = self.position.advance(version, time::now());
        if let Some(sighting) = sighting {
            self.report_change(sighting, unseen_since).await;
        }
        // A change that arrives on time shows that the backlog has been worked off.
        if self.is_paused && unseen_since.is_none() {
            self.report_complete().await;
        }
        Ok(())
    }

    /// `unseen_since` is set for a change that arrived late, and is the earliest it can have been.
    async fn report_change(&mut self, mut sighting: Sighting, unseen_since: Option<Time>) {
        sighting.unseen_since = unseen_since;
        // Like an object in a list, a late change was found afterwards, not seen as it happened.
        sighting.listed = unseen_since.is_some();

        // A resumed watch loses no change, only its time. So a break counts as missed time only if
        // something ended during it.
        if sighting.is_end_of_unknown_time()
            && let Some(last_break) = self.last_break.take()
        {
            self.reporter.progress(Progress::Missed(last_break)).await;
        }
        self.reporter.object(sighting).await;
    }

    /// Reports that the watch has broken, unless that is known or it had not begun.
    async fn report_pause(&mut self) {
        if self.is_paused || self.unreported_list.is_some() {
            return;
        }
        self.is_paused = true;
        let since = self.position.known_until;
        self.reporter.progress(Progress::Paused { since }).await;
    }

    /// Reports that every change so far has arrived.
    async fn report_complete(&mut self) {
        self.collection.link.note_sign_of_life();
        self.recovery.reset();
        self.is_paused = false;
        let at = self.position.known_until;
        self.reporter.progress(Progress::Complete { at }).await;
    }
}

/// Returns `None` when the server has ended the watch.
async fn next_line(lines: &mut Lines, deadline: Instant) -> Result<Option<String>, Fault> {
    match timeout_at(deadline, lines.next()).await {
        Ok(line) => line.transpose(),
        Err(_) => Err(Fault::Silent),
    }
}

/// An error within a watch would come again at the same version, so it needs a new list. Only
/// throttling (429) is transient, and an expiry (410) has a fault of its own.
fn watch_error(status: Status) -> Fault {
    match status.code {
        410 | 429 => Fault::from_status(status, None),
        code => Fault::WatchFailed(code, clean(&status.message, 400)),
    }
}
