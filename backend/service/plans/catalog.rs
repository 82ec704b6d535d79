//! Loads the instance types and prices from which a cluster's pools choose.

use serde_json::Value;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time;
use crate::domain::plans::catalog::region::{RegionPrices, cloud_of_pools, region_of_pools};
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::instance_type::type_key;
use crate::domain::prices::price::ANY_REGION;
use crate::service::shared::error::Result;
use crate::store::PgConnection;
use crate::store::prices::{self, instance_types, offerings, pool_regions, rules};

/// Returns `None` if nothing says in which region the cluster's pools launch.
pub async fn region_prices(
    conn: &mut PgConnection,
    cluster: ClusterId,
    templates: &[Value],
) -> Result<Option<RegionPrices>> {
    if let Some(place) = pool_regions::of_cluster(conn, cluster).await? {
        return Ok(Some(load(conn, cluster, place.cloud, place.region).await?));
    }

    let cloud = cloud_of_pools(templates);
    let priced_regions = pool_regions::priced(conn, cloud).await?;
    match region_of_pools(templates, &priced_regions) {
        Some(region) => Ok(Some(load(conn, cluster, cloud, region).await?)),
        None => Ok(None),
    }
}

async fn load(
    conn: &mut PgConnection,
    cluster: ClusterId,
    cloud: Cloud,
    region: String,
) -> Result<RegionPrices> {
    let mut types = instance_types::list(conn, Some(cloud.as_str()), None, None, i64::MAX).await?;
    let mut zones = offerings::of_cluster(conn, cluster, &region).await?;
    for facts in &mut types {
        facts.zones = zones.remove(&type_key(&facts.name));
    }

    let regions = [region.clone(), ANY_REGION.to_owned()];
    let catalog = Catalog {
        prices: prices::latest(conn, cloud, &regions, None).await?,
        rules: rules::list(conn).await?,
        types,
    };
    Ok(RegionPrices {
        cloud,
        region,
        catalog,
        cluster,
        now: time::now(),
    })
}
