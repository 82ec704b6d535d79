//! Finding out who is asking.

use std::net::IpAddr;

use chrono::TimeDelta;
use subtle::ConstantTimeEq;

use crate::domain::access::actor::{
    ADMIN_TOKEN_VARIABLE, Actor, Role, User, VIEWER_TOKEN_VARIABLE,
};
use crate::domain::base::ids::UserId;
use crate::domain::base::time;
use crate::service::access::users::{self, NewUser};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;
use crate::store::access::audit;
use crate::store::{self, PgConnection};

pub const SESSION_LIFE: TimeDelta = TimeDelta::days(14);

impl App {
    pub async fn bearer(&self, token: &str) -> Result<Option<Actor>> {
        let digest = secrets::digest(token);
        let is_given = |set: &Option<String>| {
            set.as_ref()
                .is_some_and(|set| secrets::digest(set).ct_eq(&digest).into())
        };
        if is_given(&self.config.admin_token) {
            return Ok(Some(Actor::token(ADMIN_TOKEN_VARIABLE, Role::Admin, None)));
        }
        if is_given(&self.config.viewer_token) {
            return Ok(Some(Actor::token(
                VIEWER_TOKEN_VARIABLE,
                Role::Viewer,
                None,
            )));
        }
        let Some(stored) =
            store::access::tokens::present(&mut *self.conn().await?, &digest).await?
        else {
            return Ok(None);
        };
        if stored.suspended {
            return Err(Error::Unauthenticated(
                "The token is suspended, because its maker was removed. An admin can take it over under Settings.",
            ));
        }
        Ok(Some(Actor::token(
            &stored.name,
            stored.role,
            stored.owner_id,
        )))
    }

    pub async fn session(&self, secret: &str) -> Result<Option<Actor>> {
        Ok(
            store::access::sessions::actor(&mut *self.conn().await?, &secrets::digest(secret))
                .await?,
        )
    }

    /// Returns the secret of a new session.
    pub async fn sign_in(&self, address: IpAddr, name: &str, password: &str) -> Result<String> {
        let id = self.check_password(address, name, password).await?;
        let id = id.ok_or(Error::Unauthenticated("The name or the password is wrong."))?;
        let mut tx = self.db.begin().await?;
        let user = users::find(&mut tx, &id.to_string()).await?;
        let session = start_session(
            &mut tx,
            &user,
            SESSION_LIFE,
            &format!("with a password, from {address}"),
        )
        .await?;
        tx.commit().await?;
        Ok(session)
    }

    pub async fn check_password(
        &self,
        address: IpAddr,
        name: &str,
        password: &str,
    ) -> Result<Option<UserId>> {
        let name = name.trim();
        self.throttle.admit(address, name)?;
        let credentials = store::access::users::credentials(&mut *self.conn().await?, name).await?;
        let Some((user, hash)) = credentials else {
            // Takes as long as a real check, so that timing does not tell which names exist.
            secrets::hash_password(password).await?;
            return Ok(None);
        };
        if !secrets::verify_password(password, hash).await? {
            return Ok(None);
        }
        self.throttle.note_success(address, name);
        Ok(Some(user))
    }

    pub async fn sign_out(&self, actor: &Actor, secret: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        store::access::sessions::delete(&mut tx, &secrets::digest(secret)).await?;
        audit::record(&mut tx, actor, "user.sign-out", &actor.name).await?;
        Ok(tx.commit().await?)
    }

    /// Whether the operator has given a way to be an admin. A link would then only help whoever reads the log.
    fn has_configured_admin(&self) -> bool {
        let by_sign_on = self
            .config
            .single_sign_on
            .as_ref()
            .is_some_and(|sign_on| sign_on.roles.can_give(Role::Admin));
        self.config.admin_token.is_some() || by_sign_on
    }

    /// The secret of a link that creates the first admin, unless there is another way to be one.
    pub async fn offer_setup(&self) -> Result<Option<String>> {
        let mut conn = self.conn().await?;
        // With replicas, an earlier link may be the one that another has just printed.
        if self.has_configured_admin() || self.config.is_alone {
            store::access::users::withdraw_setup_links(&mut conn).await?;
        }
        if self.has_configured_admin() {
            return Ok(None);
        }
        let secret = secrets::generate();
        let is_offered =
            store::access::users::offer_setup(&mut conn, &secrets::digest(&secret)).await?;
        Ok(is_offered.then_some(secret))
    }

    pub async fn check_setup_link(&self, secret: &str) -> Result<()> {
        check_setup_link(&mut *self.conn().await?, secret).await
    }

    /// Uses up a set-up link, and returns the secret of the new admin's session.
    pub async fn set_up(&self, secret: &str, name: String, password: String) -> Result<String> {
        self.check_setup_link(secret).await?;
        let admin = NewUser {
            name,
            password,
            role: Role::Admin,
        };
        let hash = admin.checked_hash().await?;
        let mut tx = self.db.begin().await?;
        store::access::users::lock(&mut tx).await?;
        check_setup_link(&mut tx, secret).await?;
        let user = admin
            .insert(&mut tx, &Actor::operator("set-up link"), &hash)
            .await?;
        let session = start_session(&mut tx, &user, SESSION_LIFE, "with the set-up link").await?;
        tx.commit().await?;
        Ok(session)
    }
}

async fn check_setup_link(conn: &mut PgConnection, secret: &str) -> Result<()> {
    let spent = "This link has been used or has expired. Sign in, or run `nodeledger user add NAME --role admin`.";
    store::access::users::has_setup_link(conn, &secrets::digest(secret))
        .await?
        .then_some(())
        .ok_or_else(|| Error::Forbidden(spent.to_owned()))
}

/// Returns the session's secret. `how` tells the audit log how the user proved who they are.
pub async fn start_session(
    conn: &mut PgConnection,
    user: &User,
    life: TimeDelta,
    how: &str,
) -> Result<String> {
    let secret = secrets::generate();
    store::access::sessions::insert(conn, &secrets::digest(&secret), user.id, time::now() + life)
        .await?;
    let actor = Actor::user(user.id, user.name.clone(), user.role);
    audit::record(
        conn,
        &actor,
        "user.sign-in",
        &format!("{}, {how}", user.name),
    )
    .await?;
    Ok(secret)
}
