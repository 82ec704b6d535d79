//! Recording the template objects that are seen in clusters.
//!
//! After an apply, the same state of an object comes here twice, in either order: from the apply's
//! reply, and from the collector.

use chrono::TimeDelta;
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, TemplateId};
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::observations::observation::Sighting;
use crate::domain::templates::diff;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::ownership::Manager;
use crate::domain::templates::view::Origin;
use crate::store::templates::live::set_live;
use crate::store::templates::revisions::{self, NewRevision};
use crate::store::templates::secrets::{self, RevisionKey};
use crate::store::templates::{images, locking};

/// An older version that comes this soon after a newer one was overtaken by an apply's reply.
const OVERTAKEN_WITHIN: TimeDelta = TimeDelta::minutes(1);

/// The most characters in the message of an observed revision.
const LONGEST_MESSAGE: usize = 300;

/// Records a sighting of an object, and returns its template unless its kind is unknown. Seeing the
/// same again changes nothing. Needs a transaction.
pub async fn observe(
    conn: &mut PgConnection,
    cluster: ClusterId,
    sighting: &Sighting,
    live: &LiveObject,
) -> Result<Option<TemplateId>> {
    let Some(kind) = live.kind() else {
        return Ok(None);
    };
    let template = locking::lock_named(conn, Some(cluster), kind.name, live.name()).await?;
    let known = Known::read(conn, template.id).await?;

    let is_repeated_deletion = sighting.deleted && known.is_gone();
    if !is_repeated_deletion && !known.is_newer_than(sighting) {
        update_live_revision(conn, &known, sighting, live).await?;
        images::note(conn, template.id, live, sighting.at).await?;
        store_object(conn, template.id, sighting, live).await?;
    }
    Ok(Some(template.id))
}

/// What was stored of a template before a sighting.
struct Known {
    id: TemplateId,
    /// The object as the cluster last had it.
    live: Option<LiveObject>,
    live_version: i64,
    seen_at: Option<Time>,
    live_revision: Option<i32>,
    /// When a revision last took effect.
    live_since: Option<Time>,
    pending_revision: Option<i32>,
    pending_manifest: Option<Value>,
}

/// Which revision an object is.
#[derive(Clone, Copy)]
enum Match {
    /// It is the revision that is live already.
    Live(i32),
    /// It is the revision that nodeledger is applying.
    Pending(i32),
    /// It was changed elsewhere, and needs a revision of its own.
    New,
}

impl Known {
    async fn read(conn: &mut PgConnection, id: TemplateId) -> Result<Self> {
        sqlx::query_as!(
            Known,
            r#"SELECT id, live AS "live: LiveObject", live_version, seen_at, live_revision,
                      (SELECT max(live_at) FROM revisions WHERE template_id = $1) AS live_since,
                      pending_revision, pending_manifest
               FROM templates
               WHERE id = $1"#,
            id.0,
        )
        .fetch_one(conn)
        .await
    }

    /// Whether the object was seen once, and has been deleted since.
    fn is_gone(&self) -> bool {
        self.seen_at.is_some() && self.live.is_none()
    }

    fn is_newer_than(&self, sighting: &Sighting) -> bool {
        let Some(seen_at) = self.seen_at else {
            return false;
        };
        version_of(sighting) < self.live_version && sighting.at < seen_at + OVERTAKEN_WITHIN
    }

    /// Whether this is the known object again, only sealed with another key.
    fn is_resealed_as(&self, live: &LiveObject) -> bool {
        self.live
            .as_ref()
            .is_some_and(|before| live.is_resealed(before))
    }

    fn match_revision(&self, live: &LiveObject) -> Match {
        let known_manifest = self.live.as_ref().map(|before| &before.manifest);
        if known_manifest == Some(&live.manifest) || self.is_resealed_as(live) {
            return self.live_revision.map_or(Match::New, Match::Live);
        }
        // An apply is recognised by its manifest, since all applies have the same field manager.
        if self.pending_manifest.as_ref() == Some(&live.manifest) {
            return self.pending_revision.map_or(Match::New, Match::Pending);
        }
        Match::New
    }

    /// The field manager that made the object what it is.
    fn author_of<'a>(&self, live: &'a LiveObject) -> Option<&'a Manager> {
        // An earlier object of the same name says nothing about who wrote this one.
        let before = self.live.as_ref().filter(|before| before.uid == live.uid);
        live.last_manager(before)
    }

    /// When the object became what it is. That is never before the last revision took effect.
    fn time_of_change(&self, sighting: &Sighting, live: &LiveObject) -> Time {
        let is_as_created = self.live.is_none() && live.generation == 1;
        let stated_time = if is_as_created {
            Some(live.created_at)
        } else if sighting.listed {
            // A list finds a change some time after it was made.
            self.author_of(live).and_then(|author| author.at)
        } else {
            None
        };
        let changed_at = stated_time.unwrap_or(sighting.at).min(sighting.at);
        changed_at.max(self.live_since.unwrap_or_default())
    }

    fn has_hash_of(&self, live: &LiveObject) -> bool {
        self.live
            .as_ref()
            .is_some_and(|before| before.hash == live.hash)
    }
}

/// A sighting's `resourceVersion`, as Postgres can store it.
fn version_of(sighting: &Sighting) -> i64 {
    i64::try_from(sighting.version).unwrap_or(i64::MAX)
}

/// Finds or adds the revision that an object is, and makes it the live one.
async fn update_live_revision(
    conn: &mut PgConnection,
    known: &Known,
    sighting: &Sighting,
    live: &LiveObject,
) -> Result<()> {
    let matched = known.match_revision(live);
    let revision = match matched {
        Match::Live(number) | Match::Pending(number) => number,
        Match::New => add_observed_revision(conn, known, sighting, live).await?,
    };
    let is_unchanged = matches!(matched, Match::Live(_));
    let is_applied = matches!(matched, Match::Pending(_));

    if is_unchanged && known.is_resealed_as(live) {
        reseal(conn, known.id, revision, live).await?;
    }

    // After an edit the object keeps its old hash until Karpenter gets to it. That hash belongs to
    // the revision before.
    let mut of_revision = live.clone();
    if !is_unchanged && known.has_hash_of(live) {
        of_revision.hash = None;
    }
    let since = known.time_of_change(sighting, live);
    set_live(conn, known.id, revision, since, &of_revision, is_applied).await
}

/// Adds a revision for a change that was made elsewhere, and returns its number.
async fn add_observed_revision(
    conn: &mut PgConnection,
    known: &Known,
    sighting: &Sighting,
    live: &LiveObject,
) -> Result<i32> {
    let message = match &known.live {
        Some(before) => {
            let fields = diff::fields(&before.manifest, &live.manifest).join(", ");
            clean(&format!("Changed {fields}"), LONGEST_MESSAGE)
        }
        None => "Found in the cluster".to_owned(),
    };
    let revision = NewRevision {
        origin: Origin::Observed,
        author: known.author_of(live).map(|author| author.name.as_str()),
        message: Some(&message),
        text: &live.stored_text(),
        at: sighting.at,
    };
    revisions::add_revision(conn, known.id, revision).await
}

/// Stores an observed revision's text as the new key sealed it. That needs no old key, since the
/// text came from the cluster, which still has its secrets.
async fn reseal(
    conn: &mut PgConnection,
    template: TemplateId,
    number: i32,
    live: &LiveObject,
) -> Result<()> {
    let text = live.stored_text();
    let revision = revisions::revisions(conn, template, number, 1).await?.pop();
    let was_observed = revision.is_some_and(|revision| revision.origin == Origin::Observed);
    if was_observed && text.sealed.is_some() {
        secrets::replace_text(conn, RevisionKey { template, number }, &text, None).await?;
    }
    Ok(())
}

/// Stores the object as it was seen. A deleted one leaves its template without a live revision.
async fn store_object(
    conn: &mut PgConnection,
    id: TemplateId,
    sighting: &Sighting,
    live: &LiveObject,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates
         SET live = CASE WHEN NOT $5 THEN $2::jsonb END,
             live_revision = CASE WHEN NOT $5 THEN live_revision END,
             live_version = $3,
             seen_at = $4
         WHERE id = $1",
        id.0,
        Json(live) as _,
        version_of(sighting),
        sighting.at,
        sighting.deleted,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Lets a list of a kind that began `at` a time outrank all that was seen before. Its versions may
/// be lower, since etcd may have been restored.
pub async fn expect_list(
    conn: &mut PgConnection,
    cluster: ClusterId,
    kind: &str,
    at: Time,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET live_version = 0
         WHERE cluster_id = $1 AND kind = $2 AND seen_at < $3",
        cluster.0,
        kind,
        at,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Ends the objects that a complete list of a kind lacked. `present` holds the UIDs that it had,
/// and `at` is when it began. An object that was seen after that stays.
pub async fn end_absent(
    conn: &mut PgConnection,
    cluster: ClusterId,
    kind: &str,
    present: &[String],
    at: Time,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET live = NULL, live_revision = NULL
         WHERE cluster_id = $1
           AND kind = $2
           AND live ->> 'uid' <> ALL($3)
           AND live IS NOT NULL
           AND seen_at <= $4",
        cluster.0,
        kind,
        present,
        at,
    )
    .execute(conn)
    .await?;
    Ok(())
}
