//! Users, and the set-up links that create the first admin.

use sqlx::{PgConnection, Result};

use crate::domain::access::actor::{Role, User};
use crate::domain::base::ids::{self, UserId};

/// The constraint that a second user of the same name breaks.
pub const NAME_TAKEN: &str = "users_name";

/// What a password is checked against.
pub struct Credentials {
    pub user: UserId,
    pub password_hash: String,
}

pub async fn list(conn: &mut PgConnection) -> Result<Vec<User>> {
    sqlx::query_as!(
        User,
        r#"SELECT id, name, role, created_at, subject IS NOT NULL AS "single_sign_on!"
           FROM users
           ORDER BY name"#
    )
    .fetch_all(conn)
    .await
}

pub async fn any_exist(conn: &mut PgConnection) -> Result<bool> {
    sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM users) AS "any_exist!""#)
        .fetch_one(conn)
        .await
}

/// The user whom the identity provider knows by this subject.
pub async fn find_by_subject(conn: &mut PgConnection, subject: &str) -> Result<Option<User>> {
    sqlx::query_as!(
        User,
        r#"SELECT id, name, role, created_at, true AS "single_sign_on!"
           FROM users
           WHERE subject = $1"#,
        subject
    )
    .fetch_optional(conn)
    .await
}

/// Makes other changes of users wait, so that two of them cannot together remove the last admin.
pub async fn lock(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!("LOCK TABLE users IN SHARE ROW EXCLUSIVE MODE")
        .execute(conn)
        .await?;
    Ok(())
}

/// The credentials of the user who has this name, in upper or lower case. A user of single sign-on
/// has none.
pub async fn credentials(conn: &mut PgConnection, name: &str) -> Result<Option<Credentials>> {
    sqlx::query_as!(
        Credentials,
        r#"SELECT id AS "user", password_hash AS "password_hash!"
           FROM users
           WHERE lower(name) = lower($1) AND password_hash IS NOT NULL"#,
        name
    )
    .fetch_optional(conn)
    .await
}

/// Adds a user, who has either a password or a subject at the identity provider.
pub async fn insert(
    conn: &mut PgConnection,
    name: &str,
    role: Role,
    password_hash: Option<&str>,
    subject: Option<&str>,
) -> Result<User> {
    sqlx::query_as!(
        User,
        r#"INSERT INTO users (id, name, role, password_hash, subject)
           VALUES ($1, $2, $3, $4, $5)
           RETURNING id, name, role, created_at, subject IS NOT NULL AS "single_sign_on!""#,
        ids::fresh::<UserId>().0,
        name,
        role.as_str(),
        password_hash,
        subject,
    )
    .fetch_one(conn)
    .await
}

/// Sets a user's role, and the password if one is given.
///
/// If the user was an admin, the set-up links are deleted. They would otherwise work again once the
/// last admin has lost that role.
pub async fn update(
    conn: &mut PgConnection,
    id: UserId,
    role: Role,
    password_hash: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "WITH spent_links AS (
             DELETE FROM setup_links USING users WHERE users.id = $1 AND users.role = 'admin'
         )
         UPDATE users SET role = $2, password_hash = coalesce($3, password_hash) WHERE id = $1",
        id.0,
        role.as_str(),
        password_hash,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes a user, and the set-up links, which would work again once the last admin is gone.
pub async fn delete(conn: &mut PgConnection, id: UserId) -> Result<()> {
    sqlx::query!(
        "WITH spent_links AS (DELETE FROM setup_links)
         DELETE FROM users WHERE id = $1",
        id.0
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Stores a set-up link, unless there is an admin already. Returns whether it was stored.
pub async fn offer_setup(conn: &mut PgConnection, secret_hash: &[u8]) -> Result<bool> {
    let inserted = sqlx::query!(
        "INSERT INTO setup_links (secret_hash, expires_at)
         SELECT $1, now() + interval '1 day'
         WHERE NOT EXISTS (SELECT FROM users WHERE role = 'admin')",
        secret_hash,
    )
    .execute(conn)
    .await?;
    Ok(inserted.rows_affected() > 0)
}

pub async fn withdraw_setup_links(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!("DELETE FROM setup_links")
        .execute(conn)
        .await?;
    Ok(())
}

/// Whether the set-up link with this secret works: it has not expired, and there is no admin.
pub async fn has_setup_link(conn: &mut PgConnection, secret_hash: &[u8]) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM setup_links WHERE secret_hash = $1 AND expires_at > now())
                  AND NOT EXISTS (SELECT FROM users WHERE role = 'admin') AS "exists!""#,
        secret_hash,
    )
    .fetch_one(conn)
    .await
}
