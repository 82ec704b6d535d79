//! The replies to forms that were just sent, so that a form that is sent twice acts only once.

use chrono::TimeDelta;
use sqlx::{PgConnection, Result};

/// Reserves a form for the caller, for at most `hold`. Returns false if another request has it.
pub async fn reserve(conn: &mut PgConnection, id: &[u8], hold: TimeDelta) -> Result<bool> {
    sqlx::query!("DELETE FROM form_replies WHERE expires_at < now()")
        .execute(&mut *conn)
        .await?;
    let inserted = sqlx::query!(
        "INSERT INTO form_replies (id, expires_at) VALUES ($1, now() + make_interval(secs => $2))
         ON CONFLICT DO NOTHING",
        id,
        hold.as_seconds_f64(),
    )
    .execute(conn)
    .await?;
    Ok(inserted.rows_affected() == 1)
}

/// The encrypted reply to a form, once there is one.
pub async fn find(conn: &mut PgConnection, id: &[u8]) -> Result<Option<Vec<u8>>> {
    let row = sqlx::query_scalar!("SELECT reply FROM form_replies WHERE id = $1", id)
        .fetch_optional(conn)
        .await?;
    Ok(row.flatten())
}

/// Stores the encrypted reply to a reserved form, and keeps it for `life`.
pub async fn keep(conn: &mut PgConnection, id: &[u8], reply: &[u8], life: TimeDelta) -> Result<()> {
    sqlx::query!(
        "UPDATE form_replies
         SET reply = $2, expires_at = now() + make_interval(secs => $3)
         WHERE id = $1",
        id,
        reply,
        life.as_seconds_f64(),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Gives up a reservation, so that the form can be sent again.
pub async fn release(conn: &mut PgConnection, id: &[u8]) -> Result<()> {
    sqlx::query!("DELETE FROM form_replies WHERE id = $1", id)
        .execute(conn)
        .await?;
    Ok(())
}
