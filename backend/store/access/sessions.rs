//! The sessions of signed-in browsers. Only the hash of a session's secret is stored.

use sqlx::{PgConnection, Result};

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::UserId;
use crate::domain::base::time::Time;

/// Adds a session, and deletes those that have expired.
pub async fn insert(
    conn: &mut PgConnection,
    secret_hash: &[u8],
    user: UserId,
    expires_at: Time,
) -> Result<()> {
    sqlx::query!("DELETE FROM sessions WHERE expires_at < now()")
        .execute(&mut *conn)
        .await?;
    sqlx::query!(
        "INSERT INTO sessions (secret_hash, user_id, expires_at) VALUES ($1, $2, $3)",
        secret_hash,
        user.0,
        expires_at
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The user whose session has this secret, unless the session has expired.
pub async fn actor(conn: &mut PgConnection, secret_hash: &[u8]) -> Result<Option<Actor>> {
    let user = sqlx::query!(
        "SELECT u.id, u.name, u.role
         FROM sessions s
         JOIN users u ON u.id = s.user_id
         WHERE s.secret_hash = $1 AND s.expires_at > now()",
        secret_hash,
    )
    .fetch_optional(conn)
    .await?;
    Ok(user.map(|user| Actor::user(user.id.into(), user.name, user.role)))
}

pub async fn delete(conn: &mut PgConnection, secret_hash: &[u8]) -> Result<()> {
    sqlx::query!("DELETE FROM sessions WHERE secret_hash = $1", secret_hash)
        .execute(conn)
        .await?;
    Ok(())
}

/// Signs a user out of every browser.
pub async fn delete_all_of(conn: &mut PgConnection, user: UserId) -> Result<()> {
    sqlx::query!("DELETE FROM sessions WHERE user_id = $1", user.0)
        .execute(conn)
        .await?;
    Ok(())
}
