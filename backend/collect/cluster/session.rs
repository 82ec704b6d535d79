//! One connection to a cluster, from first contact until it stops answering.

use std::{future::poll_fn, task::Poll, time::Duration};

use chrono::TimeDelta;
use futures::future::join_all;
use kube::{Client, client::ClientBuilder};
use serde::Deserialize;
use tokio::{
    sync::mpsc::Sender,
    time::{Instant, sleep},
};
use tower::util::MapRequestLayer;

use super::{
    fault::{Fault, within},
    kinds,
    kubeconfig::Credentials,
    link::{Identified, Identity, Link},
    probe::{self, Doubt, Verdict},
    request,
    token::Token,
};
use crate::domain::{
    cluster::{Resource, WatchState},
    observation::Observation,
    text::clean,
    time,
};

const LONGEST_STALL: TimeDelta = TimeDelta::seconds(12);
/// A user may be waiting for the first contact, so a busy server is not waited for without end.
const FIRST_CONTACT_PATIENCE: Duration = Duration::from_secs(20);
const SOME_NODES: &str = "/api/v1/nodes?limit=100";

pub struct Session {
    pub(super) client: Client,
    link: Link,
    token: Option<Token>,
    server: String,
    version: String,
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
        let mut config =
            credentials.resolve().await.map_err(|error| clean(&format!("Cannot connect: {error:#}."), 800))?;
        config.connect_timeout = Some(request::QUICK);
        // Silent retries would hide an outage that the history must show.
        config.default_retry = false;
        let url = &config.cluster_url;
        let server =
            url.host().unwrap_or_default().to_owned() + &url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let token = if let Credentials::Eks(cluster) = credentials { Some(Token::new(cluster)) } else { None };
        let contact = async {
            if let Some(token) = &token {
                token.keep_fresh().await?;
            }
            let signer = token.clone();
            let sign = MapRequestLayer::new(move |request| {
                signer.iter().fold(request, |request, token| token.add_to(request))
            });
            // Building a client runs the kubeconfig's exec program, which blocks.
            let build = async {
                tokio::task::spawn_blocking(move || {
                    kube::Result::Ok(ClientBuilder::try_from(config)?.with_layer(&sign).build())
                })
                .await
                .map_err(|error| kube::Error::Service(error.into()))?
            };
            let client = within(request::QUICK * 6, build).await?;
            Self::introduce(client, token, server.clone()).await
        };
        contact.await.map_err(|fault: Fault| format!("Cannot connect to {server}. {fault}"))
    }

    /// Asks the cluster who it is.
    async fn introduce(client: Client, token: Option<Token>, server: String) -> Result<Self, Fault> {
        let identity = patiently(|| Identity::read(&client)).await?;
        let version: Version = patiently(|| request::get(&client, "/version", request::QUICK)).await?;
        let nodes = patiently(|| request::get::<Nodes>(&client, SOME_NODES, request::QUICK)).await;
        // If this fails, the watch of Nodes will say why.
        let nodes = nodes.ok().and_then(|nodes| nodes.items).unwrap_or_default();
        Ok(Self {
            link: Link::new(client.clone(), identity),
            client,
            token,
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
        let (mut resources, watches): (Vec<_>, Vec<_>) = kinds::watches(&self.link, sink).into_iter().unzip();
        resources.push(Resource::Identity);
        let identity = match &self.link.identity {
            Identity::Uid(_) => {
                Observation::Listed { resource: Resource::Identity, present: Vec::new(), at: time::now() }
            }
            Identity::Forbidden(detail) => Observation::Interrupted {
                resource: Resource::Identity,
                state: WatchState::Forbidden,
                detail: Some(detail.clone()),
            },
        };
        let connected = Observation::Connected { version: Some(self.version.clone()), resources, at: time::now() };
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
        loop {
            sleep(pause).await;
            if let Some(token) = &self.token
                && let Err(fault) = token.keep_fresh().await
            {
                return Some(fault);
            }
            let at = time::now();
            let Err(fault) = self.link.check().await else {
                doubt = Doubt::default();
                pause = probe::INTERVAL;
                sink.send(Observation::Alive { at }).await.ok()?;
                continue;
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

/// Ends when the process turns out to have been frozen or asleep. What has queued up meanwhile would get the time of
/// waking, so this is polled before any watch, and the stall becomes a gap.
async fn await_stall() {
    let (mut ticks, mut polled_at) = (tokio::time::interval(probe::INTERVAL), time::now());
    poll_fn(|context| {
        if time::now() - std::mem::replace(&mut polled_at, time::now()) > LONGEST_STALL {
            return Poll::Ready(());
        }
        while ticks.poll_tick(context).is_ready() {}
        Poll::Pending
    })
    .await
}
