//! Stores the prices and instance types that were fetched from a cloud.

use anyhow::anyhow;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::time;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::list::PriceList;
use crate::service::shared::error::Result;
use crate::service::shared::retries::retry_deadlocks;
use crate::store;
use crate::store::Db;

/// Stores what a feed's list changes, and returns the id of the feed's source.
pub async fn store_price_list(
    db: &Db,
    source_name: &str,
    cloud: Cloud,
    list: &PriceList,
) -> Result<PriceSourceId> {
    if list.is_faulty() {
        return Err(anyhow!("the list has no usable price: {}", list.summary()).into());
    }
    let source = retry_deadlocks(|| async {
        let mut tx = db.begin().await?;
        let source = store::prices::add_source(&mut tx, source_name, None).await?;
        let stored =
            store::prices::latest(&mut tx, cloud, &list.regions(), Some(source.id)).await?;
        let changes = list.changes(&stored, time::now());
        store::prices::add(&mut tx, source.id, &changes).await?;
        tx.commit().await?;
        Ok(source.id)
    })
    .await?;

    store_instance_types(db, &list.instance_types()).await?;
    Ok(source)
}

pub async fn store_instance_types(db: &Db, types: &[InstanceType]) -> Result<()> {
    retry_deadlocks(|| async {
        let mut tx = db.begin().await?;
        store::prices::instance_types::upsert(&mut tx, types).await?;
        Ok(tx.commit().await?)
    })
    .await
}
