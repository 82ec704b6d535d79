//! One connection to a cluster, from first contact until it stops answering.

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
use crate::collect::kubernetes::connect::login::{Login, Renewal};
use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::link::{Identified, Identity, Link};
use crate::collect::kubernetes::probe::{self, Doubt, Verdict};
use crate::collect::kubernetes::request;
use crate::collect::kubernetes::watch::resources;
use crate::domain::base::text::clean;
use crate::domain::base::time;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::observations::observation::Observation;

const LONGEST_STALL: TimeDelta = TimeDelta::seconds(12);
/// A user may be waiting for the first contact, so a busy server is not waited for without end.
const FIRST_CONTACT_PATIENCE: Duration = Duration::from_secs(20);
const SOME_NODES: &str = "/api/v1/nodes?limit=100";

pub struct Session {
    pub(super) client: Client,
    link: Link,
    login: Arc<Login>,
    server: String,
    version: String,
    /// What the clocks showed at first contact.
    clocks: Observation,
    /// The UIDs of a few Nodes, which also tell clusters apart.
    pub node_uids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    git_version: String,
}

#[derive(Deserialize)]
struct Nodes {
    items: Option<Vec<Identified>>,
}

impl Session {
    /// Makes contact. The error says what is wrong and how to mend it.
    pub async fn open(credentials: &Credentials) -> Result<Self, String> {
        let unusable = |error: anyhow::Error| clean(&format!("Cannot connect: {error:#}."), 800);
        let target = credentials.resolve().await.map_err(unusable)?;
        let server = target.server();
        let (client, login) = target.connect().await.map_err(unusable)?;
        let session = Self::introduce(client, login, server.clone()).await;
        session.map_err(|fault| format!("Cannot connect to {server}. {fault}"))
    }

    /// Asks the cluster who it is.
    async fn introduce(client: Client, login: Arc<Login>, server: String) -> Result<Self, Fault> {
        let answer = match patiently(|| Identity::read(&client)).await {
            Err(Fault::NotFound) => {
                return Err(Fault::Unreadable(
                    "it has no namespace kube-system".to_owned(),
                ));
            }
            other => other?,
        };
        let nodes =
            match patiently(|| request::get::<Nodes>(&client, SOME_NODES, request::QUICK)).await {
                Ok(nodes) => nodes.items.unwrap_or_default(),
                Err(Fault::Forbidden(why)) if why.contains("\"system:anonymous\"") => {
                    return Err(Fault::Anonymous);
                }
                // The watch of Nodes will say why.
                Err(_) => Vec::new(),
            };
        let version: Version =
            patiently(|| request::get(&client, "/version", request::QUICK)).await?;
        Ok(Self {
            link: Link::new(client.clone(), answer.identity),
            clocks: answer.clocks,
            client,
            login,
            server,
            version: clean(&version.git_version, 100),
            node_uids: nodes.into_iter().map(|node| node.metadata.uid).collect(),
        })
    }

    pub fn uid(&self) -> Option<&str> {
        self.link.identity.uid()
    }

    /// Reports all that happens. Ends with the problem, or with `None` if the cluster must be identified again.
    pub async fn watch(&self, sink: &Sender<Observation>) -> Option<String> {
        let (mut resources, watches): (Vec<_>, Vec<_>) =
            resources::watches(&self.link, sink).into_iter().unzip();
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
        sink.send(self.clocks.clone()).await.ok()?;
        sink.send(connected).await.ok()?;
        sink.send(identity).await.ok()?;
        tokio::select! {
            biased;
            () = await_stall() => None,
            _ = join_all(watches) => None,
            fault = self.probe(sink) => fault.map(|fault| format!("Lost contact with {}. {fault}", self.server)),
        }
    }

    /// Asks whether the cluster is there, until it is not. While that is in doubt, the watches go on.
    async fn probe(&self, sink: &Sender<Observation>) -> Option<Fault> {
        let mut doubt = Doubt::default();
        let mut pause = probe::INTERVAL;
        let mut is_unauthorized = false;
        loop {
            sleep(pause).await;
            if self.login.is_due() || is_unauthorized {
                match self
                    .login
                    .renew()
                    .await
                    .map_err(|error| Fault::Credentials(clean(&format!("{error:#}"), 800)))
                {
                    Ok(Renewal::InPlace) => {}
                    Ok(Renewal::NewCertificate) => return None,
                    Err(fault) if is_unauthorized => return Some(fault),
                    Err(fault) => tracing::warn!(
                        "{} is watched with its old credentials. {fault}",
                        self.server
                    ),
                }
            }
            let at = time::now();
            let outcome = self.link.check().await;
            is_unauthorized = matches!(outcome, Err(Fault::Unauthorized));
            let fault = match outcome {
                Ok(answer) => {
                    doubt = Doubt::default();
                    pause = probe::INTERVAL;
                    sink.send(answer.clocks).await.ok()?;
                    sink.send(Observation::Alive { at }).await.ok()?;
                    continue;
                }
                Err(fault) => fault,
            };
            if matches!(fault, Fault::Replaced) {
                return None;
            }
            if fault.is_throttled() {
                self.link.note_sign_of_life();
            }
            match doubt.judge(&fault, self.link.silence()) {
                Verdict::AskAgainIn(wait) => pause = wait,
                Verdict::Gone => return Some(fault),
            }
        }
    }
}

/// Repeats a request of the first contact as a busy server asks, for a while.
async fn patiently<T, Attempt>(attempt: impl Fn() -> Attempt) -> Result<T, Fault>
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

/// Ends when the process turns out to have been frozen or asleep, or its clock has been set. What has queued up meanwhile
/// would get a wrong time, so this is polled before any watch, and the stall becomes a gap.
async fn await_stall() {
    let (mut ticks, mut polled_at) = (tokio::time::interval(probe::INTERVAL), time::now());
    poll_fn(|context| {
        let polled_before = std::mem::replace(&mut polled_at, time::now());
        if (polled_at - polled_before).abs() > LONGEST_STALL {
            return Poll::Ready(());
        }
        while ticks.poll_tick(context).is_ready() {}
        Poll::Pending
    })
    .await
}
