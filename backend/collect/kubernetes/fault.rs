//! What went wrong with a request to a cluster, in words that tell the user how to mend it.

use std::time::Duration;

use kube::core::Status;

use crate::collect::kubernetes::connect::tls_errors;
use crate::domain::base::text::{clean, root_cause};

/// A longer `Retry-After` is cut to this, so that one odd answer cannot stop a watch for hours.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// The messages follow a sentence that names the cluster, so some call it "it".
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error(
        "It refused the credentials (401). Renew them: sign in again, or store a new kubeconfig."
    )]
    Unauthorized,

    #[error("Permission is missing: {0}. Apply deploy/rbac.yaml.")]
    Forbidden(String),

    /// An optional resource was listed, and its watch was then forbidden.
    #[error(
        "nodeledger may list them but not watch them, so it sees their changes late. \
         Apply deploy/rbac.yaml."
    )]
    ListOnly,

    #[error("The API server does not serve it (404).")]
    NotFound,

    /// The server no longer has the resource version that was asked for. In the middle of a list,
    /// it may offer a `new_token` for reading the rest at a newer version.
    #[error(
        "The API server forgets changes faster than nodeledger can read them (410 Gone), \
         again and again. Check the load on the API server and on Postgres, \
         and the network between them and nodeledger."
    )]
    Expired { new_token: Option<String> },

    /// The server is there, and wants the request again after a `wait`.
    #[error(
        "The API server is busy, and asks nodeledger to wait ({code}). \
         Check its load and its flow control."
    )]
    Busy { code: u16, wait: Duration },

    /// The server answered with any other error status, and this message.
    #[error("The API server answered {0}: {1}.")]
    Refused(u16, String),

    #[error("The API server ended the watch with the error {0}: {1}.")]
    WatchFailed(u16, String),

    #[error(
        "The answer is not that of a Kubernetes API server: {0}. \
         Check the address, and any proxy on the way."
    )]
    Unreadable(String),

    #[error(
        "No answer came in {} s. Check the address, and any firewall or VPN on the way.",
        .0.as_secs()
    )]
    TimedOut(Duration),

    #[error(
        "The watch went silent without being closed. \
         Check any load balancer, proxy or NAT on the way."
    )]
    Silent,

    #[error("The credentials could not be renewed: {0}.")]
    Credentials(String),

    #[error("The request failed: {0}. Check the address, and that the API server is running.")]
    Broken(String),

    #[error("{0}")]
    Tls(&'static str),

    #[error(
        "It took the request as anonymous. \
         Give the context a user with a token or a client certificate."
    )]
    Anonymous,

    #[error("Another cluster now answers at its address.")]
    Replaced,

    #[error("Its resource versions went back, as they do when etcd is restored from a backup.")]
    WentBack,
}

impl Fault {
    /// Reads the `Status` that an API server sent, and the seconds of its `Retry-After` header.
    pub(super) fn from_status(status: Status, retry_after: Option<u32>) -> Self {
        let seconds_in_body = status.details.map(|details| details.retry_after_seconds);
        let asked_seconds = retry_after.or(seconds_in_body.filter(|seconds| *seconds > 0));
        let wait_seconds = asked_seconds.unwrap_or(0).max(1);
        let wait = Duration::from_secs(wait_seconds.into()).min(MAX_WAIT);

        let message = clean(&status.message, 400);
        match status.code {
            401 => Self::Unauthorized,
            403 => Self::Forbidden(message),
            404 => Self::NotFound,
            410 => {
                let token = status.metadata.and_then(|list| list.continue_);
                Self::Expired {
                    new_token: token.filter(|token| !token.is_empty()),
                }
            }
            429 => Self::Busy { code: 429, wait },
            code @ 500.. if asked_seconds.is_some() => Self::Busy { code, wait },
            code => Self::Refused(code, message),
        }
    }

    /// Whether the same request may well succeed a moment later.
    pub(super) fn is_transient(&self) -> bool {
        self.is_unanswered()
            || matches!(self, Self::Busy { .. } | Self::Silent | Self::Unauthorized)
    }

    /// Whether the API server's own flow control turned the request away. That shows that the
    /// server is there.
    pub(super) fn is_throttled(&self) -> bool {
        matches!(self, Self::Busy { code: 429, .. })
    }

    /// How long the server asked to be left alone.
    pub(super) fn requested_wait(&self) -> Duration {
        match self {
            Self::Busy { wait, .. } => *wait,
            _ => Duration::ZERO,
        }
    }

    /// Whether no clear answer came, so that the request may have been carried out all the same.
    pub fn is_unanswered(&self) -> bool {
        matches!(
            self,
            Self::TimedOut(_)
                | Self::Broken(_)
                | Self::Refused(500.., _)
                | Self::Busy { code: 500.., .. }
        )
    }

    /// Describes the fault of a request that was to change the cluster.
    pub fn of_write(&self) -> String {
        match self {
            // RBAC's refusals name the user. Those of admission control do not.
            Self::Forbidden(why) if why.contains("User ") => {
                format!("Permission is missing: {why}. Apply deploy/rbac-apply.yaml.")
            }
            Self::Forbidden(why) => format!("The cluster refused it: {why}."),
            _ if self.is_unanswered() => {
                format!("{self} The change may have been made all the same.")
            }
            _ => self.to_string(),
        }
    }
}

impl From<kube::Error> for Fault {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::from_status(*status, None),
            kube::Error::Auth(error) => Self::Credentials(clean(&error.to_string(), 400)),
            other => match tls_errors::explain(&other) {
                Some(advice) => Self::Tls(advice),
                None => Self::Broken(root_cause(&other)),
            },
        }
    }
}
