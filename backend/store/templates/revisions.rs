//! Adding and reading the revisions of templates.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::TemplateId;
use crate::domain::base::time::Time;
use crate::domain::templates::sealing::StoredText;
use crate::domain::templates::view::{Origin, Revision, Withheld};

/// A revision that has no number yet.
pub struct NewRevision<'a> {
    pub origin: Origin,
    pub author: Option<&'a str>,
    pub message: Option<&'a str>,
    pub text: &'a StoredText,
    pub at: Time,
}

/// Adds a template's next revision, and returns its number. An archived template comes back.
pub async fn add_revision(
    conn: &mut PgConnection,
    id: TemplateId,
    new: NewRevision<'_>,
) -> Result<i32> {
    sqlx::query_file_scalar!(
        "backend/store/templates/sql/add_revision.sql",
        id.0,
        new.origin.as_str(),
        new.author,
        new.message,
        new.at,
        new.text.in_clear,
        new.text.sealed,
        new.text.withheld.map(Withheld::as_str),
        new.text.is_screened,
    )
    .fetch_one(conn)
    .await
}

/// A template's revisions, from the number `newest` down.
pub async fn revisions(
    conn: &mut PgConnection,
    id: TemplateId,
    newest: i32,
    rows: i64,
) -> Result<Vec<Revision>> {
    sqlx::query_as!(
        Revision,
        "SELECT number, origin, author, message, source, withheld, created_at, live_at
         FROM revisions
         WHERE template_id = $1 AND number <= $2
         ORDER BY number DESC
         LIMIT $3",
        id.0,
        newest,
        rows,
    )
    .fetch_all(conn)
    .await
}

/// The latest revision before this one that has been live.
pub async fn live_before(
    conn: &mut PgConnection,
    id: TemplateId,
    revision: i32,
) -> Result<Option<i32>> {
    sqlx::query_scalar!(
        "SELECT max(number) FROM revisions
         WHERE template_id = $1 AND number < $2 AND live_at IS NOT NULL",
        id.0,
        revision,
    )
    .fetch_one(conn)
    .await
}
