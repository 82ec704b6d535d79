//! Managing users.

use std::net::IpAddr;

use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::access::actor::{self, Actor, AuditEntry, Role, Token, User};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{Page, PageRequest};
use crate::service::access::tokens;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;
use crate::store::access::audit;
use crate::store::{self, PgConnection};

/// A user who signs in with a password.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"name": "ops", "role": "editor", "password": "a long passphrase"})))]
pub struct NewUser {
    pub name: String,
    /// At least 10 characters.
    pub password: String,
    pub role: Role,
}

/// What is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"role": "editor"})))]
pub struct UserChange {
    /// A new password also ends the user's sessions.
    pub password: Option<String>,
    /// A lower role also lowers the user's tokens.
    pub role: Option<Role>,
}

impl NewUser {
    pub async fn checked_hash(&self) -> Result<String> {
        actor::user_name(&self.name)?;
        checked_hash(&self.password).await
    }

    pub async fn insert(&self, conn: &mut PgConnection, actor: &Actor, hash: &str) -> Result<User> {
        let name = self.name.trim();
        let user = store::access::users::insert(conn, name, self.role, Some(hash), None)
            .await
            .map_err(Error::if_taken(
                store::access::users::NAME_TAKEN,
                "user",
                name,
            ))?;
        audit::record(
            conn,
            actor,
            "user.create",
            &format!("{name}, as {}", user.role),
        )
        .await?;
        Ok(user)
    }
}

impl App {
    pub async fn users(&self) -> Result<Vec<User>> {
        Ok(store::access::users::list(&mut *self.conn().await?).await?)
    }

    pub async fn user(&self, id_or_name: &str) -> Result<User> {
        find(&mut *self.conn().await?, id_or_name).await
    }

    pub async fn add_user(&self, actor: &Actor, new: &NewUser) -> Result<User> {
        let hash = new.checked_hash().await?;
        let mut tx = self.db.begin().await?;
        lock_as_admin(&mut tx, actor).await?;
        let user = new.insert(&mut tx, actor, &hash).await?;
        tx.commit().await?;
        Ok(user)
    }

    pub async fn change_user(
        &self,
        actor: &Actor,
        id_or_name: &str,
        change: &UserChange,
    ) -> Result<User> {
        let hash = match &change.password {
            Some(password) => Some(checked_hash(password).await?),
            None => None,
        };
        let mut tx = self.db.begin().await?;
        lock_as_admin(&mut tx, actor).await?;
        let mut user = find(&mut tx, id_or_name).await?;
        if user.single_sign_on {
            return Err(Error::Conflict(format!(
                "{} uses single sign-on. Change their groups at the identity provider.",
                user.name
            )));
        }
        if let Some(role) = change.role
            && role != user.role
        {
            refuse_last_admin(&mut tx, &user).await?;
            set_role(&mut tx, actor, &user, role).await?;
            user.role = role;
        }
        if let Some(hash) = hash {
            set_password(&mut tx, actor, &user, &hash).await?;
        }
        tx.commit().await?;
        Ok(user)
    }

    pub async fn change_own_password(
        &self,
        actor: &Actor,
        address: IpAddr,
        current: &str,
        new: String,
    ) -> Result<()> {
        if actor.user_id.is_none() {
            return Err(Error::Conflict(
                "A token has no password. Sign in to change your own.".to_owned(),
            ));
        }
        let id = self.check_password(address, &actor.name, current).await?;
        let id = id.ok_or_else(|| Invalid::field("current_password", "is wrong"))?;
        let hash = checked_hash(&new).await?;

        let mut tx = self.db.begin().await?;
        store::access::users::lock(&mut tx).await?;
        let user = find(&mut tx, &id.to_string()).await?;
        set_password(&mut tx, actor, &user, &hash).await?;
        Ok(tx.commit().await?)
    }

    /// Returns the tokens that were revoked with the user.
    pub async fn remove_user(&self, actor: &Actor, id_or_name: &str) -> Result<Vec<Token>> {
        let mut tx = self.db.begin().await?;
        lock_as_admin(&mut tx, actor).await?;
        let user = find(&mut tx, id_or_name).await?;
        refuse_last_admin(&mut tx, &user).await?;
        let revoked = remove(&mut tx, actor, &user).await?;
        tx.commit().await?;
        Ok(revoked)
    }

    pub async fn audit_log(&self, request: &PageRequest) -> Result<Page<AuditEntry>> {
        let entries =
            audit::list(&mut *self.conn().await?, request.after()?, request.rows()).await?;
        Ok(request.page(entries, |entry| entry.id))
    }
}

async fn checked_hash(password: &str) -> Result<String> {
    actor::check_password(password)?;
    secrets::hash_password(password).await
}

/// Makes other changes of users and tokens wait, and returns the user who answers for the actor.
///
/// A request is admitted before its body is read, so that user may have been demoted or removed since.
pub async fn lock_as_admin(conn: &mut PgConnection, actor: &Actor) -> Result<Option<User>> {
    store::access::users::lock(conn).await?;
    let Some(id) = actor.answering_user else {
        return Ok(None);
    };
    let mut users = store::access::users::list(conn).await?.into_iter();
    match users.find(|user| user.id == id) {
        Some(user) if user.role == Role::Admin => Ok(Some(user)),
        _ => Err(Error::Forbidden(format!(
            "This needs the admin role, which {} has just lost.",
            actor.name
        ))),
    }
}

pub async fn find(conn: &mut PgConnection, id_or_name: &str) -> Result<User> {
    let wanted = id_or_name.to_lowercase();
    let mut users = store::access::users::list(conn).await?.into_iter();
    let user =
        users.find(|user| user.id.to_string() == wanted || user.name.to_lowercase() == wanted);
    user.ok_or_else(|| not_found("user", id_or_name))
}

/// A page sends an id, which would tell its reader nothing.
pub fn not_found(kind: &str, id_or_name: &str) -> Error {
    if Uuid::try_parse(id_or_name).is_ok() {
        return Error::NotFound(format!(
            "There is no such {kind}. Someone else may have removed the {kind} meanwhile."
        ));
    }
    Error::missing(kind, id_or_name)
}

async fn refuse_last_admin(conn: &mut PgConnection, user: &User) -> Result<()> {
    let users = store::access::users::list(conn).await?;
    let has_other_admin = users
        .iter()
        .any(|other| other.role == Role::Admin && other.id != user.id);
    if user.role == Role::Admin && !has_other_admin {
        return Err(Error::Conflict(format!(
            "{} is the only admin. Make another user an admin first.",
            user.name
        )));
    }
    Ok(())
}

async fn set_password(
    conn: &mut PgConnection,
    actor: &Actor,
    user: &User,
    hash: &str,
) -> Result<()> {
    store::access::users::update(conn, user.id, user.role, Some(hash)).await?;
    store::access::sessions::delete_all_of(conn, user.id).await?;
    Ok(audit::record(conn, actor, "user.set-password", &user.name).await?)
}

/// Every change of a role comes here, so that the user's tokens follow it.
pub async fn set_role(
    conn: &mut PgConnection,
    actor: &Actor,
    user: &User,
    role: Role,
) -> Result<()> {
    store::access::users::update(conn, user.id, role, None).await?;
    audit::record(
        conn,
        actor,
        "user.set-role",
        &format!("{}, to {role}", user.name),
    )
    .await?;
    tokens::lower_all_of(conn, actor, user, role).await
}

/// Every removal comes here, so that the user's tokens end too. Returns those tokens.
pub async fn remove(conn: &mut PgConnection, actor: &Actor, user: &User) -> Result<Vec<Token>> {
    let revoked = tokens::revoke_all_of(conn, actor, user).await?;
    store::access::users::delete(conn, user.id).await?;
    audit::record(conn, actor, "user.remove", &user.name).await?;
    Ok(revoked)
}
