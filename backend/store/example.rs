//! A real Postgres with one cluster, for tests that need hours or exact control of the order.

use sqlx::PgPool as Db;
use tempfile::TempDir;

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::time::at;
use crate::domain::clusters::cluster::Source;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::nodes::view::{Node, NodeFilter, NodeState};
use crate::domain::observations::observation::{Observation, Sighting};
use crate::domain::prices::file::read_prices;
use crate::domain::prices::price::PriceKind;
use crate::store;
use crate::store::clusters::Access;
use crate::store::ingest::{Outcome, write};
use crate::store::nodes::selection::Selection;
use crate::store::postgres::embedded::Embedded;
use crate::store::runtime::leases::{Holder, Identity, Lease};

pub struct Ledger {
    pub db: Db,
    pub lease: Lease,
    _postgres: (Embedded, TempDir),
}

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
    /// A cluster that has been watched since 09:00.
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let postgres = Embedded::start(folder.path(), true).await.unwrap();
        let db = store::postgres::database::Database::open(&postgres.options())
            .await
            .unwrap()
            .reads;
        let conn = &mut db.acquire().await.unwrap();
        let cluster = store::clusters::insert(
            conn,
            "c",
            &Access {
                source: Source::Demo,
                context: None,
                kubeconfig: None,
            },
            None,
        )
        .await
        .unwrap();
        let prices = "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of
            aws,us-east-1,m5.large,linux,on-demand,0.096,USD,2020-01-01
            aws,us-east-1,m5.2xlarge,linux,on-demand,0.384,USD,2020-01-01";
        let source = store::prices::add_source(conn, "list", None).await.unwrap();
        store::prices::add(
            conn,
            source.id,
            &read_prices(prices.as_bytes(), PriceKind::List).unwrap(),
        )
        .await
        .unwrap();
        let lease = Holder::new(&db, Identity::new(0, true))
            .await
            .unwrap()
            .take(&[cluster], 1)
            .await
            .unwrap()[0];
        let ledger = Self {
            db,
            lease,
            _postgres: (postgres, folder),
        };
        let resources = vec![Resource::Nodes, Resource::NodeClaims, Resource::Pods];
        ledger
            .write(&[Observation::Connected {
                version: None,
                resources: resources.clone(),
                at: at("09:00"),
            }])
            .await;
        ledger
            .write(
                &resources
                    .into_iter()
                    .map(|resource| Observation::Listed {
                        resource,
                        present: Vec::new(),
                        at: at("09:00"),
                    })
                    .collect::<Vec<_>>(),
            )
            .await;
        ledger
    }

    pub async fn write(&self, observations: &[Observation]) {
        assert_eq!(
            write(&self.db, self.lease, observations).await.unwrap(),
            Outcome::Written
        );
    }

    pub async fn see(&self, sightings: impl IntoIterator<Item = Sighting>) {
        self.write(
            &sightings
                .into_iter()
                .map(|sighting| Observation::Object(Box::new(sighting)))
                .collect::<Vec<_>>(),
        )
        .await;
    }

    /// Oldest first.
    pub async fn nodes(&self) -> Vec<Node> {
        let mut nodes = store::nodes::list(
            &mut self.db.acquire().await.unwrap(),
            &everything(),
            None,
            10_000,
        )
        .await
        .unwrap();
        nodes.reverse();
        nodes
    }
}
