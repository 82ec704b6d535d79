//! Recording the templates that clusters have. Collectors and applies both come here, in either order.

use chrono::TimeDelta;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, TemplateId};
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::observations::observation::Sighting;
use crate::domain::templates::diff;
use crate::domain::templates::lineage::Legacy;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::view::Origin;
use crate::domain::templates::visibility::masking;
use crate::store::templates::revisions::{self, NewRevision};
use crate::store::templates::secrets::{self, RevisionKey};
use crate::store::templates::{locking, unapplied};

/// An older version that comes this soon after a newer one was overtaken by an apply, unless a list began between.
const OVERTAKEN_WITHIN: TimeDelta = TimeDelta::minutes(1);
/// Karpenter has resolved a new selector's images by then.
const RESOLVED_WITHIN: TimeDelta = TimeDelta::minutes(10);

/// Needs a transaction. Seeing the same again changes nothing.
pub async fn observe(
    conn: &mut PgConnection,
    cluster: ClusterId,
    sighting: &Sighting,
    live: &LiveObject,
) -> Result<Option<TemplateId>> {
    let Some(kind) = live.kind() else {
        return Ok(None);
    };
    let id = locking::lock_named(conn, Some(cluster), kind.name, live.name())
        .await?
        .id;
    let known = sqlx::query!(
        r#"SELECT live AS "live: LiveObject", live_version, seen_at, live_revision, pending_revision, pending_manifest,
                  (SELECT max(live_at) FROM revisions WHERE template_id = $1) AS live_since
           FROM templates WHERE id = $1"#,
        id.0,
    )
    .fetch_one(&mut *conn)
    .await?;
    let version = i64::try_from(sighting.version).unwrap_or(i64::MAX);
    let is_old = version < known.live_version
        && known
            .seen_at
            .is_some_and(|at| sighting.at < at + OVERTAKEN_WITHIN);
    if is_old || sighting.deleted && known.live.is_none() && known.seen_at.is_some() {
        return Ok(Some(id));
    }

    let is_resealed = known
        .live
        .as_ref()
        .is_some_and(|before| live.is_resealed(before));
    let is_unchanged = is_resealed
        || known
            .live
            .as_ref()
            .is_some_and(|before| before.manifest == live.manifest);
    let unchanged = if is_unchanged {
        known.live_revision
    } else {
        None
    };
    if is_resealed && let Some(revision) = unchanged {
        reseal(conn, id, revision, live).await?;
    }
    let manager = live.last_manager(known.live.as_ref().filter(|before| before.uid == live.uid));
    let changed_at = match manager.and_then(|manager| manager.at) {
        _ if known.live.is_none() && live.generation == 1 => live.created_at,
        Some(at) if sighting.listed => at,
        _ => sighting.at,
    };
    let changed_at = changed_at
        .min(sighting.at)
        .max(known.live_since.unwrap_or_default());
    // The field manager would not do: it is the same for every apply.
    let is_ours = !is_unchanged && known.pending_manifest.as_ref() == Some(&live.manifest);
    let applied = if is_ours {
        known.pending_revision
    } else {
        None
    };
    let revision = match unchanged.or(applied) {
        Some(revision) => revision,
        None => {
            let fields = known.live.as_ref().map(|before| {
                clean(
                    &format!(
                        "Changed {}",
                        diff::fields(&before.manifest, &live.manifest).join(", ")
                    ),
                    300,
                )
            });
            let new = NewRevision {
                origin: Origin::Observed,
                author: manager.map(|manager| manager.name.as_str()),
                message: Some(fields.as_deref().unwrap_or("Found in the cluster")),
                text: &live.stored_text(),
                at: sighting.at,
            };
            revisions::add_revision(conn, id, new).await?
        }
    };
    // After an edit the object still has its old hash, until Karpenter gets to it.
    let hash = live.hash.clone().filter(|hash| {
        unchanged.is_some()
            || known
                .live
                .as_ref()
                .is_none_or(|before| before.hash.as_ref() != Some(hash))
    });
    set_live(
        conn,
        id,
        revision,
        changed_at,
        &LiveObject {
            hash,
            ..live.clone()
        },
        applied.is_some(),
    )
    .await?;
    note_images(conn, id, live, sighting.at).await?;
    sqlx::query!(
        "UPDATE templates SET live = CASE WHEN NOT $5 THEN $2::jsonb END, live_revision = CASE WHEN NOT $5 THEN live_revision END,
                              live_version = $3, seen_at = $4 WHERE id = $1",
        id.0,
        Json(live) as _,
        version,
        sighting.at,
        sighting.deleted,
    )
    .execute(conn)
    .await?;
    Ok(Some(id))
}

/// The cluster still has the secrets of a revision that it made, so a new key can seal them.
async fn reseal(
    conn: &mut PgConnection,
    template: TemplateId,
    number: i32,
    live: &LiveObject,
) -> Result<()> {
    let text = live.stored_text();
    let revision = revisions::revisions(conn, template, number, 1).await?.pop();
    if text.sealed.is_some() && revision.is_some_and(|revision| revision.origin == Origin::Observed)
    {
        secrets::replace_text(conn, RevisionKey { template, number }, &text, None).await?;
    }
    Ok(())
}

/// Makes a revision the one that the cluster has.
pub async fn set_live(
    conn: &mut PgConnection,
    id: TemplateId,
    revision: i32,
    since: Time,
    live: &LiveObject,
    is_applied: bool,
) -> Result<()> {
    if let Some(unapplied) = unapplied::unapplied(conn, id).await?
        && (unapplied.revision == revision
            || unapplied.revision < revision && unapplied.edit.is_in(&live.manifest))
    {
        unapplied::clear_unapplied(conn, id, unapplied.revision).await?;
    }
    sqlx::query!(
        "WITH taken AS (
             UPDATE revisions SET live_at = coalesce(live_at, $3), live_manifest = $4, legacy = $5 WHERE template_id = $1 AND number = $2
         )
         UPDATE templates SET live_revision = $2, applied_revision = CASE WHEN $6 THEN $2 ELSE applied_revision END,
                              pending_revision = CASE WHEN NOT $6 THEN pending_revision END,
                              pending_manifest = CASE WHEN NOT $6 THEN pending_manifest END WHERE id = $1",
        id.0,
        revision,
        since,
        live.manifest,
        Json(Legacy::of(&masking::hide(&live.manifest), live.hash.clone())) as _,
        is_applied,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Takes a user's word that a revision of a file has been in effect `since` a time.
pub async fn set_in_effect(
    conn: &mut PgConnection,
    id: TemplateId,
    revision: i32,
    since: Time,
    live: &LiveObject,
) -> Result<()> {
    set_live(conn, id, revision, since, live, false).await?;
    sqlx::query!(
        "UPDATE templates SET live = $2 WHERE id = $1",
        id.0,
        Json(live) as _
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Records a change of images, unless it follows from an edit of their selector.
async fn note_images(
    conn: &mut PgConnection,
    id: TemplateId,
    live: &LiveObject,
    at: Time,
) -> Result<()> {
    let Some(images) = &live.resolved.images else {
        return Ok(());
    };
    let mut images: Vec<_> = images.iter().map(|image| image.id.clone()).collect();
    images.dedup();
    sqlx::query!(
        "WITH noted AS (
             INSERT INTO image_changes SELECT t.id, $3, t.live_revision, t.images, $2 FROM templates t
             JOIN revisions old ON (old.template_id, old.number) = (t.id, t.images_revision)
             JOIN revisions new ON (new.template_id, new.number) = (t.id, t.live_revision)
             WHERE t.id = $1 AND NOT t.images <@ $2 AND (new.live_at < $4 OR NOT EXISTS (
                 SELECT FROM unnest(ARRAY['amiFamily', 'amiSelector', 'amiSelectorTerms']) field
                 WHERE old.live_manifest -> 'spec' -> field IS DISTINCT FROM new.live_manifest -> 'spec' -> field))
         )
         UPDATE templates SET images = $2, images_revision = live_revision WHERE id = $1 AND images IS DISTINCT FROM $2",
        id.0,
        &images,
        at,
        at - RESOLVED_WITHIN,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Lets a list that began `at` a time count over all that was seen before, whatever its versions: etcd may have been restored.
pub async fn expect_list(
    conn: &mut PgConnection,
    cluster: ClusterId,
    kind: &str,
    at: Time,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET live_version = 0 WHERE cluster_id = $1 AND kind = $2 AND seen_at < $3",
        cluster.0,
        kind,
        at,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Notes that a complete list of a kind, begun `at`, had only these UIDs.
pub async fn end_absent(
    conn: &mut PgConnection,
    cluster: ClusterId,
    kind: &str,
    present: &[String],
    at: Time,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET live = NULL, live_revision = NULL
         WHERE cluster_id = $1 AND kind = $2 AND live ->> 'uid' <> ALL($3) AND live IS NOT NULL AND seen_at <= $4",
        cluster.0,
        kind,
        present,
        at,
    )
    .execute(conn)
    .await
    .map(drop)
}
