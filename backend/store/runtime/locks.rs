//! Named locks, by which writes that replace a whole set take turns.

use sqlx::{PgConnection, Result};

/// Waits until no other transaction has the lock of this name, and keeps it until this one ends.
pub async fn take_turn(conn: &mut PgConnection, name: &str) -> Result<()> {
    // A lock with two keys cannot collide with that of a process, which has one.
    sqlx::query!("SELECT FROM pg_advisory_xact_lock(hashtext($1), 0)", name)
        .execute(conn)
        .await?;
    Ok(())
}
