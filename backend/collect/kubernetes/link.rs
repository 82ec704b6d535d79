//! What the probe and the watchers of one session share.

use std::time::Duration;

use kube::Client;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::collect::kubernetes::discovery::Discovery;
use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::request;
use crate::domain::base::text::clean;
use crate::domain::base::time;
use crate::domain::observations::observation::Observation;

/// What tells a cluster from any other.
pub enum Identity {
    /// The UID of `kube-system`.
    Uid(String),
    /// Why that may not be read.
    Forbidden(String),
}

#[derive(Deserialize)]
pub struct Identified {
    pub metadata: Uid,
}

#[derive(Deserialize)]
pub struct Uid {
    pub uid: String,
}

/// What the API server says when it is asked who it is.
pub struct Answer {
    pub identity: Identity,
    /// An [`Observation::ClocksRead`].
    pub clocks: Observation,
}

impl Identity {
    pub async fn read(client: &Client) -> Result<Answer, Fault> {
        let asked_at = time::now();
        let reply =
            request::get_dated::<Identified>(client, "/api/v1/namespaces/kube-system").await?;
        let answered_at = time::now();
        let identity = match reply.outcome {
            Ok(namespace) => Self::Uid(clean(&namespace.metadata.uid, 100)),
            Err(fault @ Fault::Forbidden(_)) => Self::Forbidden(fault.to_string()),
            Err(fault) => return Err(fault),
        };
        // The server read its clock at some moment of the request. Taking the nearest keeps a slow answer from
        // looking like a wrong clock.
        let process = reply
            .date
            .map_or(answered_at, |date| date.max(asked_at).min(answered_at));
        Ok(Answer {
            identity,
            clocks: Observation::ClocksRead {
                process,
                api_server: reply.date,
            },
        })
    }

    pub fn uid(&self) -> Option<&str> {
        match self {
            Self::Uid(uid) => Some(uid),
            Self::Forbidden(_) => None,
        }
    }
}

pub struct Link {
    pub client: Client,
    pub identity: Identity,
    pub discovery: Discovery,
    heard_at: watch::Sender<Instant>,
}

impl Link {
    pub fn new(client: Client, identity: Identity) -> Self {
        Self {
            client,
            identity,
            discovery: Discovery::new(),
            heard_at: watch::Sender::new(Instant::now()),
        }
    }

    /// Succeeds if the cluster answers, and is still the same one.
    pub async fn check(&self) -> Result<Answer, Fault> {
        let found = Identity::read(&self.client).await?;
        if found.identity.uid() != self.identity.uid() {
            return Err(Fault::Replaced);
        }
        self.note_sign_of_life();
        Ok(found)
    }

    pub fn note_sign_of_life(&self) {
        self.heard_at.send_replace(Instant::now());
    }

    /// How long it is since the probe or any watch heard from the API server.
    pub fn silence(&self) -> Duration {
        self.heard_at.borrow().elapsed()
    }
}
