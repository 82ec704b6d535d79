//! The replies to forms that were just sent.

use chrono::TimeDelta;
use sqlx::{PgConnection, Result};

/// Reserves a form for the caller, for at most `hold`. Returns false if another request has it.
pub async fn reserve(conn: &mut PgConnection, id: &[u8], hold: TimeDelta) -> Result<bool> {
    sqlx::query!("DELETE FROM form_replies WHERE expires_at < now()")
        .execute(&mut *conn)
        .await?;
    let insert = sqlx::query!(
        "INSERT INTO form_replies (id, expires_at) VALUES ($1, now() + make_interval(secs => $2))
         ON CONFLICT DO NOTHING",
        id,
        hold.as_seconds_f64(),
    );
    Ok(insert.execute(conn).await?.rows_affected() == 1)
}

/// The encrypted reply, once there is one.
pub async fn find(conn: &mut PgConnection, id: &[u8]) -> Result<Option<Vec<u8>>> {
    let row = sqlx::query_scalar!("SELECT reply FROM form_replies WHERE id = $1", id)
        .fetch_optional(conn)
        .await?;
    Ok(row.flatten())
}

pub async fn keep(conn: &mut PgConnection, id: &[u8], reply: &[u8], life: TimeDelta) -> Result<()> {
    let update = sqlx::query!(
        "UPDATE form_replies SET reply = $2, expires_at = now() + make_interval(secs => $3) WHERE id = $1",
        id,
        reply,
        life.as_seconds_f64(),
    );
    update.execute(conn).await?;
    Ok(())
}

pub async fn release(conn: &mut PgConnection, id: &[u8]) -> Result<()> {
    sqlx::query!("DELETE FROM form_replies WHERE id = $1", id)
        .execute(conn)
        .await?;
    Ok(())
}
