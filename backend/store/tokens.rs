//! API tokens.

use super::{Conn, Result};
use crate::domain::{
    access::{Actor, Token},
    ids::TokenId,
};

pub const NAME_TAKEN: &str = "tokens_name";

pub async fn list(conn: &mut Conn) -> Result<Vec<Token>> {
    sqlx::query_as!(
        Token,
        "SELECT id, name, role, created_by, created_at, expires_at, last_used_at FROM tokens ORDER BY name"
    )
    .fetch_all(conn)
    .await
}

pub async fn insert(conn: &mut Conn, token: &Token, secret_hash: &[u8]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO tokens (id, name, role, secret_hash, created_by, created_at, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
        token.id.0,
        token.name,
        token.role.as_str(),
        secret_hash,
        token.created_by,
        token.created_at,
        token.expires_at,
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn delete(conn: &mut Conn, id: TokenId) -> Result<()> {
    sqlx::query!("DELETE FROM tokens WHERE id = $1", id.0).execute(conn).await.map(drop)
}

/// Finds who holds a secret, and notes its use at most once a minute.
pub async fn actor(conn: &mut Conn, secret_hash: &[u8]) -> Result<Option<Actor>> {
    let token = sqlx::query!(
        "WITH used AS (
             UPDATE tokens SET last_used_at = date_trunc('second', now())
             WHERE secret_hash = $1 AND coalesce(expires_at > now(), true)
               AND coalesce(last_used_at < now() - interval '1 minute', true)
         )
         SELECT name, role FROM tokens WHERE secret_hash = $1 AND coalesce(expires_at > now(), true)",
        secret_hash,
    );
    let token = token.fetch_optional(conn).await?;
    Ok(token.map(|token| Actor { name: format!("token:{}", token.name), role: token.role, user_id: None }))
}
