//! Signing in through an OpenID Connect provider.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::TimeDelta;
use url::Url;

use crate::collect::oidc::{Attempt, Claims, Client};
use crate::domain::access::actor::{self, Actor, Role, User};
use crate::domain::access::sign_on::{RoleMap, Verdict, display_name};
use crate::domain::base::text::clean;
use crate::service::access::sign_in::start_session;
use crate::service::access::users;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;
use crate::store::access::audit;
use crate::store::{self, PgConnection};

pub const CALLBACK: &str = "/sign-in/oidc/callback";
/// Short, because groups are read only at sign-in.
const SESSION_LIFE: TimeDelta = TimeDelta::hours(12);

pub struct Settings {
    pub client: Client,
    pub roles: RoleMap,
}

/// All follow from one secret that only the browser holds, and none gives away another.
fn attempt(secret: &str) -> Attempt {
    let derive = |purpose: &str| {
        BASE64_URL_SAFE_NO_PAD.encode(secrets::digest(&format!("{purpose} {secret}")))
    };
    Attempt {
        state: derive("state"),
        nonce: derive("nonce"),
        verifier: derive("verifier"),
    }
}

fn provider_failed(error: anyhow::Error) -> Error {
    let cause = clean(&format!("{error:#}"), 800);
    tracing::warn!("single sign-on failed: {cause}");
    Error::Conflict(format!(
        "Single sign-on failed at the identity provider: {cause}"
    ))
}

impl App {
    fn sign_on_settings(&self) -> Result<&Settings> {
        self.config
            .single_sign_on
            .as_ref()
            .ok_or_else(|| Error::NotFound("Single sign-on is not set up.".to_owned()))
    }

    /// Where to send the browser that holds `secret`.
    pub async fn begin_sign_on(&self, secret: &str) -> Result<Url> {
        self.sign_on_settings()?
            .client
            .sign_in_url(&self.web.fetcher, &attempt(secret))
            .await
            .map_err(provider_failed)
    }

    /// `answer` is the provider's code, or its refusal. Returns the secret of a new session.
    pub async fn finish_sign_on(
        &self,
        secret: &str,
        state: &str,
        answer: Result<String, String>,
    ) -> Result<String> {
        let (Settings { client, roles }, attempt) = (self.sign_on_settings()?, attempt(secret));
        if state != attempt.state {
            return Err(Error::Forbidden(
                "This is not the sign-in that this browser began last. Start again.".to_owned(),
            ));
        }
        let code = answer.map_err(|refusal| {
            Error::Forbidden(format!("The identity provider refused: {refusal}"))
        })?;
        let is_enough =
            |claims: &Claims| roles.is_answered_by(claims) && display_name(claims).is_some();
        let claims = client
            .claims(&self.web.fetcher, &attempt, &code, is_enough)
            .await
            .map_err(provider_failed)?;
        let id = claims
            .get("sub")
            .and_then(|id| id.as_str())
            .unwrap_or_default();
        let subject = format!("{} {id}", client.issuer.as_str().trim_end_matches('/'));
        let name = display_name(&claims).unwrap_or_else(|| clean(id, 200).replace(':', " "));

        let mut tx = self.db.begin().await?;
        store::access::users::lock(&mut tx).await?;
        let known = store::access::users::find_by_subject(&mut tx, &subject).await?;
        let user = match roles.judge(&claims, known.as_ref().map(|user| user.role)) {
            Verdict::Admit(role) => admit(&mut tx, known, &subject, &name, role).await?,
            Verdict::NoRole => {
                if let Some(user) = known {
                    users::remove(&mut tx, &provider(), &user).await?;
                    tx.commit().await?;
                }
                return Err(Error::Forbidden(format!(
                    "{name} is in no group that has a role here. Ask an admin."
                )));
            }
            Verdict::Missing(claim) => return Err(missing_claim(&name, claim)),
            Verdict::TooLong(claim) => return Err(too_many_groups(&name, claim)),
        };
        let session = start_session(&mut tx, &user, SESSION_LIFE, "by single sign-on").await?;
        tx.commit().await?;
        Ok(session)
    }
}

/// Who the audit log names for what the provider's claims change.
fn provider() -> Actor {
    Actor::operator("single sign-on")
}

fn missing_claim(name: &str, claim: &str) -> Error {
    Error::Forbidden(format!(
        "The identity provider did not send the claim \"{claim}\" for {name}, so their role is not known. If this \
         account should have a role, ask an admin to check its groups, and that the provider sends that claim."
    ))
}

fn too_many_groups(name: &str, claim: &str) -> Error {
    Error::Forbidden(format!(
        "{name} is in so many groups that the identity provider left out the claim \"{claim}\", so their role is not \
         known. Ask an admin to have it send only the groups that are assigned to the application, or app roles."
    ))
}

/// Adds a user or changes their role, as the provider says. One with a password is never taken over.
async fn admit(
    conn: &mut PgConnection,
    known: Option<User>,
    subject: &str,
    name: &str,
    role: Role,
) -> Result<User> {
    if let Some(user) = known {
        if role != user.role {
            users::set_role(conn, &provider(), &user, role).await?;
        }
        return Ok(User { role, ..user });
    }
    let name = free_name(&store::access::users::list(conn).await?, name);
    let user = store::access::users::insert(conn, &name, role, None, Some(subject)).await?;
    audit::record(
        conn,
        &provider(),
        "user.create",
        &format!("{name}, as {role}"),
    )
    .await?;
    Ok(user)
}

/// The wished-for name, with a number after it if it is taken.
fn free_name(users: &[User], wish: &str) -> String {
    let is_taken = |name: &str| {
        users
            .iter()
            .any(|user| user.name.to_lowercase() == name.to_lowercase())
    };
    let mut name = wish.to_owned();
    let mut number = 1;
    while is_taken(&name) || actor::is_operator_name(&name) {
        number += 1;
        name = format!("{wish}-{number}");
    }
    name
}
