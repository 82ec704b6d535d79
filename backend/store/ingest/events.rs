//! Storing events, and finding the objects that they bear on.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, EventId, ObjectId};
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::history::autoscaler;
use crate::domain::history::event::Event;
use crate::domain::history::failure::Failure;
use crate::domain::history::node_evidence::{SCALE_UP_LEAD, SCALE_UP_SKEW};
use crate::store::ingest::failures;

#[derive(Default)]
pub struct Events<'a>(BTreeMap<EventId, Unstored<'a>>);

struct Unstored<'a> {
    event: Cow<'a, Event>,
    /// The time that its source gave, if that could not be true.
    stated_at: Option<Time>,
}

impl<'a> Events<'a> {
    /// Adds an event that a cluster or cloud reported `at` a time.
    pub fn see(&mut self, id: EventId, event: &'a Event, at: Time) {
        let mut held = event.clone();
        match held.hold_times(at) {
            None => self.add(id, event),
            stated_at => self.keep(
                id,
                Unstored {
                    event: Cow::Owned(held),
                    stated_at,
                },
            ),
        }
    }

    pub fn add(&mut self, id: EventId, event: &'a Event) {
        self.keep(
            id,
            Unstored {
                event: Cow::Borrowed(event),
                stated_at: None,
            },
        );
    }

    /// Adds an event of which nodeledger is the source.
    pub fn add_own(&mut self, id: EventId, event: Event) {
        self.keep(
            id,
            Unstored {
                event: Cow::Owned(event),
                stated_at: None,
            },
        );
    }

    /// Keeps the most advanced sighting of each event. Each message of a combined event is an event of its own.
    fn keep(&mut self, id: EventId, new: Unstored<'a>) {
        if let Some(part) = new.event.uncombined(id) {
            self.0.insert(
                part.id,
                Unstored {
                    event: Cow::Owned(part.event),
                    ..new
                },
            );
            return;
        }
        let progress = |unstored: &Unstored| (unstored.event.count, unstored.event.last_at);
        if self
            .0
            .get(&id)
            .is_none_or(|known| progress(&new) > progress(known))
        {
            self.0.insert(id, new);
        }
    }

    /// Stores what is new, and returns the objects whose evidence has changed.
    /// `came_or_went` names the objects whose lifetimes have changed, which can move events from one to another.
    pub async fn store(
        &self,
        conn: &mut PgConnection,
        cluster: ClusterId,
        came_or_went: &[&str],
    ) -> Result<Vec<ObjectId>> {
        if self.0.is_empty() && came_or_went.is_empty() {
            return Ok(Vec::new());
        }
        let failed = self
            .0
            .iter()
            .filter_map(|(id, new)| Some((id.0, None, Failure::of_event(&new.event)?)));
        failures::store(conn, cluster, failed.collect::<Vec<_>>().into_iter()).await?;
        let stored = sqlx::query!(
            "INSERT INTO events AS old SELECT * FROM jsonb_populate_recordset(NULL::events, $1)
             ON CONFLICT (id) DO UPDATE SET
                 (last_at, count, search, stated_at) = (excluded.last_at, excluded.count, excluded.search, excluded.stated_at),
                 body = excluded.body || jsonb_build_object('at', old.body -> 'at')
             WHERE (excluded.count, excluded.last_at) > (old.count, old.last_at)
               -- A time that was replaced by that of its sighting does not move with each later list.
               AND (excluded.count > old.count OR (excluded.stated_at = old.stated_at) IS NOT TRUE)
             RETURNING id, object_id",
            Value::from_iter(self.0.iter().map(|(id, new)| row(cluster, *id, new))),
        );
        let stored = stored.fetch_all(&mut *conn).await?;
        let ids: Vec<_> = stored.iter().map(|event| event.id.0).collect();
        // `OFFSET 0` fixes the order of the joins. Before its first statistics, the planner would compare every event with every object.
        let affected = sqlx::query_scalar!(
            r#"WITH named AS MATERIALIZED (
                   SELECT id, object_id AS before, (SELECT * FROM object_named($1, target_name, targets_claim, at)) AS after FROM (
                       SELECT id, object_id, target_name, targets_claim, at FROM events WHERE id = ANY($2) AND target_name IS NOT NULL
                       UNION
                       SELECT e.* FROM unnest($3::text[]) name, LATERAL (
                           SELECT id, object_id, target_name, targets_claim, at FROM events WHERE cluster_id = $1 AND target_name = name OFFSET 0) e
                   ) candidates
               ), moved AS (
                   UPDATE events SET object_id = after FROM named WHERE events.id = named.id AND after IS DISTINCT FROM before
                   RETURNING before, after
               )
               SELECT unnest(ARRAY[before, after]) AS "id: ObjectId" FROM moved
               UNION
               SELECT o.id FROM events e, LATERAL (
                   SELECT id, resource FROM objects WHERE cluster_id = $1
                     AND created_at BETWEEN e.at - make_interval(secs => $4) AND e.last_at + make_interval(secs => $5) OFFSET 0) o
               WHERE e.id = ANY($2) AND e.scale_up AND o.resource = 'nodes'"#,
            cluster.0,
            &ids,
            came_or_went as _,
            SCALE_UP_SKEW.as_seconds_f64(),
            SCALE_UP_LEAD.as_seconds_f64(),
        );
        let affected = affected.fetch_all(conn).await?;
        Ok(affected
            .into_iter()
            .chain(stored.iter().map(|event| event.object_id))
            .flatten()
            .collect())
    }
}

fn row(cluster: ClusterId, id: EventId, new: &Unstored) -> Value {
    let event = new.event.as_ref();
    let target = event.target();
    json!({
        "id": id,
        "cluster_id": cluster,
        "at": event.at,
        "last_at": event.last_at,
        "stated_at": new.stated_at,
        "count": event.count,
        "body": event,
        "object_id": target.as_ref().and_then(|target| target.uid).map(|uid| cluster.object(uid)),
        "target_name": target.as_ref().filter(|target| target.uid.is_none()).map(|target| clean(target.name, 400)),
        "targets_claim": target.is_some_and(|target| target.is_claim),
        "subject_id": event.subject.uid.as_ref().map(|uid| cluster.object(uid)),
        "scale_up": !autoscaler::grown_groups(event).is_empty(),
        "search": format!("{} {} {}", event.subject.path(), event.reason, event.message).to_lowercase(),
    })
}
