//! One connection to a cluster, from first contact until it stops answering.

use std::{future::poll_fn, task::Poll, time::Duration};

use chrono::TimeDelta;
use futures::future::join_all;
use k8s_openapi::api::core::v1::{Namespace, Node};
use kube::{Api, Client, api::ListParams, client::ClientBuilder};
use tokio::sync::mpsc::Sender;
use tower::util::MapRequestLayer;

use super::{
    fault::{Fault, within},
    kinds,
    kubeconfig::Credentials,
    token::Token,
};
use crate::domain::{
    cluster::{Resource, WatchState},
    observation::Observation,
    text::clean,
    time,
};

pub(super) const PROBE_LIMIT: Duration = Duration::from_secs(10);
/// How often the cluster is asked whether it is still there. A quiet watch and a dead one look the same.
const PROBE_INTERVAL: Duration = Duration::from_secs(3);
const LONGEST_STALL: TimeDelta = TimeDelta::seconds(12);

pub struct Session {
    pub(super) client: Client,
    token: Option<Token>,
    server: String,
    version: String,
    /// The UID of `kube-system`, or why it may not be read.
    identity: Result<String, String>,
    /// The UIDs of a few Nodes, which also tell clusters apart.
    pub node_uids: Vec<String>,
}

impl Session {
    /// Makes contact. The error says what is wrong and how to mend it.
    pub async fn open(credentials: &Credentials) -> Result<Self, String> {
        let mut config =
            credentials.resolve().await.map_err(|error| clean(&format!("Cannot connect: {error:#}."), 800))?;
        config.connect_timeout = Some(PROBE_LIMIT);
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
                tokio::task::spawn_blocking(move || Ok(ClientBuilder::try_from(config)?.with_layer(&sign).build()))
                    .await
                    .map_err(|error| kube::Error::Service(error.into()))?
            };
            let client = within(PROBE_LIMIT * 6, build).await?;
            let identity = identify(&client).await?;
            let version = within(PROBE_LIMIT, client.apiserver_version()).await?.git_version;
            let nodes =
                within(PROBE_LIMIT, Api::<Node>::all(client.clone()).list_metadata(&ListParams::default().limit(100)))
                    .await;
            // If this fails, the watch of Nodes will say why.
            let node_uids = nodes.into_iter().flatten().filter_map(|node| node.metadata.uid).collect();
            Ok(Self { node_uids, client, token, server: server.clone(), version: clean(&version, 100), identity })
        };
        contact.await.map_err(|fault: Fault| format!("Cannot connect to {server}. {fault}"))
    }

    pub fn uid(&self) -> Option<&str> {
        self.identity.as_deref().ok()
    }

    /// Reports all that happens. Ends with the problem, or with `None` if the cluster must be identified again.
    pub async fn watch(&self, sink: &Sender<Observation>) -> Option<String> {
        let (mut resources, watches): (Vec<_>, Vec<_>) = kinds::watches(&self.client, sink).into_iter().unzip();
        resources.push(Resource::Identity);
        let identity = match &self.identity {
            Ok(_) => Observation::Listed { resource: Resource::Identity, present: Vec::new(), at: time::now() },
            Err(detail) => Observation::Interrupted {
                resource: Resource::Identity,
                state: WatchState::Forbidden,
                detail: Some(detail.clone()),
            },
        };
        sink.send(Observation::Connected { version: Some(self.version.clone()), resources, at: time::now() })
            .await
            .ok()?;
        sink.send(identity).await.ok()?;
        tokio::select! {
            biased;
            () = await_stall() => None,
            _ = join_all(watches) => None,
            fault = self.probe(sink) => fault.map(|fault| format!("Lost contact with {}. {fault}", self.server)),
        }
    }

    async fn probe(&self, sink: &Sender<Observation>) -> Option<Fault> {
        loop {
            tokio::time::sleep(PROBE_INTERVAL).await;
            if let Some(token) = &self.token
                && let Err(fault) = token.keep_fresh().await
            {
                return Some(fault);
            }
            let at = time::now();
            match identify(&self.client).await {
                Ok(identity) if identity.as_deref().ok() == self.uid() => {
                    sink.send(Observation::Alive { at }).await.ok()?
                }
                Ok(_) => return None,
                Err(fault) => return Some(fault),
            }
        }
    }
}

/// Ends when the process turns out to have been frozen or asleep. What has queued up meanwhile would get the time of
/// waking, so this is polled before any watch, and the stall becomes a gap.
async fn await_stall() {
    let (mut ticks, mut polled_at) = (tokio::time::interval(PROBE_INTERVAL), time::now());
    poll_fn(|context| {
        if time::now() - std::mem::replace(&mut polled_at, time::now()) > LONGEST_STALL {
            return Poll::Ready(());
        }
        while ticks.poll_tick(context).is_ready() {}
        Poll::Pending
    })
    .await
}

async fn identify(client: &Client) -> Result<Result<String, String>, Fault> {
    match within(PROBE_LIMIT, Api::<Namespace>::all(client.clone()).get("kube-system")).await {
        Ok(namespace) => Ok(Ok(clean(&namespace.metadata.uid.unwrap_or_default(), 100))),
        Err(fault @ Fault::Forbidden(_)) => Ok(Err(fault.to_string())),
        Err(fault) => Err(fault),
    }
}
