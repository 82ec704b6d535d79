//! Managing users.

use std::net::IpAddr;

use serde::Deserialize;
use utoipa::ToSchema;

use super::{App, Error, Result, secrets};
use crate::{
    domain::{
        access::{self, Actor, AuditEntry, Role, User},
        invalid::{self, Invalid},
        page::{Page, PageRequest},
    },
    store::{self, Conn, audit},
};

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
    pub role: Option<Role>,
}

impl NewUser {
    pub(super) async fn checked_hash(&self) -> Result<String> {
        if invalid::name(&self.name)?.contains(':') {
            return Err(Invalid::field("name", "must not contain a colon, which marks tokens in the audit log").into());
        }
        access::check_password(&self.password)?;
        secrets::hash_password(&self.password).await
    }

    pub(super) async fn insert(&self, conn: &mut Conn, actor: &Actor, hash: &str) -> Result<User> {
        let name = self.name.trim();
        let user = store::users::insert(conn, name, self.role, Some(hash), None).await.map_err(Error::if_taken(
            store::users::NAME_TAKEN,
            "user",
            name,
        ))?;
        audit::record(conn, actor, "user.create", &format!("{name}, as {}", user.role)).await?;
        Ok(user)
    }
}

impl App {
    pub async fn users(&self) -> Result<Vec<User>> {
        Ok(store::users::list(&mut *self.conn().await?).await?)
    }

    pub async fn add_user(&self, actor: &Actor, new: &NewUser) -> Result<User> {
        let hash = new.checked_hash().await?;
        let mut tx = self.db.begin().await?;
        let user = new.insert(&mut tx, actor, &hash).await?;
        tx.commit().await?;
        Ok(user)
    }

    pub async fn change_user(&self, actor: &Actor, id_or_name: &str, change: &UserChange) -> Result<User> {
        let mut hash = None;
        if let Some(password) = &change.password {
            access::check_password(password)?;
            hash = Some(secrets::hash_password(password).await?);
        }
        let mut tx = self.db.begin().await?;
        let demoted = change.role.is_some_and(|role| role != Role::Admin);
        let mut user = lock_user(&mut tx, id_or_name, demoted).await?;
        if user.single_sign_on {
            return Err(Error::Conflict(format!(
                "{} uses single sign-on. Change their groups at the identity provider.",
                user.name
            )));
        }
        if let Some(role) = change.role.filter(|role| *role != user.role) {
            user.role = role;
            audit::record(&mut tx, actor, "user.set-role", &format!("{}, to {role}", user.name)).await?;
        }
        if hash.is_some() {
            store::sessions::delete_all_of(&mut tx, user.id).await?;
            audit::record(&mut tx, actor, "user.set-password", &user.name).await?;
        }
        store::users::update(&mut tx, user.id, user.role, hash.as_deref()).await?;
        tx.commit().await?;
        Ok(user)
    }

    pub async fn change_own_password(&self, actor: &Actor, address: IpAddr, current: &str, new: String) -> Result<()> {
        if actor.user_id.is_none() {
            return Err(Error::Conflict("A token has no password. Sign in to change your own.".to_owned()));
        }
        let user = self.check_password(address, &actor.name, current).await?;
        let user = user.ok_or_else(|| Invalid::field("current_password", "is wrong"))?;
        self.change_user(actor, &user.to_string(), &UserChange { password: Some(new), role: None }).await.map(drop)
    }

    pub async fn remove_user(&self, actor: &Actor, id_or_name: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        let user = lock_user(&mut tx, id_or_name, true).await?;
        store::users::delete(&mut tx, user.id).await?;
        audit::record(&mut tx, actor, "user.remove", &user.name).await?;
        Ok(tx.commit().await?)
    }

    pub async fn audit_log(&self, request: &PageRequest) -> Result<Page<AuditEntry>> {
        let entries = audit::list(&mut *self.conn().await?, request.after()?, request.rows()).await?;
        Ok(request.page(entries, |entry| entry.id))
    }
}

/// Finds a user to change. One who `loses_admin` must not be the last admin.
async fn lock_user(conn: &mut Conn, id_or_name: &str, loses_admin: bool) -> Result<User> {
    store::users::lock(conn).await?;
    let users = store::users::list(conn).await?;
    let admins = users.iter().filter(|user| user.role == Role::Admin).count();
    let wanted = id_or_name.to_lowercase();
    let user = users.into_iter().find(|user| user.id.to_string() == wanted || user.name.to_lowercase() == wanted);
    let user = user.ok_or_else(|| Error::missing("user", id_or_name))?;
    if loses_admin && user.role == Role::Admin && admins == 1 {
        return Err(Error::Conflict(format!("{} is the only admin. Make another user an admin first.", user.name)));
    }
    Ok(user)
}
