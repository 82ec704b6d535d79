//! A real Postgres with one cluster in it, for tests that need hours to pass or exact control of
//! the order. Times are `HH:MM` or `HH:MM:SS` on one day.

use serde::Serialize;
use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, Postgres};
use tempfile::TempDir;

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::time::{Time, at};
use crate::domain::clusters::cluster::Source;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::nodes::view::{Node, NodeFilter, NodeState};
use crate::domain::observations::observation::{Observation, Sighting};
use crate::domain::prices::file::read_prices;
use crate::domain::prices::price::{Price, PriceKind};
use crate::store;
use crate::store::clusters::Access;
use crate::store::costs::{queue, rollups};
use crate::store::ingest::{self, Outcome};
use crate::store::nodes::selection::Selection;
use crate::store::postgres::database::Database;
use crate::store::postgres::embedded::Embedded;
use crate::store::postgres::pool::Db;
use crate::store::runtime::leases::{Holder, Identity, Lease};

const LIST_PRICES: &str = "\
cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of
aws,us-east-1,m5.large,linux,on-demand,0.096,USD,2020-01-01
aws,us-east-1,m5.2xlarge,linux,on-demand,0.384,USD,2020-01-01";

/// A database of its own, with list prices for m5.large and m5.2xlarge, and the cluster `c`.
pub struct Ledger {
    pub db: Db,
    /// The lease of the cluster `c`.
    pub lease: Lease,
    // Fields are dropped in this order, so Postgres stops before its folder goes.
    _postgres: Embedded,
    _folder: TempDir,
}

/// Selects all nodes, live and ended.
pub fn everything() -> Selection {
    Selection {
        filter: NodeFilter {
            state: Some(NodeState::All),
            ..NodeFilter::default()
        },
        places: ClustersAndPools::default(),
    }
}

impl Ledger {
    /// Starts Postgres. The cluster's Nodes, claims and pods have been watched since 09:00.
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let postgres = Embedded::start(folder.path(), true).await.unwrap();
        let db = Database::open(&postgres.options()).await.unwrap().reads;

        let resources = [Resource::Nodes, Resource::NodeClaims, Resource::Pods];
        let lease = add_watched_cluster(&db, "c", &resources).await;
        let ledger = Self {
            db,
            lease,
            _postgres: postgres,
            _folder: folder,
        };

        let prices = read_prices(LIST_PRICES.as_bytes(), PriceKind::List).unwrap();
        ledger.add_list_prices(&prices).await;
        ledger
    }

    /// Adds another cluster, whose Nodes have been watched since 09:00.
    pub async fn add_cluster(&self, name: &str) -> Lease {
        add_watched_cluster(&self.db, name, &[Resource::Nodes]).await
    }

    pub async fn conn(&self) -> PoolConnection<Postgres> {
        self.db.acquire().await.unwrap()
    }

    pub async fn run_sql(&self, sql: &str) {
        let statements = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        statements.execute(&mut *self.conn().await).await.unwrap();
    }

    /// Writes one batch for the cluster `c`.
    pub async fn write(&self, observations: &[Observation]) {
        write_batch(&self.db, self.lease, observations).await;
    }

    /// Writes one observation for any cluster.
    pub async fn write_to(&self, lease: Lease, observation: Observation) {
        write_batch(&self.db, lease, &[observation]).await;
    }

    /// Writes sightings as one batch for the cluster `c`.
    pub async fn see(&self, sightings: impl IntoIterator<Item = Sighting>) {
        let observations: Vec<_> = sightings
            .into_iter()
            .map(|sighting| Observation::Object(Box::new(sighting)))
            .collect();
        self.write(&observations).await;
    }

    /// Lets the cluster `c` have been watched up to an instant, so that its nodes cost up to then.
    pub async fn watch_until(&self, at: Time) {
        self.write(&[Observation::Alive { at }]).await;
    }

    /// The nodes of all clusters, oldest first.
    pub async fn nodes(&self) -> Vec<Node> {
        let conn = &mut self.conn().await;
        let mut nodes = store::nodes::list(conn, &everything(), None, 10_000)
            .await
            .unwrap();
        nodes.reverse();
        nodes
    }

    /// Adds prices to the one feed that there is.
    pub async fn add_list_prices(&self, prices: &[Price]) {
        self.add_prices("list", None, prices).await;
    }

    /// Adds prices as a user's import of their own.
    pub async fn import(&self, prices: &[Price]) -> PriceSourceId {
        self.add_prices("own", Some("test"), prices).await
    }

    async fn add_prices(
        &self,
        source_name: &str,
        imported_by: Option<&str>,
        prices: &[Price],
    ) -> PriceSourceId {
        let mut tx = self.db.begin().await.unwrap();
        let source = store::prices::add_source(&mut tx, source_name, imported_by)
            .await
            .unwrap();
        store::prices::add(&mut tx, source.id, prices)
            .await
            .unwrap();
        tx.commit().await.unwrap();
        source.id
    }

    /// Brings the cost lines up to date with the prices, as the background work does.
    pub async fn reprice(&self) {
        let conn = &mut self.conn().await;
        while queue::queue_one(conn).await.unwrap() || queue::reprice_some(conn).await.unwrap() {}
    }

    /// Brings the fees and the rollups up to date, as the background work does.
    pub async fn roll_up(&self) {
        let mut tx = self.db.begin().await.unwrap();
        while rollups::advance_one(&mut tx).await.unwrap() {}
        tx.commit().await.unwrap();
    }

    /// Does one step of summing costs by pod, as the background work does. Returns whether one was
    /// due.
    pub async fn allocate_some(&self) -> bool {
        let mut tx = self.db.begin().await.unwrap();
        let has_worked = store::allocation::upkeep::advance_one(&mut tx).await;
        tx.commit().await.unwrap();
        has_worked.unwrap()
    }

    pub async fn allocate_all(&self) {
        while self.allocate_some().await {}
    }

    /// Asserts that a row, as JSON, has one key for each column of a table and no other.
    pub async fn assert_fits_table(&self, row: &impl Serialize, table: &str) {
        let mut columns: Vec<String> = sqlx::query_scalar(
            "SELECT column_name::text FROM information_schema.columns
             WHERE table_schema = current_schema() AND table_name = $1",
        )
        .bind(table)
        .fetch_all(&mut *self.conn().await)
        .await
        .unwrap();
        columns.sort();

        let json = serde_json::to_value(row).unwrap();
        let mut keys: Vec<_> = json.as_object().unwrap().keys().cloned().collect();
        keys.sort();
        assert_eq!(keys, columns);
    }
}

/// Adds a cluster whose first lists of these resources, at 09:00, were empty.
async fn add_watched_cluster(db: &Db, name: &str, resources: &[Resource]) -> Lease {
    let access = Access {
        source: Source::Demo,
        context: None,
        kubeconfig: None,
    };
    let conn = &mut db.acquire().await.unwrap();
    let cluster = store::clusters::insert(conn, name, &access, None)
        .await
        .unwrap();
    let mut holder = Holder::new(db, Identity::new(0, true)).await.unwrap();
    let lease = holder.take(&[cluster], 1).await.unwrap()[0];

    let mut observations = vec![Observation::Connected {
        version: None,
        resources: resources.to_vec(),
        at: at("09:00"),
    }];
    for resource in resources {
        observations.push(Observation::Listed {
            resource: *resource,
            present: Vec::new(),
            at: at("09:00"),
        });
    }
    write_batch(db, lease, &observations).await;
    lease
}

async fn write_batch(db: &Db, lease: Lease, observations: &[Observation]) {
    let outcome = ingest::write(db, lease, observations).await.unwrap();
    assert_eq!(outcome, Outcome::Written);
}
