//! Builds the services, and holds them. No service holds the app.

use std::ops::Deref;
use std::sync::Arc;

use tokio_util::task::TaskTracker;

use crate::service::access::passwords::Passwords;
use crate::service::access::sign_in::SignIn;
use crate::service::access::single_sign_on::SingleSignOn;
use crate::service::access::tokens::Tokens;
use crate::service::access::users::Users;
use crate::service::accounts::service::Accounts;
use crate::service::advisories::service::Advisories;
use crate::service::allocation::rules::WorkloadRules;
use crate::service::bills::service::Bills;
use crate::service::clusters::service::Clusters;
use crate::service::config::Config;
use crate::service::costs::ledger::Ledger;
use crate::service::costs::service::Costs;
use crate::service::demo::guest::DemoGuest;
use crate::service::demo::progress::DemoProgress;
use crate::service::findings::service::Findings;
use crate::service::history::service::History;
use crate::service::monitoring::Monitoring;
use crate::service::nodes::capacity_labels::CapacityLabels;
use crate::service::nodes::service::Nodes;
use crate::service::overview::service::Overviews;
use crate::service::parts::Parts;
use crate::service::plans::service::Plans;
use crate::service::pools::service::Pools;
use crate::service::previews::service::Previews;
use crate::service::prices::rules::PriceRules;
use crate::service::prices::service::Prices;
use crate::service::runtime::background::Background;
use crate::service::runtime::form_replies::FormReplies;
use crate::service::runtime::health::Health;
use crate::service::search::service::Search;
use crate::service::series::service::Series;
use crate::service::shared::heavy_reads::HeavyReads;
use crate::service::templates::crds::CrdCache;
use crate::service::templates::service::Templates;
use crate::service::templates::stored_secrets::StoredSecrets;
use crate::service::workloads::service::Workloads;
use crate::store::postgres::database::Database;

/// All services. It is cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Services>);

impl Deref for App {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.0
    }
}

pub struct Services {
    pub config: Arc<Config>,
    /// The writes that outlive their requests. It is closed when the server begins to stop.
    pub writes: TaskTracker,

    pub accounts: Accounts,
    pub advisories: Advisories,
    pub background: Background,
    pub bills: Bills,
    pub capacity_labels: CapacityLabels,
    pub clusters: Clusters,
    pub costs: Costs,
    pub demo_guest: DemoGuest,
    pub demo_progress: DemoProgress,
    pub findings: Findings,
    pub form_replies: FormReplies,
    pub health: Health,
    pub history: History,
    pub ledger: Ledger,
    pub monitoring: Monitoring,
    pub nodes: Nodes,
    pub overview: Overviews,
    pub plans: Plans,
    pub pools: Pools,
    pub previews: Previews,
    pub price_rules: PriceRules,
    pub prices: Prices,
    pub search: Search,
    pub series: Series,
    pub sign_in: SignIn,
    pub single_sign_on: SingleSignOn,
    pub stored_secrets: StoredSecrets,
    pub templates: Templates,
    pub tokens: Tokens,
    pub users: Users,
    pub workload_rules: WorkloadRules,
    pub workloads: Workloads,
}

impl App {
    pub fn new(parts: &Parts) -> Self {
        Self::with_pools(parts, &parts.db)
    }

    /// The services for background work. What they read takes no connection from a request.
    pub fn for_background(parts: &Parts) -> Self {
        let mut db = parts.db.clone();
        db.reads = db.background.clone();
        Self::with_pools(parts, &db)
    }

    fn with_pools(parts: &Parts, db: &Database) -> Self {
        let Parts {
            config,
            sealer,
            vitals,
            upkeep,
            ..
        } = parts;
        let writes = TaskTracker::new();
        let heavy_reads = HeavyReads::new();
        let passwords = Passwords::new(db.brief.clone());
        // Requests connect to clusters and clouds mostly in order to change something.
        let connector = parts.connector(&db.writes);

        // Other services build on these three.
        let nodes = Nodes { db: db.clone() };
        let costs = Costs {
            db: db.clone(),
            heavy_reads: heavy_reads.clone(),
        };
        let clusters = Clusters {
            db: db.clone(),
            connector: connector.clone(),
            vitals: vitals.clone(),
            changed: parts.clusters_changed.clone(),
        };

        Self(Arc::new(Services {
            accounts: Accounts {
                db: db.clone(),
                config: config.clone(),
                logins: connector.logins.clone(),
            },
            advisories: Advisories { db: db.clone() },
            background: Background { db: db.clone() },
            bills: Bills {
                db: db.clone(),
                costs: costs.clone(),
                process: parts.identity.clone(),
                writes: writes.clone(),
            },
            capacity_labels: CapacityLabels { db: db.clone() },
            demo_guest: DemoGuest {
                db: db.clone(),
                is_local_demo: config.demo.is_some() && config.is_on_loopback,
            },
            demo_progress: DemoProgress::new(db.clone(), config.demo.is_some()),
            findings: Findings { db: db.clone() },
            form_replies: FormReplies { db: db.clone() },
            health: Health {
                db: db.clone(),
                vitals: vitals.clone(),
            },
            history: History {
                db: db.clone(),
                heavy_reads: heavy_reads.clone(),
            },
            ledger: Ledger {
                db: db.clone(),
                upkeep: upkeep.clone(),
            },
            monitoring: Monitoring {
                db: db.metrics.clone(),
                clusters: clusters.clone(),
            },
            overview: Overviews {
                clusters: clusters.clone(),
                findings: Findings { db: db.clone() },
            },
            workload_rules: WorkloadRules { db: db.clone() },
            workloads: Workloads {
                db: db.clone(),
                costs: costs.clone(),
            },
            plans: Plans {
                db: db.clone(),
                sealer: sealer.clone(),
                turns: HeavyReads::new(),
            },
            pools: Pools { db: db.clone() },
            previews: Previews {
                db: db.clone(),
                config: config.clone(),
                sealer: sealer.clone(),
                connector: connector.clone(),
                writes: writes.clone(),
            },
            price_rules: PriceRules {
                db: db.clone(),
                upkeep: upkeep.clone(),
            },
            prices: Prices {
                db: db.clone(),
                upkeep: upkeep.clone(),
            },
            search: Search { db: db.clone() },
            series: Series {
                db: db.clone(),
                heavy_reads,
                costs: costs.clone(),
                nodes: nodes.clone(),
            },
            sign_in: SignIn {
                db: db.clone(),
                config: config.clone(),
                passwords: passwords.clone(),
            },
            single_sign_on: SingleSignOn {
                db: db.clone(),
                config: config.clone(),
                fetcher: parts.http.fetcher.clone(),
            },
            stored_secrets: StoredSecrets {
                db: db.clone(),
                sealer: sealer.clone(),
            },
            templates: Templates {
                db: db.clone(),
                sealer: sealer.clone(),
                connector,
                crd_cache: CrdCache::default(),
            },
            tokens: Tokens { db: db.clone() },
            users: Users {
                db: db.clone(),
                passwords,
            },
            clusters,
            costs,
            nodes,
            config: config.clone(),
            writes,
        }))
    }
}
