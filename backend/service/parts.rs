//! What the services and the background loops of one process share.

use std::sync::Arc;

use tokio::sync::Notify;

use crate::collect::clouds::provider::CloudHttp;
use crate::collect::fetch::Fetcher;
use crate::service::accounts::logins::CloudLogins;
use crate::service::clusters::connector::Connector;
use crate::service::config::Config;
use crate::service::costs::upkeep::LedgerUpkeep;
use crate::service::runtime::vitals::Vitals;
use crate::service::templates::sealer::Sealer;
use crate::store::Db;
use crate::store::postgres::database::Database;
use crate::store::runtime::leases::Identity;

pub struct Parts {
    pub db: Database,
    pub config: Arc<Config>,
    pub http: CloudHttp,
    pub sealer: Sealer,
    pub vitals: Vitals,
    pub upkeep: LedgerUpkeep,
    /// Who this process is to the others.
    pub identity: Identity,
    /// Tells the collectors that a cluster has changed.
    pub clusters_changed: Arc<Notify>,
}

impl Parts {
    pub fn new(db: Database, config: Config) -> anyhow::Result<Self> {
        Ok(Self {
            http: CloudHttp {
                fetcher: Fetcher::new()?,
                endpoints: config.endpoints.clone(),
            },
            sealer: Sealer {
                key: config.secret_key.clone(),
            },
            vitals: Vitals::default(),
            upkeep: LedgerUpkeep::new(db.background.clone()),
            identity: Identity::new(config.reach_digest(), config.is_alone),
            clusters_changed: Arc::default(),
            config: Arc::new(config),
            db,
        })
    }

    /// The way into cloud accounts, for the kind of work that has the pool `db`.
    pub fn logins(&self, db: &Db) -> CloudLogins {
        CloudLogins {
            db: db.clone(),
            secret_key: self.config.secret_key.clone(),
            http: self.http.clone(),
        }
    }

    /// The way into clusters, for the kind of work that has the pool `db`.
    pub fn connector(&self, db: &Db) -> Connector {
        Connector {
            db: db.clone(),
            config: self.config.clone(),
            logins: self.logins(db),
        }
    }
}
