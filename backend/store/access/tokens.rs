//! API tokens. Only the hash of a token's secret is stored.

use sqlx::{PgConnection, Result};

use crate::domain::access::actor::{Role, Token};
use crate::domain::base::ids::{TokenId, UserId};

/// The constraint that a second token of the same name breaks.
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
        r#"SELECT t.id, t.name, t.role, t.created_by, t.created_at, t.expires_at,
                  t.last_used_at, t.suspended,
                  u.name AS "owner?", t.owner_id AS "owner_id: UserId"
           FROM tokens t
           LEFT JOIN users u ON u.id = t.owner_id
           ORDER BY t.name"#
    )
    .fetch_all(conn)
    .await
}

pub async fn insert(conn: &mut PgConnection, token: &Token, secret_hash: &[u8]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO tokens (
             id, name, role, secret_hash, created_by, created_at, expires_at, owner_id
         )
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
    .await?;
    Ok(())
}

pub async fn set_role(conn: &mut PgConnection, id: TokenId, role: Role) -> Result<()> {
    sqlx::query!(
        "UPDATE tokens SET role = $2 WHERE id = $1",
        id.0,
        role.as_str()
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Gives a token another owner, or none. If the token was suspended, it works again.
pub async fn set_owner(conn: &mut PgConnection, id: TokenId, owner: Option<UserId>) -> Result<()> {
    sqlx::query!(
        "UPDATE tokens SET owner_id = $2, suspended = false WHERE id = $1",
        id.0,
        owner.map(|owner| owner.0)
    )
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn delete(conn: &mut PgConnection, id: TokenId) -> Result<()> {
    sqlx::query!("DELETE FROM tokens WHERE id = $1", id.0)
        .execute(conn)
        .await?;
    Ok(())
}

/// Finds the token that has this secret and has not expired, and notes its use.
pub async fn present(conn: &mut PgConnection, secret_hash: &[u8]) -> Result<Option<Presented>> {
    sqlx::query_file_as!(
        Presented,
        "backend/store/access/sql/present_token.sql",
        secret_hash
    )
    .fetch_optional(conn)
    .await
}
