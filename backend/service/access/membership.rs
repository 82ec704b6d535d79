//! The steps by which users come, change and go. Admins and single sign-on both use them, so that a
//! user's tokens always follow the user.
//!
//! A token belongs to the user who made it, in person or through another token. It ends when that
//! user is removed, and is lowered when they are demoted. Changes of tokens therefore take the same
//! lock as changes of users.

use chrono::TimeDelta;

use crate::domain::access::actor::{Actor, Role, Token, User};
use crate::domain::base::time;
use crate::service::access::error::AccessError;
use crate::service::shared::error::Result;
use crate::service::shared::secrets;
use crate::store::PgConnection;
use crate::store::access::{audit, sessions, tokens, users};

/// Makes other changes of users and tokens wait, and checks the actor's role under that lock.
///
/// Returns the user behind the actor: the one who signed in, or the token's owner. There is none
/// behind the command line or the admin token of the server's configuration.
///
/// A request is admitted before its body is read, so that user may have been demoted since.
pub async fn lock_as_admin(conn: &mut PgConnection, actor: &Actor) -> Result<Option<User>> {
    actor.require(Role::Admin)?;
    users::lock(conn).await?;
    let Some(id) = actor.answering_user else {
        return Ok(None);
    };
    let all = users::list(conn).await?;
    match all.into_iter().find(|user| user.id == id) {
        Some(user) if user.role == Role::Admin => Ok(Some(user)),
        _ => Err(AccessError::RoleJustLost(actor.name.clone()).into()),
    }
}

pub async fn find_user(conn: &mut PgConnection, id_or_name: &str) -> Result<User> {
    let wanted = id_or_name.to_lowercase();
    for user in users::list(conn).await? {
        if user.id.to_string() == wanted || user.name.to_lowercase() == wanted {
            return Ok(user);
        }
    }
    Err(AccessError::UserNotFound(id_or_name.to_owned()).into())
}

/// Starts a session, and returns its secret. `how` tells the audit log how the user proved who they
/// are.
pub async fn start_session(
    conn: &mut PgConnection,
    user: &User,
    life: TimeDelta,
    how: &str,
) -> Result<String> {
    let secret = secrets::generate();
    sessions::insert(conn, &secrets::digest(&secret), user.id, time::now() + life).await?;

    let actor = Actor::user(user.id, user.name.clone(), user.role);
    let subject = format!("{}, {how}", user.name);
    audit::record(conn, &actor, "user.sign-in", &subject).await?;
    Ok(secret)
}

/// Changes a user's role, and lowers their tokens to it. A promotion raises no token.
pub async fn set_role(
    conn: &mut PgConnection,
    actor: &Actor,
    user: &User,
    role: Role,
) -> Result<()> {
    users::update(conn, user.id, role, None).await?;
    let subject = format!("{}, to {role}", user.name);
    audit::record(conn, actor, "user.set-role", &subject).await?;

    for token in tokens_of(conn, user).await? {
        if token.role > role {
            tokens::set_role(conn, token.id, role).await?;
            let subject = format!("{}, to {role}", token.name);
            audit::record(conn, actor, "token.set-role", &subject).await?;
        }
    }
    Ok(())
}

/// Removes a user, and revokes their tokens. Returns those tokens.
pub async fn remove_user(
    conn: &mut PgConnection,
    actor: &Actor,
    user: &User,
) -> Result<Vec<Token>> {
    let revoked = tokens_of(conn, user).await?;
    for token in &revoked {
        tokens::delete(conn, token.id).await?;
        let subject = format!("{}, with its owner {}", token.name, user.name);
        audit::record(conn, actor, "token.revoke", &subject).await?;
    }

    users::delete(conn, user.id).await?;
    audit::record(conn, actor, "user.remove", &user.name).await?;
    Ok(revoked)
}

async fn tokens_of(conn: &mut PgConnection, owner: &User) -> Result<Vec<Token>> {
    let mut owned = tokens::list(conn).await?;
    owned.retain(|token| token.belongs_to(owner));
    Ok(owned)
}
