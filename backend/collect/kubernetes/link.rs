//! The link to one cluster: what the probe and all the watchers of a session share.

use std::time::Duration;

use kube::Client;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::collect::kubernetes::discovery::Discovery;
use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::identity::{self, Identity, IdentityAnswer};

pub struct Link {
    pub client: Client,
    /// Which cluster answered when the session began.
    pub identity: Identity,
    pub discovery: Discovery,
    /// When the API server was last heard from. The channel only serves as a shared cell.
    heard_at: watch::Sender<Instant>,
    /// Whether the first list of Pods has ended, well or badly.
    has_listed_pods: watch::Sender<bool>,
}

impl Link {
    pub fn new(client: Client, identity: Identity) -> Self {
        Self {
            client,
            identity,
            discovery: Discovery::new(),
            heard_at: watch::Sender::new(Instant::now()),
            has_listed_pods: watch::Sender::new(false),
        }
    }

    /// Succeeds if the cluster answers, and is still the same cluster.
    pub async fn check_identity(&self) -> Result<IdentityAnswer, Fault> {
        let answer = identity::ask(&self.client).await?;
        if answer.identity.uid() != self.identity.uid() {
            return Err(Fault::Replaced);
        }
        self.note_sign_of_life();
        Ok(answer)
    }

    pub fn note_sign_of_life(&self) {
        self.heard_at.send_replace(Instant::now());
    }

    pub fn note_list_of_pods(&self) {
        self.has_listed_pods.send_replace(true);
    }

    pub async fn await_list_of_pods(&self) {
        let mut changes = self.has_listed_pods.subscribe();
        // This fails only without a sender, and `self` is one.
        let _ = changes.wait_for(|has_listed| *has_listed).await;
    }

    /// How long it is since the probe or any watch heard from the API server.
    pub fn silence(&self) -> Duration {
        self.heard_at.borrow().elapsed()
    }
}
