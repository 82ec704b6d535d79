//! Signs users in through an OpenID Connect provider.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::anyhow;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::TimeDelta;
use serde_json::Value;
use url::Url;

use crate::collect::fetch::Fetcher;
use crate::collect::oidc::{Attempt, Claims};
use crate::domain::access::actor;
use crate::domain::access::actor::{Actor, Role, User};
use crate::domain::access::sign_on::{Verdict, display_name};
use crate::domain::base::text;
use crate::service::access::error::AccessError;
use crate::service::access::membership;
use crate::service::config::{Config, SignOnSettings};
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;
use crate::store::PgConnection;
use crate::store::access::{audit, users};
use crate::store::postgres::database::Database;

/// Where the provider sends the browser back to.
pub const CALLBACK: &str = "/sign-in/oidc/callback";
/// These sessions are short, because a user's groups are read only when they sign in.
const SESSION_LIFE: TimeDelta = TimeDelta::hours(12);

pub struct SingleSignOn {
    pub db: Database,
    pub config: Arc<Config>,
    pub fetcher: Fetcher,
}

/// Who the provider says that a user is.
struct ProvenUser {
    /// The issuer and the provider's own id of the user, which never changes.
    subject: String,
    name: String,
}

impl SingleSignOn {
    fn settings(&self) -> Result<&SignOnSettings> {
        let settings = self.config.single_sign_on.as_ref();
        Ok(settings.ok_or(AccessError::SignOnNotSetUp)?)
    }

    /// Returns where to send the browser that holds `secret`.
    pub async fn begin(&self, secret: &str) -> Result<Url> {
        let client = &self.settings()?.client;
        let url = client.sign_in_url(&self.fetcher, &attempt_of(secret)).await;
        url.map_err(provider_failed)
    }

    /// Returns the secret of a new session. `answer` is the provider's code, or its refusal.
    pub async fn finish(
        &self,
        secret: &str,
        state: &str,
        answer: Result<String, String>,
    ) -> Result<String> {
        let SignOnSettings { client, roles } = self.settings()?;
        let attempt = attempt_of(secret);
        if state != attempt.state {
            return Err(AccessError::SignOnOutdated.into());
        }
        let code = answer.map_err(AccessError::SignOnRefused)?;

        let is_enough =
            |claims: &Claims| roles.is_answered_by(claims) && display_name(claims).is_some();
        let claims = client
            .claims(&self.fetcher, &attempt, &code, is_enough)
            .await
            .map_err(provider_failed)?;
        let proven = proven_user(&client.issuer, &claims)?;

        let mut tx = self.db.writes.begin().await?;
        users::lock(&mut tx).await?;
        let known = users::find_by_subject(&mut tx, &proven.subject).await?;
        let known_role = known.as_ref().map(|user| user.role);

        let refusal = match roles.judge(&claims, known_role) {
            Verdict::Admit(role) => {
                let user = admit(&mut tx, known, &proven, role).await?;
                let how = "by single sign-on";
                let session = membership::start_session(&mut tx, &user, SESSION_LIFE, how).await?;
                tx.commit().await?;
                return Ok(session);
            }
            Verdict::NoRole => {
                if let Some(user) = known {
                    membership::remove_user(&mut tx, &provider_actor(), &user).await?;
                    tx.commit().await?;
                }
                AccessError::SignOnGivesNoRole(proven.name)
            }
            Verdict::Missing(claim) => AccessError::SignOnClaimMissing {
                user: proven.name,
                claim: claim.to_owned(),
            },
            Verdict::TooLong(claim) => AccessError::SignOnTooManyGroups {
                user: proven.name,
                claim: claim.to_owned(),
            },
        };
        Err(refusal.into())
    }
}

/// The three values of a sign-in follow from one secret that only the browser holds, and none of
/// them gives away another.
fn attempt_of(secret: &str) -> Attempt {
    let derive = |purpose: &str| {
        let digest = secrets::digest(&format!("{purpose} {secret}"));
        BASE64_URL_SAFE_NO_PAD.encode(digest)
    };
    Attempt {
        state: derive("state"),
        nonce: derive("nonce"),
        verifier: derive("verifier"),
    }
}

fn proven_user(issuer: &Url, claims: &Claims) -> Result<ProvenUser> {
    let id = claims
        .get("sub")
        .and_then(Value::as_str)
        .unwrap_or_default();
    if id.contains('\0') {
        return Err(provider_failed(anyhow!(
            "the claim \"sub\" has a NUL character"
        )));
    }
    let issuer = issuer.as_str().trim_end_matches('/');
    // A colon would make the name pass for a token's in the audit log.
    let name = display_name(claims).unwrap_or_else(|| text::clean(id, 200).replace(':', " "));
    Ok(ProvenUser {
        subject: format!("{issuer} {id}"),
        name,
    })
}

fn provider_failed(error: anyhow::Error) -> Error {
    let cause = text::clean(&format!("{error:#}"), 800);
    tracing::warn!("single sign-on failed: {cause}");
    AccessError::SignOnFailed(cause).into()
}

/// Who the audit log names for what the provider's claims change.
fn provider_actor() -> Actor {
    Actor::operator("single sign-on")
}

/// Adds a user or changes their role, as the provider says. A user who has a password is never
/// taken over.
async fn admit(
    conn: &mut PgConnection,
    known: Option<User>,
    proven: &ProvenUser,
    role: Role,
) -> Result<User> {
    if let Some(user) = known {
        if role != user.role {
            membership::set_role(conn, &provider_actor(), &user, role).await?;
        }
        return Ok(User { role, ..user });
    }

    let others = users::list(conn).await?;
    let name = free_name(&others, &proven.name);
    let user = users::insert(conn, &name, role, None, Some(&proven.subject)).await?;
    let subject = format!("{name}, as {role}");
    audit::record(conn, &provider_actor(), "user.create", &subject).await?;
    Ok(user)
}

/// The wished-for name, with a number after it if it is taken.
fn free_name(users: &[User], wish: &str) -> String {
    let taken: HashSet<String> = users.iter().map(|user| user.name.to_lowercase()).collect();
    let mut name = wish.to_owned();
    let mut number = 1;
    while taken.contains(&name.to_lowercase()) || actor::is_operator_name(&name) {
        number += 1;
        name = format!("{wish}-{number}");
    }
    name
}
