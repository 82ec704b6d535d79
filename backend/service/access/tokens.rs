//! Managing API tokens.
//!
//! A token belongs to the user who made it, in person or through another token. It ends when that user is removed, and
//! is lowered when they are demoted. Changes of tokens therefore take the same lock as changes of users.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::access::actor::{self, Actor, Role, Token, User};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::{ids, time};
use crate::service::access::users::{lock_as_admin, not_found};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;
use crate::store::access::audit;
use crate::store::{self, PgConnection};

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

impl App {
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        Ok(store::access::tokens::list(&mut *self.conn().await?).await?)
    }

    pub async fn issue_token(&self, actor: &Actor, new: &NewToken) -> Result<IssuedToken> {
        let name = actor::token_name(&new.name)?;
        if new.expires_in_days == Some(0) {
            return Err(Invalid::field("expires_in_days", "must be at least 1").into());
        }
        let mut tx = self.db.begin().await?;
        let owner = lock_as_admin(&mut tx, actor).await?;
        let details = Token {
            id: ids::fresh(),
            name: name.to_owned(),
            role: new.role,
            created_by: actor.name.clone(),
            created_at: time::now(),
            expires_at: new
                .expires_in_days
                .map(|days| time::now() + TimeDelta::days(days.into())),
            last_used_at: None,
            owner: owner.map(|user| user.name),
            owner_id: actor.answering_user,
            suspended: false,
        };
        let token = format!("nl_{}", secrets::generate());
        let inserted =
            store::access::tokens::insert(&mut tx, &details, &secrets::digest(&token)).await;
        inserted.map_err(Error::if_taken(
            store::access::tokens::NAME_TAKEN,
            "token",
            name,
        ))?;
        audit::record(
            &mut tx,
            actor,
            "token.create",
            &format!("{name}, as {}", new.role),
        )
        .await?;
        tx.commit().await?;
        Ok(IssuedToken { details, token })
    }

    /// Makes a token the actor's own. Its secret and role stay.
    pub async fn take_over_token(&self, actor: &Actor, id_or_name: &str) -> Result<Token> {
        let mut tx = self.db.begin().await?;
        lock_as_admin(&mut tx, actor).await?;
        let before = find(&mut tx, id_or_name).await?;
        store::access::tokens::set_owner(&mut tx, before.id, actor.answering_user).await?;
        let subject = match &before.owner {
            Some(owner) => format!("{}, from {owner}", before.name),
            None => before.name.clone(),
        };
        audit::record(&mut tx, actor, "token.take-over", &subject).await?;
        let after = find(&mut tx, id_or_name).await?;
        tx.commit().await?;
        Ok(after)
    }

    pub async fn revoke_token(&self, actor: &Actor, id_or_name: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        lock_as_admin(&mut tx, actor).await?;
        let token = find(&mut tx, id_or_name).await?;
        store::access::tokens::delete(&mut tx, token.id).await?;
        audit::record(&mut tx, actor, "token.revoke", &token.name).await?;
        Ok(tx.commit().await?)
    }
}

async fn find(conn: &mut PgConnection, id_or_name: &str) -> Result<Token> {
    let id = id_or_name.to_lowercase();
    let mut tokens = store::access::tokens::list(conn).await?.into_iter();
    let token = tokens.find(|token| token.id.to_string() == id || token.name == id_or_name);
    token.ok_or_else(|| not_found("token", id_or_name))
}

async fn owned_by(conn: &mut PgConnection, owner: &User) -> Result<Vec<Token>> {
    let mut tokens = store::access::tokens::list(conn).await?;
    tokens.retain(|token| token.belongs_to(owner));
    Ok(tokens)
}

/// Revokes a user's tokens, and returns them.
pub async fn revoke_all_of(
    conn: &mut PgConnection,
    actor: &Actor,
    owner: &User,
) -> Result<Vec<Token>> {
    let tokens = owned_by(conn, owner).await?;
    for token in &tokens {
        store::access::tokens::delete(conn, token.id).await?;
        audit::record(
            conn,
            actor,
            "token.revoke",
            &format!("{}, with its owner {}", token.name, owner.name),
        )
        .await?;
    }
    Ok(tokens)
}

/// Lowers a user's tokens to `role`. A later promotion does not raise them again.
pub async fn lower_all_of(
    conn: &mut PgConnection,
    actor: &Actor,
    owner: &User,
    role: Role,
) -> Result<()> {
    for token in owned_by(conn, owner).await? {
        if token.role > role {
            store::access::tokens::set_role(conn, token.id, role).await?;
            audit::record(
                conn,
                actor,
                "token.set-role",
                &format!("{}, to {role}", token.name),
            )
            .await?;
        }
    }
    Ok(())
}
