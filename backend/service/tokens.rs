//! Managing API tokens.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, Error, Result, secrets};
use crate::{
    domain::{
        access::{Actor, Role, Token},
        ids,
        invalid::{self, Invalid},
        time,
    },
    store::{self, audit},
};

/// A token to issue.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"name": "grafana", "role": "viewer"})))]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    /// Without it, the token holds until it is revoked.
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
        Ok(store::tokens::list(&mut *self.conn().await?).await?)
    }

    pub async fn issue_token(&self, actor: &Actor, new: &NewToken) -> Result<IssuedToken> {
        let name = invalid::name(&new.name)?;
        if new.expires_in_days == Some(0) {
            return Err(Invalid::field("expires_in_days", "must be at least 1").into());
        }
        let details = Token {
            id: ids::fresh(),
            name: name.to_owned(),
            role: new.role,
            created_by: actor.name.clone(),
            created_at: time::now(),
            expires_at: new.expires_in_days.map(|days| time::now() + TimeDelta::days(days.into())),
            last_used_at: None,
        };
        let token = format!("nl_{}", secrets::generate());
        let mut tx = self.db.begin().await?;
        let inserted = store::tokens::insert(&mut tx, &details, &secrets::digest(&token)).await;
        inserted.map_err(Error::if_taken(store::tokens::NAME_TAKEN, "token", name))?;
        audit::record(&mut tx, actor, "token.create", &format!("{name}, as {}", new.role)).await?;
        tx.commit().await?;
        Ok(IssuedToken { details, token })
    }

    pub async fn revoke_token(&self, actor: &Actor, id_or_name: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        let tokens = store::tokens::list(&mut tx).await?;
        let token = tokens.iter().find(|token| token.id.to_string() == id_or_name || token.name == id_or_name);
        let token = token.ok_or_else(|| Error::missing("token", id_or_name))?;
        store::tokens::delete(&mut tx, token.id).await?;
        audit::record(&mut tx, actor, "token.revoke", &token.name).await?;
        Ok(tx.commit().await?)
    }
}
