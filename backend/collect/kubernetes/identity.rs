//! Asks an API server which cluster it belongs to.
//!
//! An address says nothing about that, since a rebuilt cluster can answer at the old one. The UID
//! of the namespace `kube-system` lasts exactly as long as its cluster.

use kube::Client;
use serde::Deserialize;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::request;
use crate::domain::base::text::clean;
use crate::domain::base::time;
use crate::domain::observations::observation::Observation;

const KUBE_SYSTEM_PATH: &str = "/api/v1/namespaces/kube-system";

/// What tells a cluster from any other.
pub enum Identity {
    /// The UID of `kube-system`.
    Uid(String),
    /// The namespace may not be read, for this reason.
    Forbidden(String),
}

impl Identity {
    pub fn uid(&self) -> Option<&str> {
        match self {
            Self::Uid(uid) => Some(uid),
            Self::Forbidden(_) => None,
        }
    }
}

/// What an API server's answer shows.
pub struct IdentityAnswer {
    pub identity: Identity,
    /// An [`Observation::ClocksRead`], which compares the server's clock with ours.
    pub clocks: Observation,
}

/// Any object, of which only the UID is read.
#[derive(Deserialize)]
pub struct ObjectWithUid {
    pub metadata: UidMetadata,
}

#[derive(Deserialize)]
pub struct UidMetadata {
    pub uid: String,
}

pub async fn ask(client: &Client) -> Result<IdentityAnswer, Fault> {
    let asked_at = time::now();
    let reply = request::get_dated::<ObjectWithUid>(client, KUBE_SYSTEM_PATH).await?;
    let answered_at = time::now();

    let identity = match reply.outcome {
        Ok(namespace) => Identity::Uid(clean(&namespace.metadata.uid, 100)),
        Err(fault @ Fault::Forbidden(_)) => Identity::Forbidden(fault.to_string()),
        Err(fault) => return Err(fault),
    };

    // The server read its clock at some moment of the request. Taking the moment that is nearest
    // to its reading keeps a slow answer from looking like a wrong clock.
    let our_time = match reply.date {
        Some(server_time) => server_time.max(asked_at).min(answered_at),
        None => answered_at,
    };
    let clocks = Observation::ClocksRead {
        process: our_time,
        api_server: reply.date,
    };
    Ok(IdentityAnswer { identity, clocks })
}
