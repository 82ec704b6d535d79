//! Noticing when a template comes to select other machine images without having been edited.

use chrono::TimeDelta;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::TemplateId;
use crate::domain::base::time::Time;
use crate::domain::templates::live::LiveObject;
use crate::store::postgres::columns::column;

/// Karpenter finds the images of an edited selector within this time.
const RESOLVED_WITHIN: TimeDelta = TimeDelta::minutes(10);

/// Stores the images that an object selects. A change of them is recorded, unless it follows from
/// an edit of their selector.
pub async fn note(
    conn: &mut PgConnection,
    id: TemplateId,
    live: &LiveObject,
    seen_at: Time,
) -> Result<()> {
    let Some(images) = &live.resolved.images else {
        return Ok(());
    };
    let mut image_ids = column(images, |image| image.id.clone());
    image_ids.dedup();

    sqlx::query_file!(
        "backend/store/templates/sql/note_images.sql",
        id.0,
        &image_ids,
        seen_at,
        seen_at - RESOLVED_WITHIN,
    )
    .execute(conn)
    .await?;
    Ok(())
}
