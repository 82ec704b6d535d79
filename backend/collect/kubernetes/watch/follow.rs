//! Following a resource from its list on, through one watch request after another.
//!
//! A connection that a NAT or load balancer has dropped looks like a quiet one. So each request asks the server to end
//! it after a few seconds. One that ends on time was sound throughout; one that does not has been dropped.

use std::convert::Infallible;
use std::time::Duration;

use futures::StreamExt;
use kube::api::{WatchEvent, WatchParams};
use kube::core::{Request, Status};
use tokio::time::{Instant, timeout_at};

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::request::{self, Lines};
use crate::collect::kubernetes::watch::list::Listing;
use crate::collect::kubernetes::watch::position::Position;
use crate::collect::kubernetes::watch::trouble::Trouble;
use crate::collect::kubernetes::watch::watcher::Watcher;
use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Observation, Progress, Sighting};

/// How long a request lasts for Nodes and claims, whose deletion stops a cost.
const MACHINE_TERM: Duration = Duration::from_secs(15);
/// For the other resources. Load balancers tend to drop a connection that is idle for a minute.
const OTHER_TERM: Duration = Duration::from_secs(50);
/// After a break, so that the doubt is soon settled.
const TRIAL_TERM: Duration = Duration::from_secs(4);
/// How long after its term a request may end before it counts as dropped.
const GRACE: Duration = Duration::from_secs(5);
/// Flow control can hold a request in its queue for 15 s.
const START_LIMIT: Duration = Duration::from_secs(20);

/// The state that lasts from one list to the next.
struct Course {
    position: Position,
    /// The list, until a watch is known to be allowed.
    unreported: Option<Listing>,
    /// Whether the watch has broken, and has not been shown to be complete since.
    is_paused: bool,
    /// The time from the last sign of life to the present request's start, until it is recorded as a gap.
    unseen: Option<Range>,
}

impl Watcher<'_> {
    /// Ends with a fault that only a new list can mend.
    pub(super) async fn follow<K: WatchedObject>(
        &mut self,
        collection: &Request,
        listing: Listing,
    ) -> Result<Infallible, Fault> {
        let position = Position::new(listing.version.clone(), listing.at);
        let mut course = Course {
            position,
            unreported: Some(listing),
            is_paused: false,
            unseen: None,
        };
        loop {
            let Err(fault) = self.watch::<K>(collection, &mut course).await else {
                continue;
            };
            if !course.is_paused && course.unreported.is_none() {
                course.is_paused = true;
                self.report(Progress::Paused {
                    since: course.position.known_until,
                })
                .await;
            }
            let setback = self.trouble.note(fault)?;
            self.wait_out(setback).await;
        }
    }

    /// One request. It succeeds if the next one can follow at once.
    async fn watch<K: WatchedObject>(
        &mut self,
        collection: &Request,
        course: &mut Course,
    ) -> Result<(), Fault> {
        self.settle_identity().await?;
        let term = if course.is_paused {
            TRIAL_TERM
        } else {
            term(self.resource)
        };
        let asked_at = Instant::now();
        let mut lines = self
            .start::<K>(collection, &course.position.version, term)
            .await?;
        let deadline = Instant::now() + term + GRACE;

        if let Some(listing) = course.unreported.take() {
            self.reporter.listed(listing.present, listing.at).await;
        }
        if course.position.is_behind(time::now()) {
            let newest_version = self.newest_version::<K>(collection).await?;
            if course.position.is_beyond(&newest_version) {
                return Err(Fault::WentBack);
            }
            course.position.expect_backlog(&newest_version);
            course.unseen = Some(Range {
                from: course.position.known_until,
                to: time::now(),
            });
        }

        while let Some(line) = timeout_at(deadline, lines.next())
            .await
            .map_err(|_| Fault::Silent)?
        {
            let event = serde_json::from_str(&line?).map_err(request::unreadable)?;
            let arrived_at = Instant::now();
            self.take_in::<K>(event, course).await?;
            // The writer held us up. What has queued in the socket meanwhile is late, as after a break.
            if arrived_at.elapsed() > GRACE {
                return Ok(());
            }
        }
        // A server ends a watch early when it shuts down, or when it drops changes that we did not read in time.
        if asked_at.elapsed() < term {
            return Err(Fault::Broken("the watch was closed early".to_owned()));
        }
        course.position.catch_up(time::now());
        self.confirm(course).await;
        Ok(())
    }

    async fn start<K: WatchedObject>(
        &self,
        collection: &Request,
        version: &str,
        term: Duration,
    ) -> Result<Lines, Fault> {
        let mut params = WatchParams::default().timeout(term.as_secs() as u32);
        params.field_selector = K::FIELDS.map(str::to_owned);
        let path = collection
            .watch(&params, version)
            .map_err(kube::Error::BuildRequest)?
            .uri()
            .to_string();
        request::lines(&self.link.client, &path, START_LIMIT).await
    }

    async fn take_in<K: WatchedObject>(
        &mut self,
        event: WatchEvent<K>,
        course: &mut Course,
    ) -> Result<(), Fault> {
        self.link.note_sign_of_life();
        let deleted = matches!(event, WatchEvent::Deleted(_));
        let (version, object) = match event {
            WatchEvent::Added(object)
            | WatchEvent::Modified(object)
            | WatchEvent::Deleted(object) => {
                (object.metadata().resource_version.clone(), Some(object))
            }
            WatchEvent::Bookmark(bookmark) => (bookmark.metadata.resource_version, None),
            WatchEvent::Error(status) => return Err(failure(*status)),
        };
        let unseen_since = course.position.advance(version, time::now());
        if let Some(sighting) = object.and_then(|object| self.reporter.news(object, deleted)) {
            self.report_change(sighting, unseen_since, course).await;
        }
        if course.is_paused && unseen_since.is_none() {
            self.confirm(course).await;
        }
        Ok(())
    }

    /// A resumed watch loses no change, only its time. So a break is a gap only if an end fell into it.
    async fn report_change(
        &self,
        sighting: Sighting,
        unseen_since: Option<Time>,
        course: &mut Course,
    ) {
        let sighting = Sighting {
            listed: unseen_since.is_some(),
            unseen_since,
            ..sighting
        };
        if sighting.is_end_of_unknown_time()
            && let Some(unseen) = course.unseen.take()
        {
            self.report(Progress::Missed(unseen)).await;
        }
        self.reporter
            .send(Observation::Object(Box::new(sighting)))
            .await;
    }

    /// Reports that every change so far has arrived.
    async fn confirm(&mut self, course: &mut Course) {
        self.link.note_sign_of_life();
        self.trouble = Trouble::new();
        self.expiries = 0;
        course.is_paused = false;
        self.report(Progress::Complete {
            at: course.position.known_until,
        })
        .await;
    }

    pub(super) async fn report(&self, progress: Progress) {
        self.reporter
            .send(Observation::Progress {
                resource: self.resource,
                progress,
            })
            .await;
    }
}

fn term(resource: Resource) -> Duration {
    if resource.is_machine() {
        MACHINE_TERM
    } else {
        OTHER_TERM
    }
}

/// An error within a watch would come again at the same version, unless the server was only throttling.
fn failure(status: Status) -> Fault {
    let code = status.code;
    let message = clean(&status.message, 400);
    match code {
        410 | 429 => Fault::of_status(status, None),
        _ => Fault::WatchFailed(code, message),
    }
}
