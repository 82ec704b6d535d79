//! Making a revision the live one, which is the one that its cluster has.

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::TemplateId;
use crate::domain::base::time::Time;
use crate::domain::templates::lineage::Legacy;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::visibility::masking;
use crate::store::templates::{secrets, unapplied};

/// Makes a revision the one that the cluster has. `is_applied` says that nodeledger applied it.
pub async fn set_live(
    conn: &mut PgConnection,
    id: TemplateId,
    revision: i32,
    since: Time,
    live: &LiveObject,
    is_applied: bool,
) -> Result<()> {
    forget_edit_if_live(conn, id, revision, live).await?;

    let legacy = Legacy::of(&masking::hide(&live.manifest), live.hash.clone());
    sqlx::query_file!(
        "backend/store/templates/sql/set_live.sql",
        id.0,
        revision,
        since,
        live.manifest,
        Json(legacy) as _,
        is_applied,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Forgets a template's unapplied edit if it is this revision, or this revision has its changes.
async fn forget_edit_if_live(
    conn: &mut PgConnection,
    id: TemplateId,
    revision: i32,
    live: &LiveObject,
) -> Result<()> {
    let Some(saved) = unapplied::unapplied(conn, id).await? else {
        return Ok(());
    };
    let came_another_way = saved.revision < revision && saved.edit.is_in(&live.manifest);
    if saved.revision == revision || came_another_way {
        unapplied::clear_unapplied(conn, id, saved.revision).await?;
    }
    Ok(())
}

/// Takes a user's word that a revision of a file has been in effect `since` a time.
pub async fn set_in_effect(
    conn: &mut PgConnection,
    id: TemplateId,
    revision: i32,
    since: Time,
    live: &LiveObject,
) -> Result<()> {
    let is_applied = false;
    set_live(conn, id, revision, since, live, is_applied).await?;
    secrets::replace_live(conn, id, live).await
}
