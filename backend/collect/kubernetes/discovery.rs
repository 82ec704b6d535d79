//! Finds the path at which a cluster serves a resource. For a custom resource, that depends on
//! whether its CRD is installed, and in which versions.

use std::collections::HashMap;
use std::time::Duration;

use kube::Client;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::request;

/// How long the cluster's answers are cached, and so how often a missing CRD is looked for.
const CACHE_LIFETIME: Duration = Duration::from_secs(10);
/// How long a failure is cached, unless the server asks for a longer wait.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);

/// Where to look for a resource.
#[derive(Clone, Copy)]
pub enum Address {
    /// A path that every cluster serves.
    BuiltIn(&'static str),
    /// A custom resource, with the versions that we can read, best first.
    Custom {
        group: &'static str,
        versions: &'static [&'static str],
        plural: &'static str,
    },
}

/// All the watchers of a session share this, so that six missing CRDs cost one request.
pub struct Discovery {
    cache: Mutex<Cache>,
}

impl Discovery {
    pub fn new() -> Self {
        let cache = Cache {
            indexes: HashMap::new(),
            expires_at: Instant::now(),
        };
        Self {
            cache: Mutex::new(cache),
        }
    }

    /// Returns `None` if the resource's CRD is not installed. Simply asking for the objects would
    /// not tell, because a missing permission (403) is answered before a missing CRD (404).
    pub async fn path(&self, client: &Client, address: Address) -> Result<Option<String>, Fault> {
        match address {
            Address::BuiltIn(path) => Ok(Some(path.to_owned())),
            Address::Custom {
                group,
                versions,
                plural,
            } => self.custom_path(client, group, versions, plural).await,
        }
    }

    async fn custom_path(
        &self,
        client: &Client,
        group: &str,
        versions: &[&str],
        plural: &str,
    ) -> Result<Option<String>, Fault> {
        let mut cache = self.cache.lock().await;
        cache.clear_if_expired();

        for version in versions {
            let groups = cache.index(client, "/apis").await?;
            if !groups.has_version(group, version) {
                continue;
            }
            let version_path = format!("/apis/{group}/{version}");
            let resources = cache.index(client, &version_path).await?;
            if resources.has_resource(plural) {
                return Ok(Some(format!("{version_path}/{plural}")));
            }
        }
        Ok(None)
    }

    /// Waits until [`Self::path`] would ask the cluster again.
    pub async fn await_expiry(&self) {
        let expires_at = self.cache.lock().await.expires_at;
        sleep_until(expires_at).await;
    }

    /// Drops the cached answers, for when a path from them has led nowhere.
    pub async fn forget(&self) {
        self.cache.lock().await.expires_at = Instant::now();
    }
}

struct Cache {
    /// What each path answered.
    indexes: HashMap<String, Result<Index, Fault>>,
    expires_at: Instant,
}

impl Cache {
    fn clear_if_expired(&mut self) {
        if self.expires_at <= Instant::now() {
            self.indexes.clear();
            self.expires_at = Instant::now() + CACHE_LIFETIME;
        }
    }

    async fn index(&mut self, client: &Client, path: &str) -> Result<&Index, Fault> {
        if !self.indexes.contains_key(path) {
            let answer = match request::get(client, path, request::SHORT_TIMEOUT).await {
                Err(Fault::NotFound) => Ok(Index::default()),
                other => other,
            };
            if let Err(fault) = &answer {
                self.expires_at = Instant::now() + fault.requested_wait().max(FAILURE_LIFETIME);
            }
            self.indexes.insert(path.to_owned(), answer);
        }
        self.indexes[path].as_ref().map_err(Fault::clone)
    }
}

/// The answer of `/apis`, which has groups, or that of `/apis/GROUP/VERSION`, which has resources.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Index {
    groups: Option<Vec<ApiGroup>>,
    resources: Option<Vec<ApiResource>>,
}

#[derive(Deserialize)]
struct ApiGroup {
    name: String,
    versions: Option<Vec<ApiVersion>>,
}

#[derive(Deserialize)]
struct ApiVersion {
    version: String,
}

#[derive(Deserialize)]
struct ApiResource {
    name: String,
}

impl Index {
    fn has_version(&self, group: &str, version: &str) -> bool {
        let groups = self.groups.as_deref().unwrap_or_default();
        groups
            .iter()
            .any(|served| served.name == group && served.has_version(version))
    }

    fn has_resource(&self, plural: &str) -> bool {
        let resources = self.resources.as_deref().unwrap_or_default();
        resources.iter().any(|resource| resource.name == plural)
    }
}

impl ApiGroup {
    fn has_version(&self, version: &str) -> bool {
        let versions = self.versions.as_deref().unwrap_or_default();
        versions.iter().any(|served| served.version == version)
    }
}
