//! Puts together all that the planner needs to know about a live cluster.

use serde_json::Value;
use tokio::task::spawn_blocking;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time;
use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::plans::catalog::region::RegionPrices;
use crate::domain::plans::live_templates;
use crate::domain::plans::scenario::Scenario;
use crate::service::plans::catalog::region_prices;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::Db;

const NO_REGION: &str = "No instance type is known, because no node or subnet of this cluster is \
                         in a region of AWS or Azure.";
const NO_PRICES: &str = "No price is known for the cluster's region. Settings, Prices shows \
                         whether its list could be fetched, and takes a file of prices.";

/// A cluster as it was last seen, with what it could launch.
pub struct LiveCluster {
    /// It has no pools until [`MachineCatalog::add_to`] gives it some.
    pub scenario: Scenario,
    pub catalog: MachineCatalog,
    /// Its pools and classes, with their status. They lack their secrets, so a plan can quote none.
    pub templates: Vec<Value>,
}

impl LiveCluster {
    /// The `changed` templates only help to find the region of a cluster that has no nodes.
    pub async fn load(db: &Db, cluster: ClusterId, changed: &[Value]) -> Result<Self> {
        let mut snapshot = db.begin_snapshot().await?;
        let scenario = store::plans::scenario(&mut snapshot, cluster, time::now()).await?;
        let objects = store::templates::live(&mut snapshot, cluster, None).await?;
        let templates: Vec<Value> = objects.iter().map(live_templates::with_status).collect();
        let after_change = live_templates::after_change(&templates, changed);
        let prices = region_prices(&mut snapshot, cluster, &after_change).await?;
        snapshot.commit().await?;

        let indexing = spawn_blocking(move || {
            let mut catalog = catalog_of(prices);
            catalog.has_all_classes = true;
            catalog.learn_from(&scenario, &templates);
            Self {
                scenario,
                catalog,
                templates,
            }
        });
        Ok(indexing.await?)
    }

    /// The cluster as it would be with these pools and classes in place of their namesakes.
    pub fn into_scenario(mut self, changed: &[Value]) -> Scenario {
        let templates = live_templates::after_change(&self.templates, changed);
        self.catalog.add_to(&mut self.scenario, &templates);
        self.scenario
    }
}

fn catalog_of(prices: Option<RegionPrices>) -> MachineCatalog {
    let (mut catalog, lack) = match prices {
        Some(prices) => (MachineCatalog::from_prices(prices), NO_PRICES),
        None => (MachineCatalog::default(), NO_REGION),
    };
    if catalog.currency.is_none() {
        catalog.not_checked.push(lack.to_owned());
    }
    catalog
}
