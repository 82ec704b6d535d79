//! Operations and background jobs, shared by the pages, the API and the command line.
//!
//! A write takes the [`Actor`](crate::domain::access::Actor) and records it in the audit log, in the
//! same transaction. Whether that actor's role allows it is checked in `http`.

pub mod access;
pub mod accounts;
pub mod advisories;
pub mod bills;
pub mod clusters;
pub mod collector;
pub mod costs;
pub mod demo;
pub mod history;
pub mod nodes;
pub mod previews;
pub mod prices;
pub mod runtime;
pub mod series;
pub mod shared;
pub mod templates;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::collect;
use crate::collect::clouds::provider::{Endpoints, Web};
use crate::collect::fetch::Fetcher;
use crate::domain::access::proxies::Proxies;
use crate::service::access::single_sign_on;
use crate::service::access::throttle::Throttle;
use crate::service::runtime::{health, jobs};
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets::Vault;
use crate::service::templates::connection::CrdCache;
use crate::store::{Conn, Db};

/// What the flags chose.
#[derive(Default)]
pub struct Config {
    pub kubeconfig: Option<PathBuf>,
    pub contexts: Vec<String>,
    /// Every context of the kubeconfig. A cluster that was connected through one is still watched.
    pub known_contexts: Vec<String>,
    pub in_cluster: bool,
    pub allow_apply: bool,
    /// With the embedded database there are no replicas.
    pub is_alone: bool,
    pub endpoints: Endpoints,
    pub retention: history::service::Retention,
    pub admin_token: Option<String>,
    pub viewer_token: Option<String>,
    /// Where browsers reach it, if not at the address that it listens on.
    pub public_url: Option<url::Url>,
    pub proxies: Proxies,
    pub single_sign_on: Option<single_sign_on::Settings>,
    /// `None` when no key is set, so that credentials cannot be stored.
    pub vault: Option<Vault>,
    pub demo: Option<collect::demo::Plan>,
}

/// The running application. Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub config: Config,
    pub collector_errors: health::ErrorCounts,
    db: Db,
    web: Web,
    throttle: Throttle,
    crds: CrdCache,
    /// Spares a change of clusters the wait for the collectors' next round.
    clusters_changed: Notify,
    /// Lets one waiter help with repricing, so that many feeds cannot take all connections.
    repricing_turn: Semaphore,
    /// The writes that outlive their requests. It is closed when the server begins to stop.
    pub writes: TaskTracker,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub fn new(db: Db, config: Config) -> anyhow::Result<Self> {
        let shared = Shared {
            web: Web {
                fetcher: Fetcher::new()?,
                endpoints: config.endpoints.clone(),
            },
            config,
            collector_errors: health::ErrorCounts::default(),
            db,
            throttle: Throttle::new(),
            crds: CrdCache::default(),
            clusters_changed: Notify::new(),
            repricing_turn: Semaphore::new(1),
            writes: TaskTracker::new(),
        };
        Ok(Self(Arc::new(shared)))
    }

    /// Collects and runs jobs until `stop`, then writes what has been observed.
    pub async fn work(self, stop: CancellationToken) {
        tokio::join!(
            collector::supervise(&self, &stop),
            stop.run_until_cancelled(jobs::run(&self)),
            stop.run_until_cancelled(self.keep_ledger()),
        );
    }

    fn refuse_in_demo(&self) -> Result<()> {
        let refusal =
            "The demo contacts no cluster or cloud. Run nodeledger without `demo` to connect one.";
        self.config
            .demo
            .map_or(Ok(()), |_| Err(Error::Conflict(refusal.to_owned())))
    }

    async fn conn(&self) -> Result<impl std::ops::DerefMut<Target = Conn> + use<>> {
        Ok(self.db.acquire().await?)
    }
}
