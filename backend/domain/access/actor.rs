//! Users, tokens and roles, and the actor that stands for whoever is making a request.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::ids::{TokenId, UserId};
use crate::domain::base::invalid::{self, Invalid};
use crate::domain::base::vocabulary::vocabulary;

pub const ADMIN_TOKEN_VARIABLE: &str = "NODELEDGER_ADMIN_TOKEN";
pub const VIEWER_TOKEN_VARIABLE: &str = "NODELEDGER_VIEWER_TOKEN";
/// The actors in the audit log who are neither users nor tokens.
const OPERATOR_NAMES: [&str; 4] = ["command line", "set-up link", "single sign-on", "upgrade"];
/// The actor of what nodeledger does by itself. The colon keeps any user from having this name.
pub const NODELEDGER: &str = "system:nodeledger";

vocabulary! {
    /// Each role includes the ones before it: a viewer reads, an editor manages templates, an
    /// admin does the rest.
    Role {
        Viewer = "viewer", "Viewer";
        Editor = "editor", "Editor";
        Admin = "admin", "Admin";
    }
}

/// Whoever is making a request.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Actor {
    /// A user's name, or `token:` and a token's name.
    pub name: String,
    pub role: Role,
    /// Null for a token.
    pub user_id: Option<UserId>,
    /// The user on whose role the actor's rests: the user themself, or a token's owner. It is
    /// `None` for the operator.
    #[serde(skip)]
    pub answering_user: Option<UserId>,
}

/// The refusal of an actor whose role is too low.
#[derive(Debug, thiserror::Error)]
#[error("This needs the {needed} role, and {actor} has the {actual} role.")]
pub struct LacksRole {
    actor: String,
    needed: Role,
    actual: Role,
}

impl Actor {
    /// Refuses an actor whose role is lower than `needed`.
    pub fn require(&self, needed: Role) -> Result<(), LacksRole> {
        if self.role >= needed {
            return Ok(());
        }
        Err(LacksRole {
            actor: self.name.clone(),
            needed,
            actual: self.role,
        })
    }

    /// An admin who is neither a user nor a stored token, such as the command line.
    pub fn operator(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            role: Role::Admin,
            user_id: None,
            answering_user: None,
        }
    }

    pub fn user(id: UserId, name: String, role: Role) -> Self {
        Self {
            name,
            role,
            user_id: Some(id),
            answering_user: Some(id),
        }
    }

    pub fn token(name: &str, role: Role, owner: Option<UserId>) -> Self {
        Self {
            name: format!("token:{name}"),
            role,
            user_id: None,
            answering_user: owner,
        }
    }

    /// Whether taking the token over would keep it from ending with another user, or end its
    /// suspension.
    pub fn can_take_over(&self, token: &Token) -> bool {
        token.suspended || (token.owner_id.is_some() && token.owner_id != self.answering_user)
    }
}

/// Someone who signs in.
#[derive(Debug, Serialize, ToSchema)]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub role: Role,
    pub created_at: DateTime<Utc>,
    /// If so, they have no password, and the identity provider decides their role.
    pub single_sign_on: bool,
}

/// An API token, without its secret.
#[derive(Debug, Serialize, ToSchema)]
pub struct Token {
    pub id: TokenId,
    pub name: String,
    pub role: Role,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    /// Accurate to a minute.
    pub last_used_at: Option<DateTime<Utc>>,
    /// The user who made it, in person or through a token, or who took it over. Removing them
    /// revokes it, and demoting them lowers it. Null if it was made on the command line or with
    /// `NODELEDGER_ADMIN_TOKEN`.
    pub owner: Option<String>,
    pub owner_id: Option<UserId>,
    /// Whether an upgrade found that its maker had been removed. If so, it works only once an admin
    /// takes it over.
    pub suspended: bool,
}

impl Token {
    pub fn belongs_to(&self, user: &User) -> bool {
        self.owner_id == Some(user.id)
    }
}

/// One write: who, what and when.
#[derive(Debug, Serialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    #[schema(example = "cluster.rename")]
    pub action: String,
    pub subject: String,
}

pub fn is_operator_name(name: &str) -> bool {
    OPERATOR_NAMES.contains(&name.to_lowercase().as_str())
}

/// Checks a new user's name, which must not pass for another actor's in the audit log.
pub fn user_name(name: &str) -> Result<&str, Invalid> {
    let name = invalid::name(name)?;
    if name.contains(':') {
        return Err(Invalid::field(
            "name",
            "must not contain a colon, which marks tokens in the audit log",
        ));
    }
    if is_operator_name(name) {
        return Err(Invalid::field(
            "name",
            "is reserved for nodeledger's own entries in the audit log",
        ));
    }
    Ok(name)
}

/// Checks a new token's name, which must not pass for a variable's in the audit log.
pub fn token_name(name: &str) -> Result<&str, Invalid> {
    let name = invalid::name(name)?;
    if [ADMIN_TOKEN_VARIABLE, VIEWER_TOKEN_VARIABLE].contains(&name) {
        return Err(Invalid::field(
            "name",
            "is reserved for the token in the variable of that name",
        ));
    }
    Ok(name)
}

pub fn check_password(password: &str) -> Result<(), Invalid> {
    match password.chars().count() {
        ..10 => Err(Invalid::field(
            "password",
            "must have at least 10 characters",
        )),
        1001.. => Err(Invalid::field(
            "password",
            "must have at most 1,000 characters",
        )),
        _ => Ok(()),
    }
}
