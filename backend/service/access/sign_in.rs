//! Finds out who sent a request, signs users in and out, and creates the first admin.

use std::net::IpAddr;
use std::sync::Arc;

use chrono::TimeDelta;
use subtle::ConstantTimeEq;

use crate::domain::access::actor::{ADMIN_TOKEN_VARIABLE, Actor, Role, VIEWER_TOKEN_VARIABLE};
use crate::service::access::error::AccessError;
use crate::service::access::membership;
use crate::service::access::passwords::Passwords;
use crate::service::access::users::NewUser;
use crate::service::config::Config;
use crate::service::shared::error::Result;
use crate::service::shared::secrets;
use crate::store::PgConnection;
use crate::store::access::{audit, sessions, tokens, users};
use crate::store::postgres::database::Database;

pub const SESSION_LIFE: TimeDelta = TimeDelta::days(14);

pub struct SignIn {
    pub db: Database,
    pub config: Arc<Config>,
    pub passwords: Passwords,
}

impl SignIn {
    /// The actor that an API token stands for.
    pub async fn actor_of_token(&self, token: &str) -> Result<Actor> {
        let digest = secrets::digest(token);
        if is_same_token(self.config.admin_token.as_deref(), &digest) {
            return Ok(Actor::token(ADMIN_TOKEN_VARIABLE, Role::Admin, None));
        }
        if is_same_token(self.config.viewer_token.as_deref(), &digest) {
            return Ok(Actor::token(VIEWER_TOKEN_VARIABLE, Role::Viewer, None));
        }

        let mut conn = self.db.brief.acquire().await?;
        let Some(stored) = tokens::present(&mut conn, &digest).await? else {
            return Err(AccessError::TokenUnknown.into());
        };
        if stored.suspended {
            return Err(AccessError::TokenSuspended.into());
        }
        Ok(Actor::token(&stored.name, stored.role, stored.owner_id))
    }

    /// The user whom a session's secret belongs to.
    pub async fn actor_of_session(&self, secret: &str) -> Result<Actor> {
        let mut conn = self.db.brief.acquire().await?;
        let actor = sessions::actor(&mut conn, &secrets::digest(secret)).await?;
        Ok(actor.ok_or(AccessError::NotSignedIn)?)
    }

    /// Whether there is anyone who could sign in.
    pub async fn has_users(&self) -> Result<bool> {
        let mut conn = self.db.brief.acquire().await?;
        Ok(users::any_exist(&mut conn).await?)
    }

    /// Signs a user in, and returns the secret of the new session.
    pub async fn with_password(
        &self,
        client: IpAddr,
        name: &str,
        password: &str,
    ) -> Result<String> {
        let Some(id) = self.passwords.check(client, name, password).await? else {
            return Err(AccessError::WrongPassword.into());
        };
        let mut tx = self.db.writes.begin().await?;
        let user = membership::find_user(&mut tx, &id.to_string()).await?;
        let how = format!("with a password, from {client}");
        let session = membership::start_session(&mut tx, &user, SESSION_LIFE, &how).await?;
        tx.commit().await?;
        Ok(session)
    }

    pub async fn sign_out(&self, actor: &Actor, secret: &str) -> Result<()> {
        let mut tx = self.db.writes.begin().await?;
        sessions::delete(&mut tx, &secrets::digest(secret)).await?;
        audit::record(&mut tx, actor, "user.sign-out", &actor.name).await?;
        Ok(tx.commit().await?)
    }

    /// Makes the secret of a link that creates the first admin, unless there is another way to be
    /// an admin.
    pub async fn offer_setup(&self) -> Result<Option<String>> {
        let mut conn = self.db.writes.acquire().await?;
        // With replicas, an earlier link may be the one that another replica has just printed.
        if self.has_configured_admin() || self.config.is_alone {
            users::withdraw_setup_links(&mut conn).await?;
        }
        if self.has_configured_admin() {
            return Ok(None);
        }
        let secret = secrets::generate();
        let is_offered = users::offer_setup(&mut conn, &secrets::digest(&secret)).await?;
        Ok(is_offered.then_some(secret))
    }

    /// Whether the operator has given a way to be an admin. A link would then only help whoever
    /// reads the log.
    fn has_configured_admin(&self) -> bool {
        if self.config.admin_token.is_some() {
            return true;
        }
        let sign_on = self.config.single_sign_on.as_ref();
        sign_on.is_some_and(|sign_on| sign_on.roles.can_give(Role::Admin))
    }

    pub async fn check_setup_link(&self, secret: &str) -> Result<()> {
        let mut conn = self.db.brief.acquire().await?;
        require_setup_link(&mut conn, secret).await
    }

    /// Uses up a set-up link, and returns the secret of the new admin's session.
    pub async fn set_up(&self, secret: &str, name: String, password: String) -> Result<String> {
        // This first check keeps strangers from making the server hash passwords.
        self.check_setup_link(secret).await?;
        let admin = NewUser {
            name,
            password,
            role: Role::Admin,
        };
        let hash = admin.checked_hash().await?;

        let mut tx = self.db.writes.begin().await?;
        users::lock(&mut tx).await?;
        require_setup_link(&mut tx, secret).await?;
        let user = admin
            .insert(&mut tx, &Actor::operator("set-up link"), &hash)
            .await?;
        let how = "with the set-up link";
        let session = membership::start_session(&mut tx, &user, SESSION_LIFE, how).await?;
        tx.commit().await?;
        Ok(session)
    }
}

/// Compares in constant time, so that timing gives nothing away.
fn is_same_token(configured: Option<&str>, digest: &[u8; 32]) -> bool {
    configured.is_some_and(|configured| secrets::digest(configured).ct_eq(digest).into())
}

async fn require_setup_link(conn: &mut PgConnection, secret: &str) -> Result<()> {
    if !users::has_setup_link(conn, &secrets::digest(secret)).await? {
        return Err(AccessError::SetupLinkSpent.into());
    }
    Ok(())
}
