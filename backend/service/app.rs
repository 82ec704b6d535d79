//! The running application.

use std::ops::Deref;
use std::sync::Arc;

use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::collect::clouds::provider::CloudHttp;
use crate::collect::fetch::Fetcher;
use crate::service::access::throttle::Throttle;
use crate::service::collector;
use crate::service::config::Config;
use crate::service::runtime::{health, jobs};
use crate::service::shared::error::{Error, Result};
use crate::service::templates::connection::CrdCache;
use crate::store::{Db, PgConnection};

/// The running application. Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub config: Config,
    pub collector_errors: health::ErrorCounts,
    pub db: Db,
    pub web: CloudHttp,
    pub throttle: Throttle,
    pub crds: CrdCache,
    /// Spares a change of clusters the wait for the collectors' next round.
    pub clusters_changed: Notify,
    /// Lets one waiter help with repricing, so that many feeds cannot take all connections.
    pub repricing_turn: Semaphore,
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
            web: CloudHttp {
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

    pub fn refuse_in_demo(&self) -> Result<()> {
        let refusal =
            "The demo contacts no cluster or cloud. Run nodeledger without `demo` to connect one.";
        self.config
            .demo
            .map_or(Ok(()), |_| Err(Error::Conflict(refusal.to_owned())))
    }

    pub async fn conn(&self) -> Result<impl std::ops::DerefMut<Target = PgConnection> + use<>> {
        Ok(self.db.acquire().await?)
    }
}
