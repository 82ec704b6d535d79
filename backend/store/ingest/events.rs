//! Storing events, and finding the objects that they bear on.

use std::borrow::Cow;
use std::collections::BTreeMap;

use sqlx::types::Json;
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, EventId, ObjectId};
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::history::autoscaler;
use crate::domain::history::event::Event;
use crate::domain::history::failure::Failure;
use crate::domain::history::node_evidence::{SCALE_UP_LEAD, SCALE_UP_SKEW};
use crate::store::ingest::failures::{self, FailureRow};
use crate::store::postgres::columns::column;

/// A target's name is cut to this many characters, so that it fits in an index.
const LONGEST_TARGET_NAME: usize = 400;

/// The events of one batch, until they are stored.
#[derive(Default)]
pub struct Events<'a> {
    unstored: BTreeMap<EventId, UnstoredEvent<'a>>,
}

struct UnstoredEvent<'a> {
    event: Cow<'a, Event>,
    /// The time that the event's source gave, if that could not be true and was replaced.
    stated_at: Option<Time>,
}

impl<'a> Events<'a> {
    /// Adds an event that a cluster or a cloud reported, and corrects times that cannot be true.
    pub fn add_sighted(&mut self, id: EventId, event: &'a Event, seen_at: Time) {
        let mut corrected = event.clone();
        let stated_at = corrected.hold_times(seen_at);
        let event = match stated_at {
            Some(_) => Cow::Owned(corrected),
            None => Cow::Borrowed(event),
        };
        self.keep(id, event, stated_at);
    }

    /// Adds an event that was stored before, and whose times have been checked already.
    pub fn add_checked(&mut self, id: EventId, event: &'a Event) {
        self.keep(id, Cow::Borrowed(event), None);
    }

    /// Adds an event of which nodeledger itself is the source.
    pub fn add_ours(&mut self, id: EventId, event: Event) {
        self.keep(id, Cow::Owned(event), None);
    }

    /// Keeps the most advanced sighting of each event.
    fn keep(&mut self, id: EventId, event: Cow<'a, Event>, stated_at: Option<Time>) {
        // Kubernetes combines similar events into one. Each of its messages is an event of its own.
        if let Some(part) = event.uncombined(id) {
            let event = Cow::Owned(part.event);
            self.unstored
                .insert(part.id, UnstoredEvent { event, stated_at });
            return;
        }

        let is_further_on = self.unstored.get(&id).is_none_or(|known| {
            (event.count, event.last_at) > (known.event.count, known.event.last_at)
        });
        if is_further_on {
            self.unstored.insert(id, UnstoredEvent { event, stated_at });
        }
    }

    /// Stores what is new, and returns the objects whose evidence has changed.
    ///
    /// `came_or_went` names the objects whose lifetimes have changed. An event that knows its
    /// object only by name may then belong to another one.
    pub async fn store(
        &self,
        conn: &mut PgConnection,
        cluster: ClusterId,
        came_or_went: &[&str],
    ) -> Result<Vec<ObjectId>> {
        if self.unstored.is_empty() && came_or_went.is_empty() {
            return Ok(Vec::new());
        }
        failures::store(conn, cluster, &self.failures()).await?;

        let mut rows = Vec::new();
        for (id, unstored) in &self.unstored {
            rows.push(EventRow::new(cluster, *id, unstored));
        }
        let changed = upsert(conn, cluster, &rows).await?;

        let affected = sqlx::query_file_scalar!(
            "backend/store/ingest/sql/place_events.sql",
            cluster.0,
            &column(&changed, |event| event.id.0),
            came_or_went as &[&str],
            SCALE_UP_SKEW.as_seconds_f64(),
            SCALE_UP_LEAD.as_seconds_f64(),
        )
        .fetch_all(conn)
        .await?;

        let mut touched: Vec<_> = affected.into_iter().flatten().collect();
        touched.extend(changed.iter().filter_map(|event| event.object_id));
        Ok(touched)
    }

    /// The failures that the events tell of. Each has the id of its event.
    fn failures(&self) -> Vec<FailureRow> {
        let mut rows = Vec::new();
        for (id, unstored) in &self.unstored {
            if let Some(failure) = Failure::of_event(&unstored.event) {
                rows.push(FailureRow {
                    id: id.0,
                    node: None,
                    failure,
                });
            }
        }
        rows
    }
}

/// An event, with the columns that it is found by.
struct EventRow<'a> {
    id: EventId,
    event: &'a Event,
    stated_at: Option<Time>,
    /// The Node or claim that the event tells of, if it gives the UID.
    object_id: Option<Uuid>,
    /// The name of that Node or claim, if the event gives no UID.
    target_name: Option<String>,
    targets_claim: bool,
    /// The object that the event is attached to, which may be a pod.
    subject_id: Option<Uuid>,
    is_scale_up: bool,
    search: String,
}

impl<'a> EventRow<'a> {
    fn new(cluster: ClusterId, id: EventId, unstored: &'a UnstoredEvent<'_>) -> Self {
        let event: &Event = &unstored.event;
        let subject = &event.subject;
        let words = format!("{} {} {}", subject.path(), event.reason, event.message);
        let mut row = Self {
            id,
            event,
            stated_at: unstored.stated_at,
            object_id: None,
            target_name: None,
            targets_claim: false,
            subject_id: subject.uid.as_ref().map(|uid| cluster.object(uid).0),
            is_scale_up: !autoscaler::grown_groups(event).is_empty(),
            search: words.to_lowercase(),
        };

        if let Some(target) = event.target() {
            row.targets_claim = target.is_claim;
            match target.uid {
                Some(uid) => row.object_id = Some(cluster.object(uid).0),
                None => row.target_name = Some(clean(target.name, LONGEST_TARGET_NAME)),
            }
        }
        row
    }
}

/// An event that was new, or further on than the stored one.
struct ChangedEvent {
    id: EventId,
    object_id: Option<ObjectId>,
}

async fn upsert(
    conn: &mut PgConnection,
    cluster: ClusterId,
    rows: &[EventRow<'_>],
) -> Result<Vec<ChangedEvent>> {
    sqlx::query_file_as!(
        ChangedEvent,
        "backend/store/ingest/sql/store_events.sql",
        cluster.0,
        &column(rows, |row| row.id.0),
        &column(rows, |row| row.event.at),
        &column(rows, |row| row.event.last_at),
        &column(rows, |row| row.stated_at) as &[Option<Time>],
        &column(rows, |row| row.event.count),
        &column(rows, |row| Json(row.event)) as &[Json<&Event>],
        &column(rows, |row| row.object_id) as &[Option<Uuid>],
        &column(rows, |row| row.target_name.as_deref()) as &[Option<&str>],
        &column(rows, |row| row.targets_claim),
        &column(rows, |row| row.subject_id) as &[Option<Uuid>],
        &column(rows, |row| row.is_scale_up),
        &column(rows, |row| row.search.as_str()) as &[&str],
    )
    .fetch_all(conn)
    .await
}
