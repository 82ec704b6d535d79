//! Lists, adds, changes and removes users, and reads the audit log.

use std::net::IpAddr;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::actor;
use crate::domain::access::actor::{Actor, AuditEntry, Role, Token, User};
use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{Page, PageRequest};
use crate::service::access::error::AccessError;
use crate::service::access::membership;
use crate::service::access::passwords::{Passwords, hash_new_password};
use crate::service::shared::error::{Error, Result};
use crate::store::PgConnection;
use crate::store::access::{audit, sessions, users};
use crate::store::postgres::database::Database;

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

impl NewUser {
    /// Checks the name and the password, and hashes the password. That is slow, so do it before
    /// the transaction.
    pub async fn checked_hash(&self) -> Result<String> {
        actor::user_name(&self.name)?;
        hash_new_password(&self.password).await
    }

    pub async fn insert(&self, conn: &mut PgConnection, actor: &Actor, hash: &str) -> Result<User> {
        let name = self.name.trim();
        let taken = AccessError::UserNameTaken(name.to_owned());
        let inserted = users::insert(conn, name, self.role, Some(hash), None).await;
        let user =
            inserted.map_err(|error| Error::of_constraint(error, users::NAME_TAKEN, taken))?;

        let subject = format!("{name}, as {}", user.role);
        audit::record(conn, actor, "user.create", &subject).await?;
        Ok(user)
    }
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

pub struct Users {
    pub db: Database,
    pub passwords: Passwords,
}

impl Users {
    pub async fn list(&self, scope: &Scope) -> Result<Vec<User>> {
        scope.require(Role::Admin)?;
        let mut conn = self.db.reads.acquire().await?;
        Ok(users::list(&mut conn).await?)
    }

    pub async fn get(&self, scope: &Scope, id_or_name: &str) -> Result<User> {
        scope.require(Role::Admin)?;
        let mut conn = self.db.reads.acquire().await?;
        membership::find_user(&mut conn, id_or_name).await
    }

    pub async fn audit_log(
        &self,
        scope: &Scope,
        request: &PageRequest,
    ) -> Result<Page<AuditEntry>> {
        scope.require(Role::Admin)?;
        let mut conn = self.db.reads.acquire().await?;
        let entries = audit::list(&mut conn, request.after()?, request.rows()).await?;
        Ok(request.page(entries, |entry| entry.id))
    }

    pub async fn add(&self, actor: &Actor, new: &NewUser) -> Result<User> {
        let hash = new.checked_hash().await?;
        let mut tx = self.db.writes.begin().await?;
        membership::lock_as_admin(&mut tx, actor).await?;
        let user = new.insert(&mut tx, actor, &hash).await?;
        tx.commit().await?;
        Ok(user)
    }

    pub async fn change(
        &self,
        actor: &Actor,
        id_or_name: &str,
        change: &UserChange,
    ) -> Result<User> {
        let hash = match &change.password {
            Some(password) => Some(hash_new_password(password).await?),
            None => None,
        };

        let mut tx = self.db.writes.begin().await?;
        membership::lock_as_admin(&mut tx, actor).await?;
        let mut user = membership::find_user(&mut tx, id_or_name).await?;
        if user.single_sign_on {
            return Err(AccessError::UserManagedByProvider(user.name).into());
        }

        if let Some(role) = change.role
            && role != user.role
        {
            refuse_last_admin(&mut tx, &user).await?;
            membership::set_role(&mut tx, actor, &user, role).await?;
            user.role = role;
        }
        if let Some(hash) = hash {
            set_password(&mut tx, actor, &user, &hash).await?;
        }
        tx.commit().await?;
        Ok(user)
    }

    /// Any user may do this, whatever their role.
    pub async fn change_own_password(
        &self,
        actor: &Actor,
        client: IpAddr,
        current: &str,
        new: String,
    ) -> Result<()> {
        if actor.user_id.is_none() {
            return Err(AccessError::TokenHasNoPassword.into());
        }
        let Some(id) = self.passwords.check(client, &actor.name, current).await? else {
            return Err(Invalid::field("current_password", "is wrong").into());
        };
        let hash = hash_new_password(&new).await?;

        let mut tx = self.db.writes.begin().await?;
        users::lock(&mut tx).await?;
        let user = membership::find_user(&mut tx, &id.to_string()).await?;
        set_password(&mut tx, actor, &user, &hash).await?;
        Ok(tx.commit().await?)
    }

    /// Returns the tokens that were revoked with the user.
    pub async fn remove(&self, actor: &Actor, id_or_name: &str) -> Result<Vec<Token>> {
        let mut tx = self.db.writes.begin().await?;
        membership::lock_as_admin(&mut tx, actor).await?;
        let user = membership::find_user(&mut tx, id_or_name).await?;
        refuse_last_admin(&mut tx, &user).await?;
        let revoked = membership::remove_user(&mut tx, actor, &user).await?;
        tx.commit().await?;
        Ok(revoked)
    }
}

async fn refuse_last_admin(conn: &mut PgConnection, user: &User) -> Result<()> {
    let all = users::list(conn).await?;
    let has_other_admin = all
        .iter()
        .any(|other| other.role == Role::Admin && other.id != user.id);
    if user.role == Role::Admin && !has_other_admin {
        return Err(AccessError::LastAdmin(user.name.clone()).into());
    }
    Ok(())
}

/// Sets a user's password, and ends their sessions.
async fn set_password(
    conn: &mut PgConnection,
    actor: &Actor,
    user: &User,
    hash: &str,
) -> Result<()> {
    users::update(conn, user.id, user.role, Some(hash)).await?;
    sessions::delete_all_of(conn, user.id).await?;
    Ok(audit::record(conn, actor, "user.set-password", &user.name).await?)
}
