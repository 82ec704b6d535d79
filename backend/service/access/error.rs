//! The failures of signing in, and of managing users and tokens.

use strum::{IntoStaticStr, VariantNames};
use uuid::Uuid;

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum AccessError {
    #[error("Sign in, or send an API token as `Authorization: Bearer TOKEN`.")]
    NotSignedIn,

    #[error("The token is unknown, revoked or expired.")]
    TokenUnknown,

    #[error(
        "The token is suspended, because its maker was removed. An admin can take it over under \
         Settings."
    )]
    TokenSuspended,

    #[error("The name or the password is wrong.")]
    WrongPassword,

    #[error("Too many attempts to sign in. Wait a minute, then try again.")]
    TooManyAttempts,

    #[error(
        "This link has been used or has expired. Sign in, or run `nodeledger user add NAME --role \
         admin`."
    )]
    SetupLinkSpent,

    #[error("This needs the admin role, which {0} has just lost.")]
    RoleJustLost(String),

    #[error("{}", not_found("user", .0))]
    UserNotFound(String),

    #[error("{}", not_found("token", .0))]
    TokenNotFound(String),

    #[error("There is already a user named \"{0}\". Choose another name.")]
    UserNameTaken(String),

    #[error("There is already a token named \"{0}\". Choose another name.")]
    TokenNameTaken(String),

    #[error("{0} is the only admin. Make another user an admin first.")]
    LastAdmin(String),

    #[error("{0} uses single sign-on. Change their groups at the identity provider.")]
    UserManagedByProvider(String),

    #[error("A token has no password. Sign in to change your own.")]
    TokenHasNoPassword,

    #[error("Single sign-on is not set up.")]
    SignOnNotSetUp,

    #[error("Single sign-on failed at the identity provider: {0}")]
    SignOnFailed(String),

    #[error("This is not the sign-in that this browser began last. Start again.")]
    SignOnOutdated,

    #[error("The identity provider refused: {0}")]
    SignOnRefused(String),

    #[error("{0} is in no group that has a role here. Ask an admin.")]
    SignOnGivesNoRole(String),

    #[error(
        "The identity provider did not send the claim \"{claim}\" for {user}, so their role is not \
         known. If this account should have a role, ask an admin to check its groups, and that the \
         provider sends that claim."
    )]
    SignOnClaimMissing { user: String, claim: String },

    #[error(
        "{user} is in so many groups that the identity provider left out the claim \"{claim}\", so \
         their role is not known. Ask an admin to have it send only the groups that are assigned \
         to the application, or app roles."
    )]
    SignOnTooManyGroups { user: String, claim: String },
}

impl Failure for AccessError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NotSignedIn | Self::TokenUnknown | Self::TokenSuspended | Self::WrongPassword => {
                ErrorKind::Unauthenticated
            }
            Self::TooManyAttempts => ErrorKind::Throttled,
            Self::SetupLinkSpent
            | Self::RoleJustLost(_)
            | Self::SignOnOutdated
            | Self::SignOnRefused(_)
            | Self::SignOnGivesNoRole(_)
            | Self::SignOnClaimMissing { .. }
            | Self::SignOnTooManyGroups { .. } => ErrorKind::Forbidden,
            Self::UserNotFound(_) | Self::TokenNotFound(_) | Self::SignOnNotSetUp => {
                ErrorKind::NotFound
            }
            Self::UserNameTaken(_)
            | Self::TokenNameTaken(_)
            | Self::LastAdmin(_)
            | Self::UserManagedByProvider(_)
            | Self::TokenHasNoPassword
            | Self::SignOnFailed(_) => ErrorKind::Conflict,
        }
    }
}

/// A page sends an id, which would tell its reader nothing. So only a name is quoted.
fn not_found(noun: &str, id_or_name: &str) -> String {
    if Uuid::try_parse(id_or_name).is_ok() {
        format!("There is no such {noun}. Someone else may have removed the {noun} meanwhile.")
    } else {
        format!("There is no {noun} \"{id_or_name}\".")
    }
}
