//! Lists, issues and revokes API tokens.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::access::actor;
use crate::domain::access::actor::{Actor, Role, Token};
use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::{ids, time};
use crate::service::access::error::AccessError;
use crate::service::access::membership;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;
use crate::store::PgConnection;
use crate::store::access::{audit, tokens};
use crate::store::postgres::database::Database;

/// A token to issue.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"name": "grafana", "role": "viewer"})))]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    /// Without it, the token holds until it is revoked, or its owner is removed.
    #[schema(minimum = 1, maximum = 65535)]
    pub expires_in_days: Option<u16>,
}

/// A new token, with its secret.
#[derive(Serialize, ToSchema)]
pub struct IssuedToken {
    #[serde(flatten)]
    pub details: Token,
    /// The bearer token. It is shown this once.
    pub token: String,
}

pub struct Tokens {
    pub db: Database,
}

impl Tokens {
    pub async fn list(&self, scope: &Scope) -> Result<Vec<Token>> {
        scope.require(Role::Admin)?;
        let mut conn = self.db.reads.acquire().await?;
        Ok(tokens::list(&mut conn).await?)
    }

    pub async fn issue(&self, actor: &Actor, new: &NewToken) -> Result<IssuedToken> {
        let name = actor::token_name(&new.name)?;
        if new.expires_in_days == Some(0) {
            return Err(Invalid::field("expires_in_days", "must be at least 1").into());
        }

        let mut tx = self.db.writes.begin().await?;
        let owner = membership::lock_as_admin(&mut tx, actor).await?;
        let now = time::now();
        let details = Token {
            id: ids::fresh(),
            name: name.to_owned(),
            role: new.role,
            created_by: actor.name.clone(),
            created_at: now,
            expires_at: new
                .expires_in_days
                .map(|days| now + TimeDelta::days(days.into())),
            last_used_at: None,
            owner: owner.map(|user| user.name),
            owner_id: actor.answering_user,
            suspended: false,
        };

        let token = format!("nl_{}", secrets::generate());
        if let Err(error) = tokens::insert(&mut tx, &details, &secrets::digest(&token)).await {
            let taken = AccessError::TokenNameTaken(name.to_owned());
            return Err(Error::of_constraint(error, tokens::NAME_TAKEN, taken));
        }
        let subject = format!("{name}, as {}", new.role);
        audit::record(&mut tx, actor, "token.create", &subject).await?;
        tx.commit().await?;
        Ok(IssuedToken { details, token })
    }

    /// Makes a token the actor's own. Its secret and its role stay.
    pub async fn take_over(&self, actor: &Actor, id_or_name: &str) -> Result<Token> {
        let mut tx = self.db.writes.begin().await?;
        membership::lock_as_admin(&mut tx, actor).await?;
        let before = find(&mut tx, id_or_name).await?;
        tokens::set_owner(&mut tx, before.id, actor.answering_user).await?;

        let subject = match &before.owner {
            Some(owner) => format!("{}, from {owner}", before.name),
            None => before.name.clone(),
        };
        audit::record(&mut tx, actor, "token.take-over", &subject).await?;
        let after = find(&mut tx, id_or_name).await?;
        tx.commit().await?;
        Ok(after)
    }

    pub async fn revoke(&self, actor: &Actor, id_or_name: &str) -> Result<()> {
        let mut tx = self.db.writes.begin().await?;
        membership::lock_as_admin(&mut tx, actor).await?;
        let token = find(&mut tx, id_or_name).await?;
        tokens::delete(&mut tx, token.id).await?;
        audit::record(&mut tx, actor, "token.revoke", &token.name).await?;
        Ok(tx.commit().await?)
    }
}

async fn find(conn: &mut PgConnection, id_or_name: &str) -> Result<Token> {
    let id = id_or_name.to_lowercase();
    for token in tokens::list(conn).await? {
        if token.id.to_string() == id || token.name == id_or_name {
            return Ok(token);
        }
    }
    Err(AccessError::TokenNotFound(id_or_name.to_owned()).into())
}
