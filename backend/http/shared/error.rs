//! The failures of a request as such, before any feature looks at it.

use axum::http::Method;
use strum::{IntoStaticStr, VariantNames};

use crate::service::shared::error::{ErrorKind, Failure};

#[derive(Debug, thiserror::Error, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum RequestError {
    #[error("There is no route {0}. /api/docs lists them.")]
    RouteNotFound(String),

    #[error("There is no page at this address.")]
    PageNotFound,

    #[error("There is no file \"{0}\".")]
    FileNotFound(String),

    #[error("This route has no {0}.")]
    MethodNotAllowed(Method),

    #[error("{what} may have at most {mebibytes} MiB.")]
    BodyTooLarge { what: String, mebibytes: usize },

    #[error("A write from outside nodeledger's pages needs an API token.")]
    WriteNeedsToken,

    #[error("The form did not come from this session's page. Reload the page and send it again.")]
    FormNotFromPage,

    #[error(
        "Nothing was saved: the form was from an earlier session. Your edit is below. Send it \
         again."
    )]
    FormFromEarlierSession,

    #[error(
        "This sign-in took too long, or began at another address than --public-url. Start again."
    )]
    SignOnExpired,
}

impl Failure for RequestError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::RouteNotFound(_) | Self::PageNotFound | Self::FileNotFound(_) => {
                ErrorKind::NotFound
            }
            Self::MethodNotAllowed(_) => ErrorKind::MethodNotAllowed,
            Self::BodyTooLarge { .. } => ErrorKind::TooLarge,
            Self::WriteNeedsToken
            | Self::FormNotFromPage
            | Self::FormFromEarlierSession
            | Self::SignOnExpired => ErrorKind::Forbidden,
        }
    }
}
