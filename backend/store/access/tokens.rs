//! API tokens.

use sqlx::{PgConnection, Result};

use crate::domain::access::actor::{Role, Token};
use crate::domain::base::ids::{TokenId, UserId};

pub const NAME_TAKEN: &str = "tokens_name";

/// What a request needs to know of the token that it came with.
pub struct Presented {
    pub name: String,
    pub role: Role,
    pub owner_id: Option<UserId>,
    pub suspended: bool,
}

pub async fn list(conn: &mut PgConnection) -> Result<Vec<Token>> {
    sqlx::query_as!(
        Token,
        r#"SELECT t.id, t.name, t.role, t.created_by, t.created_at, t.expires_at, t.last_used_at, t.suspended,
                  u.name AS "owner?", t.owner_id AS "owner_id: UserId"
           FROM tokens t LEFT JOIN users u ON u.id = t.owner_id
           ORDER BY t.name"#
    )
    .fetch_all(conn)
    .await
}

pub async fn insert(conn: &mut PgConnection, token: &Token, secret_hash: &[u8]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO tokens (id, name, role, secret_hash, created_by, created_at, expires_at, owner_id)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        token.id.0,
        token.name,
        token.role.as_str(),
        secret_hash,
        token.created_by,
        token.created_at,
        token.expires_at,
        token.owner_id.map(|owner| owner.0),
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn set_role(conn: &mut PgConnection, id: TokenId, role: Role) -> Result<()> {
    sqlx::query!(
        "UPDATE tokens SET role = $2 WHERE id = $1",
        id.0,
        role.as_str()
    )
    .execute(conn)
    .await
    .map(drop)
}

/// It also ends a suspension.
pub async fn set_owner(conn: &mut PgConnection, id: TokenId, owner: Option<UserId>) -> Result<()> {
    sqlx::query!(
        "UPDATE tokens SET owner_id = $2, suspended = false WHERE id = $1",
        id.0,
        owner.map(|owner| owner.0)
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn delete(conn: &mut PgConnection, id: TokenId) -> Result<()> {
    sqlx::query!("DELETE FROM tokens WHERE id = $1", id.0)
        .execute(conn)
        .await
        .map(drop)
}

/// Finds the token that has a secret and has not expired, and notes its use at most once a minute.
pub async fn present(conn: &mut PgConnection, secret_hash: &[u8]) -> Result<Option<Presented>> {
    sqlx::query_as!(
        Presented,
        r#"WITH used AS (
               UPDATE tokens SET last_used_at = date_trunc('second', now())
               WHERE secret_hash = $1 AND coalesce(expires_at > now(), true) AND NOT suspended
                 AND coalesce(last_used_at < now() - interval '1 minute', true)
           )
           SELECT name, role, owner_id AS "owner_id: UserId", suspended FROM tokens
           WHERE secret_hash = $1 AND coalesce(expires_at > now(), true)"#,
        secret_hash,
    )
    .fetch_optional(conn)
    .await
}
