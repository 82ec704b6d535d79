//! The checks that a preview must pass before anything of it is applied.

use crate::collect::kubernetes::session::Session;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::Preview;
use crate::domain::templates::kind::Api;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::view::{Origin, Withheld};
use crate::domain::templates::{kinds, placeholder};
use crate::service::previews::error::PreviewError;
use crate::service::previews::inputs::Inputs;
use crate::service::shared::error::Result;
use crate::service::templates::error::SET_A_KEY;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::previews::Stored;
use crate::store::{Db, PgConnection};

/// The API to which a step is sent. A file has none, since another tool applies it.
pub fn api_of(step: &Step) -> Result<&'static Api> {
    let Some(kind) = kinds::named(&step.kind) else {
        return Err(PreviewError::KindUnknown(step.kind.clone()).into());
    };
    let Some(api) = kind.api() else {
        let command = kind.file().map_or("", |file| file.command);
        return Err(PreviewError::KindAppliedByOtherTool {
            title: step.title(),
            command,
        }
        .into());
    };
    Ok(api)
}

/// The fields that a preview takes from other managers, in words. It is `None` if it takes none.
pub fn taken_fields(preview: &Preview) -> Option<String> {
    let mut taken = Vec::new();
    for conflict in &preview.impact.conflicts {
        taken.push(format!(
            "{} of {} from {}",
            conflict.field, conflict.object, conflict.manager
        ));
    }
    if taken.is_empty() {
        return None;
    }
    Some(taken.join(", "))
}

/// The checks that need neither the cluster nor the database.
pub fn require_applicable(stored: &Stored, force: bool) -> Result<()> {
    if stored.preview.outcome.is_some() {
        return Err(PreviewError::PreviewAlreadyTried.into());
    }
    if !stored.preview.valid {
        return Err(stored.preview.errors.clone().into());
    }
    // Applying sends what is stored, so that must be whole.
    if let Some(withheld) = stored.withheld {
        let remedy = if withheld == Withheld::NoKey {
            SET_A_KEY
        } else {
            "Make a new one."
        };
        return Err(PreviewError::PreviewNotWhole { withheld, remedy }.into());
    }
    // A stored preview is only as strict as the release that made it.
    for step in &stored.steps {
        if let Some(manifest) = &step.after {
            placeholder::require_filled(manifest)?;
        }
    }
    if let Some(taken) = taken_fields(&stored.preview)
        && !force
    {
        return Err(PreviewError::ApplyNeedsForce(taken).into());
    }
    Ok(())
}

/// Refuses a preview that was made for the cluster as it was before it was rebuilt.
pub async fn require_same_cluster(
    conn: &mut PgConnection,
    preview: &Preview,
    cluster: &Cluster,
) -> Result<()> {
    let previewed_uid = store::clusters::rebuilt::uid_of_preview(conn, preview.id).await?;
    if previewed_uid.is_some() && previewed_uid != cluster.uid {
        let why = format!("{} has been rebuilt", cluster.name);
        return Err(PreviewError::PreviewOutdated(why).into());
    }
    Ok(())
}

/// Refuses a preview that would bury a revision that someone has saved since.
pub async fn require_no_newer_edit(
    conn: &mut PgConnection,
    sealer: &Sealer,
    stored: &Stored,
) -> Result<()> {
    let cluster = stored.preview.cluster_id;
    for step in &stored.steps {
        if let Some(template) =
            store::templates::find(conn, cluster, &step.kind, &step.name).await?
            && let Some(latest) = sealer
                .revision_up_to(conn, template.id, template.latest_revision)
                .await?
            && latest.number > step.base_revision
            && latest.origin == Origin::Edited
            && latest.source != step.source
        {
            let author = latest.author.unwrap_or_default();
            let why = format!(
                "{author} has saved revision {} of {}",
                latest.number,
                step.title()
            );
            return Err(PreviewError::PreviewOutdated(why).into());
        }
    }
    Ok(())
}

/// Refuses a preview that would now do more than it says.
pub async fn require_same_impact(db: &Db, sealer: &Sealer, stored: &Stored) -> Result<()> {
    let inputs = Inputs::load(db, sealer, stored.preview.cluster_id, &stored.steps).await?;
    let impact_now = inputs.assess(&stored.steps).await?;
    match stored.preview.impact.outdated_by(&impact_now) {
        Some(why) => Err(PreviewError::PreviewOutdated(why).into()),
        None => Ok(()),
    }
}

/// Refuses a step whose object has changed in the cluster. Returns the object as it is now, since
/// its bookkeeping, such as its resource version, may have moved on.
pub async fn require_unchanged(session: &Session, step: &Step) -> Result<Option<LiveObject>> {
    let now = read_again(session, step).await?;
    if !is_unchanged(step, now.as_ref()) {
        return Err(PreviewError::ObjectHasChanged(step.title()).into());
    }
    Ok(now)
}

pub async fn read_again(session: &Session, step: &Step) -> Result<Option<LiveObject>> {
    match session
        .template(api_of(step)?, &step.version, &step.name)
        .await
    {
        Ok(object) => Ok(object),
        Err(fault) => {
            let why = format!("{} cannot be read. {fault}", step.title());
            Err(PreviewError::ApplyNotStarted(why).into())
        }
    }
}

/// Whether the object is as the step found it, and the same managers own what the step changes.
pub fn is_unchanged(step: &Step, now: Option<&LiveObject>) -> bool {
    match (&step.before, now) {
        (Some(before), Some(now)) => {
            let after = step.after.as_ref();
            before.is_same_as(now)
                && before.owners_of_changes(after) == now.owners_of_changes(after)
        }
        (None, None) => true,
        _ => false,
    }
}
