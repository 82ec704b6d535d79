//! What went wrong with a request to a cluster, in words that say how to mend it.

use std::time::Duration;

use crate::domain::text::{clean, root_cause};

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("It refused the credentials (401). Renew them: sign in again, or store a new kubeconfig.")]
    Unauthorized,
    #[error("Permission is missing: {0}. Apply deploy/rbac.yaml.")]
    Forbidden(String),
    #[error("The API server does not serve it (404).")]
    NotFound,
    /// 410 Gone: the server no longer has the changes since the version asked for.
    #[error("The watch fell too far behind, and starts over.")]
    Expired,
    #[error("The API server answered {0}: {1}.")]
    Refused(u16, String),
    #[error("No answer came in {} s. Check the address, and any firewall or VPN on the way.", .0.as_secs())]
    TimedOut(Duration),
    #[error("The credentials could not be obtained: {0}. Check that kubectl works with this kubeconfig.")]
    Credentials(String),
    #[error("The request failed: {0}. Check the address and certificate, and that the API server is running.")]
    Broken(String),
}

impl Fault {
    /// Whether a request may have been carried out all the same.
    pub fn is_unanswered(&self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::Broken(_) | Self::Refused(500.., _))
    }

    /// In words, for a request that was to change the cluster.
    pub fn of_write(&self) -> String {
        match self {
            Self::Forbidden(why) if why.contains("User ") => {
                format!("Permission is missing: {why}. Apply deploy/rbac-apply.yaml.")
            }
            Self::Forbidden(why) => format!("The cluster refused it: {why}."),
            _ if self.is_unanswered() => format!("{self} The change may have been made all the same."),
            _ => self.to_string(),
        }
    }
}

impl From<kube::Error> for Fault {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => match (status.code, clean(&status.message, 400)) {
                (401, _) => Self::Unauthorized,
                (403, message) => Self::Forbidden(message),
                (404, _) => Self::NotFound,
                (410, _) => Self::Expired,
                (code, message) => Self::Refused(code, message),
            },
            // The full error has the program's output and environment, which can hold secrets.
            kube::Error::Auth(kube::client::AuthError::AuthExecRun { .. }) => {
                Self::Credentials("the kubeconfig's exec program failed".to_owned())
            }
            kube::Error::Auth(error) => Self::Credentials(clean(&error.to_string(), 400)),
            other => Self::Broken(root_cause(&other)),
        }
    }
}

/// Gives a request `limit` to finish.
pub async fn within<T>(limit: Duration, request: impl Future<Output = kube::Result<T>>) -> Result<T, Fault> {
    Ok(tokio::time::timeout(limit, request).await.map_err(|_| Fault::TimedOut(limit))??)
}
