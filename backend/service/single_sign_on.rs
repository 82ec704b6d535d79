//! Signing in through an OpenID Connect provider.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::TimeDelta;
use url::Url;

use super::{App, Error, Result, secrets, sign_in::start_session, users};
use crate::{
    collect::oidc::{Attempt, Claims, Client},
    domain::{
        access::{Actor, Role},
        ids::UserId,
        sign_on::{RoleMap, display_name},
        text::clean,
    },
    store::{self, Conn, audit},
};

pub const CALLBACK: &str = "/sign-in/oidc/callback";
/// Short, because groups are read only at sign-in.
const SESSION_LIFE: TimeDelta = TimeDelta::hours(12);

pub struct Settings {
    pub client: Client,
    pub roles: RoleMap,
}

/// All follow from one secret that only the browser holds, and none gives away another.
fn attempt(secret: &str) -> Attempt {
    let derive = |purpose: &str| BASE64_URL_SAFE_NO_PAD.encode(secrets::digest(&format!("{purpose} {secret}")));
    Attempt { state: derive("state"), nonce: derive("nonce"), verifier: derive("verifier") }
}

fn provider_failed(error: anyhow::Error) -> Error {
    let cause = clean(&format!("{error:#}"), 800);
    tracing::warn!("single sign-on failed: {cause}");
    Error::Conflict(format!("Single sign-on failed at the identity provider: {cause}"))
}

impl App {
    fn sign_on_settings(&self) -> Result<&Settings> {
        self.config.single_sign_on.as_ref().ok_or_else(|| Error::NotFound("Single sign-on is not set up.".to_owned()))
    }

    /// Where to send the browser that holds `secret`.
    pub async fn begin_sign_on(&self, secret: &str) -> Result<Url> {
        self.sign_on_settings()?.client.sign_in_url(&self.web.fetcher, &attempt(secret)).await.map_err(provider_failed)
    }

    /// `answer` is the provider's code, or its refusal. Returns the secret of a new session.
    pub async fn finish_sign_on(&self, secret: &str, state: &str, answer: Result<String, String>) -> Result<String> {
        let (Settings { client, roles }, attempt) = (self.sign_on_settings()?, attempt(secret));
        if state != attempt.state {
            return Err(Error::Forbidden(
                "This is not the sign-in that this browser began last. Start again.".to_owned(),
            ));
        }
        let code = answer.map_err(|refusal| Error::Forbidden(format!("The identity provider refused: {refusal}")))?;
        let is_enough = |claims: &Claims| roles.groups_in(claims).is_some() && display_name(claims).is_some();
        let claims = client.claims(&self.web.fetcher, &attempt, &code, is_enough).await.map_err(provider_failed)?;
        let id = claims.get("sub").and_then(|id| id.as_str()).unwrap_or_default();
        let subject = format!("{} {id}", client.issuer.as_str().trim_end_matches('/'));
        let name = display_name(&claims).unwrap_or_else(|| clean(id, 200).replace(':', " "));

        let mut tx = self.db.begin().await?;
        let session = match admit(&mut tx, &subject, &name, roles.role(&claims)).await? {
            Some(user) => Ok(start_session(&mut tx, user, SESSION_LIFE).await?),
            None => Err(Error::Forbidden(format!(
                "{name} is in no group that has a role here. Ask an admin; the groups are read from the claim \"{}\".",
                roles.claim
            ))),
        };
        tx.commit().await?;
        session
    }
}

/// Adds, changes or removes a user, as the provider says. One with a password is never taken over.
async fn admit(conn: &mut Conn, subject: &str, name: &str, role: Option<Role>) -> Result<Option<UserId>> {
    let actor = Actor::operator("single sign-on");
    store::users::lock(conn).await?;
    match (store::users::find_by_subject(conn, subject).await?, role) {
        (None, None) => Ok(None),
        (Some(user), None) => {
            users::remove(conn, &actor, &user).await?;
            Ok(None)
        }
        (Some(user), Some(role)) => {
            if role != user.role {
                users::set_role(conn, &actor, &user, role).await?;
            }
            Ok(Some(user.id))
        }
        (None, Some(role)) => {
            let (users, mut free, mut number) = (store::users::list(conn).await?, name.to_owned(), 1);
            while users.iter().any(|user| user.name.to_lowercase() == free.to_lowercase()) {
                number += 1;
                free = format!("{name}-{number}");
            }
            let user = store::users::insert(conn, &free, role, None, Some(subject)).await?;
            audit::record(conn, &actor, "user.create", &format!("{free}, as {role}")).await?;
            Ok(Some(user.id))
        }
    }
}
