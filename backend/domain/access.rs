//! Who may do what.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    ids::{TokenId, UserId},
    invalid::Invalid,
    vocabulary,
};

vocabulary! {
    /// Each role includes the ones before it: a viewer reads, an editor manages templates, an admin does the rest.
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
}

impl Actor {
    /// An admin who is neither a user nor a stored token, such as the command line.
    pub fn operator(name: &str) -> Self {
        Self { name: name.to_owned(), role: Role::Admin, user_id: None }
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

pub fn check_password(password: &str) -> Result<(), Invalid> {
    match password.chars().count() {
        ..10 => Err(Invalid::field("password", "must have at least 10 characters")),
        1001.. => Err(Invalid::field("password", "must have at most 1,000 characters")),
        _ => Ok(()),
    }
}
