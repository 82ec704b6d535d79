//! Listing and watching one resource, for as long as the session lasts.
//!
//! kube's own watcher resumes silently after an outage. Here every break is reported and followed by
//! a new list, so that a deletion which nobody saw gets a range of time and not the moment of recovery.

use std::{
    collections::HashMap,
    convert::Infallible,
    hash::{BuildHasher, RandomState},
    pin::pin,
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{AsyncBufReadExt, StreamExt};
use kube::{
    Client,
    api::{ListParams, WatchEvent, WatchParams},
    core::Request,
};
use serde::Deserialize;
use tokio::{
    sync::mpsc::Sender,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    discovery::{self, Address},
    fault::{Fault, within},
    kinds::Kind,
};
use crate::domain::{
    cluster::{Resource, WatchState},
    observation::{Observation, Sighting},
    time,
};

const PAGE_SIZE: u32 = 500;
const REQUEST_LIMIT: Duration = Duration::from_secs(70);
/// The server ends each watch after this long, and it is taken up again where it stopped.
const WATCH_SECONDS: u32 = 240;
const SILENCE_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 10);
/// An API server that is starting can lack a CRD for a moment. After this many looks it is really gone.
const LOOKS_UNTIL_REMOVED: u32 = 6;

#[derive(Deserialize)]
struct List<K> {
    metadata: ListMeta,
    items: Option<Vec<K>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    #[serde(rename = "continue")]
    next_page: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Listed,
    Changed,
    Deleted,
}

pub struct Watcher<'a> {
    client: &'a Client,
    sink: &'a Sender<Observation>,
    resource: Resource,
    address: Address,
    /// A hash of what was last reported, by UID, so that a change to nothing that we keep is not written.
    reported: HashMap<String, u64>,
    hasher: RandomState,
}

impl<'a> Watcher<'a> {
    pub fn new(client: &'a Client, sink: &'a Sender<Observation>, resource: Resource, address: Address) -> Self {
        Self { client, sink, resource, address, reported: HashMap::new(), hasher: RandomState::new() }
    }

    /// Ends only when nobody listens any more.
    pub async fn run<K: Kind>(mut self) {
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_delay(Duration::from_secs(8));
        let backoff = backoff.with_jitter().without_max_times();
        let (mut delays, mut looks) = (backoff.build(), 0);
        while !self.sink.is_closed() {
            let started = Instant::now();
            let fault = match self.address.path(self.client).await {
                Ok(Some(path)) => {
                    let Err(fault) = self.follow::<K>(&Request::new(path)).await;
                    fault
                }
                Ok(None) => {
                    looks += 1;
                    self.report_absence(looks).await;
                    sleep(discovery::INTERVAL).await;
                    continue;
                }
                Err(fault) => fault,
            };
            let (state, detail) = match &fault {
                Fault::Expired => {
                    tracing::info!("a watch of {} got 410 Gone, and lists again", self.resource);
                    (WatchState::Syncing, None)
                }
                Fault::Forbidden(_) => (WatchState::Forbidden, Some(fault.to_string())),
                _ => (WatchState::Failed, Some(fault.to_string())),
            };
            self.send(Observation::Interrupted { resource: self.resource, state, detail }).await;
            looks = 0;
            if started.elapsed() > REQUEST_LIMIT {
                delays = backoff.build();
            }
            sleep(delays.next().unwrap_or_default()).await;
        }
    }

    async fn report_absence(&self, looks: u32) {
        if looks == LOOKS_UNTIL_REMOVED {
            self.send(Observation::Listed { resource: self.resource, present: Vec::new(), at: time::now() }).await;
        }
        if looks == 1 || looks == LOOKS_UNTIL_REMOVED {
            self.send(Observation::Interrupted { resource: self.resource, state: WatchState::Absent, detail: None })
                .await;
        }
    }

    async fn follow<K: Kind>(&mut self, request: &Request) -> Result<Infallible, Fault> {
        let at = time::now();
        let (mut version, present) = self.list::<K>(request).await?;
        let mut listed = Some(Observation::Listed { resource: self.resource, present, at });
        let mut params = WatchParams::default().timeout(WATCH_SECONDS);
        params.field_selector = K::FIELDS.map(str::to_owned);
        loop {
            let started = Instant::now();
            let watch = request.watch(&params, &version).map_err(kube::Error::BuildRequest)?;
            let mut lines = pin!(within(REQUEST_LIMIT, self.client.request_stream(watch)).await?.lines());
            // Only now is the watch known to be allowed.
            if let Some(listed) = listed.take() {
                self.send(listed).await;
            }
            // A connection that breaks is taken up at once. If the server is gone, that fails.
            while let Ok(Some(Ok(line))) = timeout(SILENCE_LIMIT, lines.next()).await {
                match serde_json::from_str(&line) {
                    Ok(event) => version = self.take_in::<K>(event).await?,
                    Err(error) if error.is_eof() => break,
                    Err(error) => return Err(kube::Error::SerdeError(error).into()),
                }
            }
            // Keeps a server that ends every watch at once from being hammered.
            sleep_until(started + Duration::from_secs(1)).await;
        }
    }

    /// Reports every object, and returns the list's version and UIDs.
    async fn list<K: Kind>(&mut self, request: &Request) -> Result<(String, Vec<String>), Fault> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        params.field_selector = K::FIELDS.map(str::to_owned);
        let mut present = Vec::new();
        self.reported.clear();
        loop {
            let page = request.list(&params).map_err(kube::Error::BuildRequest)?;
            let page: List<K> = within(REQUEST_LIMIT, self.client.request(page)).await?;
            for object in page.items.unwrap_or_default() {
                present.push(object.metadata().uid.clone());
                self.report(object, Change::Listed).await;
            }
            params.continue_token = page.metadata.next_page.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok((page.metadata.resource_version, present));
            }
        }
    }

    /// Reports an event, and returns the version to go on from.
    async fn take_in<K: Kind>(&mut self, event: WatchEvent<K>) -> Result<String, Fault> {
        let (object, change) = match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, Change::Changed),
            WatchEvent::Deleted(object) => (object, Change::Deleted),
            WatchEvent::Bookmark(bookmark) => return Ok(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => return Err(kube::Error::Api(status).into()),
        };
        let version = object.metadata().resource_version.clone();
        self.report(object, change).await;
        Ok(version)
    }

    async fn report<K: Kind>(&mut self, object: K, change: Change) {
        let (listed, deleted) = (change == Change::Listed, change == Change::Deleted);
        let uid = object.metadata().uid.clone();
        let version = object.metadata().resource_version.parse().unwrap_or(0);
        let Some(content) = object.into_content() else { return };
        let hash = self.hasher.hash_one(&content);
        if deleted {
            self.reported.remove(&uid);
        } else if self.reported.insert(uid.clone(), hash) == Some(hash) {
            return;
        }
        let sighting = Sighting { resource: self.resource, uid, version, at: time::now(), listed, deleted, content };
        self.send(Observation::Object(Box::new(sighting))).await;
    }

    /// With the receiver gone, the session is being torn down, and there is nothing to do about it.
    async fn send(&self, observation: Observation) {
        let _ = self.sink.send(observation).await;
    }
}
