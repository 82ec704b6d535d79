//! A session is one connection to a cluster, from first contact until the cluster stops answering.
//!
//! The collector opens one to watch the cluster. Previews and rollouts open short ones of their
//! own, whose methods are in `templates` and `guards`.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use chrono::TimeDelta;
use futures::future::join_all;
use kube::Client;
use serde::Deserialize;
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep};

use crate::collect::kubernetes::connect::credentials::Credentials;
use crate::collect::kubernetes::connect::login::Login;
use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::identity::{self, Identity, IdentityAnswer, ObjectWithUid};
use crate::collect::kubernetes::link::Link;
use crate::collect::kubernetes::probe::{self, Probe};
use crate::collect::kubernetes::request::{self, SHORT_TIMEOUT};
use crate::collect::kubernetes::watch::resources;
use crate::domain::base::text::clean;
use crate::domain::base::time;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::Observation;

/// A process that has not run for longer than this has stalled.
const MAX_STALL: TimeDelta = TimeDelta::seconds(12);
/// A user may be waiting for the first contact, so a busy server is waited for only this long.
const FIRST_CONTACT_PATIENCE: Duration = Duration::from_secs(20);
const SOME_NODES_PATH: &str = "/api/v1/nodes?limit=100";

pub struct Session {
    link: Link,
    login: Arc<Login>,
    /// The API server's host and port, for messages.
    server: String,
    /// The cluster's version of Kubernetes.
    version: String,
    /// What the server's clock and ours showed at first contact.
    clocks: Observation,
    /// The UIDs of a few Nodes. They tell clusters apart where `kube-system` may not be read.
    pub node_uids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    git_version: String,
}

#[derive(Deserialize)]
struct NodeList {
    items: Option<Vec<ObjectWithUid>>,
}

impl Session {
    /// Makes contact. The error is for the user, and says what is wrong and how to mend it.
    pub async fn open(credentials: &Credentials) -> Result<Self, String> {
        let target = credentials.resolve().await.map_err(describe_unusable)?;
        let server = target.server();
        let connection = target.connect().await.map_err(describe_unusable)?;

        Self::first_contact(connection.client, connection.login, server.clone())
            .await
            .map_err(|fault| format!("Cannot connect to {server}. {fault}"))
    }

    async fn first_contact(
        client: Client,
        login: Arc<Login>,
        server: String,
    ) -> Result<Self, Fault> {
        let answer = ask_identity(&client).await?;
        let node_uids = some_node_uids(&client).await?;
        let version: Version =
            retry_while_busy(|| request::get(&client, "/version", SHORT_TIMEOUT)).await?;

        Ok(Self {
            link: Link::new(client, answer.identity),
            login,
            server,
            version: clean(&version.git_version, 100),
            clocks: answer.clocks,
            node_uids,
        })
    }

    /// The UID of the cluster's namespace `kube-system`, if that may be read.
    pub fn uid(&self) -> Option<&str> {
        self.link.identity.uid()
    }

    pub(super) fn client(&self) -> &Client {
        &self.link.client
    }

    /// Reports all that happens in the cluster to `sink`, until the session ends.
    ///
    /// Returns the problem if contact was lost. Returns `None` if there is no problem to show: a
    /// new session is needed, or nobody listens any more.
    pub async fn watch(&self, sink: &Sender<Observation>) -> Option<String> {
        let watches = resources::watches(&self.link, sink);
        let watched = watches.iter().map(|watch| watch.resource).collect();
        for observation in self.opening_observations(watched) {
            sink.send(observation).await.ok()?;
        }

        let all_watches = join_all(watches.into_iter().map(|watch| watch.run));
        let probe = Probe {
            link: &self.link,
            login: &self.login,
            server: &self.server,
        };
        let fault = tokio::select! {
            biased;
            () = await_stall() => return None,
            _ = all_watches => return None,
            fault = probe.run(sink) => fault?,
        };
        Some(format!("Lost contact with {}. {fault}", self.server))
    }

    /// What the first contact has shown. The identity is reported like one more resource, so that
    /// the cluster's page shows when the permission to read it is missing.
    fn opening_observations(&self, mut resources: Vec<Resource>) -> Vec<Observation> {
        resources.push(Resource::Identity);
        let identity = match &self.link.identity {
            Identity::Uid(_) => Observation::Listed {
                resource: Resource::Identity,
                present: Vec::new(),
                at: time::now(),
            },
            Identity::Forbidden(detail) => Observation::Interrupted {
                resource: Resource::Identity,
                state: WatchState::Forbidden,
                detail: Some(detail.clone()),
            },
        };
        let connected = Observation::Connected {
            version: Some(self.version.clone()),
            resources,
            at: time::now(),
        };

        vec![self.clocks.clone(), connected, identity]
    }
}

fn describe_unusable(error: anyhow::Error) -> String {
    clean(&format!("Cannot connect: {error:#}."), 800)
}

async fn ask_identity(client: &Client) -> Result<IdentityAnswer, Fault> {
    match retry_while_busy(|| identity::ask(client)).await {
        Err(Fault::NotFound) => Err(Fault::Unreadable(
            "it has no namespace kube-system".to_owned(),
        )),
        outcome => outcome,
    }
}

/// Fails only if the server takes us for an anonymous user.
async fn some_node_uids(client: &Client) -> Result<Vec<String>, Fault> {
    let list_nodes = || request::get::<NodeList>(client, SOME_NODES_PATH, SHORT_TIMEOUT);
    let nodes = match retry_while_busy(list_nodes).await {
        Ok(list) => list.items.unwrap_or_default(),
        Err(Fault::Forbidden(reason)) if reason.contains("\"system:anonymous\"") => {
            return Err(Fault::Anonymous);
        }
        // The watch of Nodes will meet the same fault, and report it.
        Err(_) => Vec::new(),
    };
    Ok(nodes.into_iter().map(|node| node.metadata.uid).collect())
}

/// Repeats a request of the first contact as a busy server asks, for a while.
async fn retry_while_busy<T, Attempt>(attempt: impl Fn() -> Attempt) -> Result<T, Fault>
where
    Attempt: Future<Output = Result<T, Fault>>,
{
    let deadline = Instant::now() + FIRST_CONTACT_PATIENCE;
    loop {
        match attempt().await {
            Err(Fault::Busy { wait, .. }) if Instant::now() < deadline => sleep(wait).await,
            outcome => return outcome,
        }
    }
}

/// Ends when the process turns out to have been frozen or asleep, or its clock has been set.
///
/// The changes that have queued up meanwhile would be given a wrong time. So this is polled before
/// any watch and ends the session, and the stall is recorded as time that was not watched.
async fn await_stall() {
    let mut ticks = tokio::time::interval(probe::INTERVAL);
    let mut last_polled_at = time::now();
    poll_fn(|context| {
        let now = time::now();
        if (now - last_polled_at).abs() > MAX_STALL {
            return Poll::Ready(());
        }
        last_polled_at = now;

        // The ticks make sure that this is polled even when the cluster is quiet.
        while ticks.poll_tick(context).is_ready() {}
        Poll::Pending
    })
    .await
}
