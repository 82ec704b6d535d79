//! Finding the path at which a cluster serves a resource.

use std::collections::HashMap;
use std::time::Duration;

use kube::Client;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::request;

/// How often missing CRDs are looked for again.
const INTERVAL: Duration = Duration::from_secs(10);
/// How long a failure stands for all watchers, unless the server asks for more.
const AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum Address {
    /// A path that every cluster has.
    Core(&'static str),
    /// A CRD, with the versions that we can read, best first.
    Custom {
        group: &'static str,
        versions: &'static [&'static str],
        plural: &'static str,
    },
}

/// What `/apis` answers, or what one of its group versions does.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Index {
    groups: Option<Vec<Group>>,
    resources: Option<Vec<Served>>,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    versions: Option<Vec<Version>>,
}

#[derive(Deserialize)]
struct Version {
    version: String,
}

#[derive(Deserialize)]
struct Served {
    name: String,
}

impl Index {
    fn has_version(&self, group: &str, version: &str) -> bool {
        let groups = self
            .groups
            .iter()
            .flatten()
            .filter(|served| served.name == group);
        groups
            .flat_map(|served| served.versions.iter().flatten())
            .any(|served| served.version == version)
    }

    fn has_resource(&self, plural: &str) -> bool {
        self.resources
            .iter()
            .flatten()
            .any(|resource| resource.name == plural)
    }
}

/// One look at the cluster's API, which all watchers share, so that six missing CRDs cost one request.
pub struct Discovery(Mutex<Look>);

struct Look {
    answers: HashMap<String, Result<Index, Fault>>,
    holds_until: Instant,
}

impl Discovery {
    pub fn new() -> Self {
        Self(Mutex::new(Look {
            answers: HashMap::new(),
            holds_until: Instant::now(),
        }))
    }

    /// `None` if the CRD is not installed. Asking for the objects would not do: 403 comes before 404.
    pub async fn path(&self, client: &Client, address: Address) -> Result<Option<String>, Fault> {
        let (group, versions, plural) = match address {
            Address::Core(path) => return Ok(Some(path.to_owned())),
            Address::Custom {
                group,
                versions,
                plural,
            } => (group, versions, plural),
        };
        let mut look = self.0.lock().await;
        if look.holds_until <= Instant::now() {
            look.answers.clear();
            look.holds_until = Instant::now() + INTERVAL;
        }
        for version in versions {
            if !look
                .index(client, "/apis")
                .await?
                .has_version(group, version)
            {
                continue;
            }
            let folder = format!("/apis/{group}/{version}");
            if look.index(client, &folder).await?.has_resource(plural) {
                return Ok(Some(format!("{folder}/{plural}")));
            }
        }
        Ok(None)
    }

    pub async fn await_next_look(&self) {
        let due = self.0.lock().await.holds_until;
        sleep_until(due).await;
    }

    /// For when a path that it gave has led nowhere.
    pub async fn forget(&self) {
        self.0.lock().await.holds_until = Instant::now();
    }
}

impl Look {
    async fn index(&mut self, client: &Client, path: &str) -> Result<&Index, Fault> {
        if !self.answers.contains_key(path) {
            let answer = match request::get(client, path, request::QUICK).await {
                Err(Fault::NotFound) => Ok(Index::default()),
                other => other,
            };
            if let Err(fault) = &answer {
                self.holds_until = Instant::now() + fault.wait().max(AFTER_FAILURE);
            }
            self.answers.insert(path.to_owned(), answer);
        }
        self.answers[path].as_ref().map_err(Fault::clone)
    }
}
