//! Writing the cost lines of a cluster's own fees.

use serde_json::Map;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::costs::fees::{ClusterBilling, Since};
use crate::domain::costs::ledger::{Entries, Owner};
use crate::domain::costs::tier::ClusterTier;
use crate::domain::prices::shape::Shape;
use crate::store::costs::lines;
use crate::store::costs::pricing::PriceData;

/// The caller has locked the cluster's ledger.
pub async fn rewrite(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    let mut entries = Entries::default();
    if let Some(billing) = billing(conn, cluster).await? {
        let data = PriceData::of_keys(conn, &ClusterBilling::keys(), &billing.place).await?;
        let owner = Owner {
            cluster,
            node: None,
            pool_id: None,
            pool: None,
            is_live: true,
            attributes: Map::new(),
        };
        entries.add(&owner, billing.stretches(&data.book()));
        entries.markets.extend(billing.market());
    }
    lines::store_fees(conn, cluster, entries).await
}

/// `None` for a cluster that has never answered.
async fn billing(conn: &mut PgConnection, cluster: ClusterId) -> Result<Option<ClusterBilling>> {
    let first_contact = sqlx::query_scalar!(
        "SELECT first_contact_at FROM clusters WHERE id = $1",
        cluster.0
    );
    let Some(first_contact_at) = first_contact.fetch_one(&mut *conn).await? else {
        return Ok(None);
    };

    let versions = sqlx::query!(
        "SELECT version, since FROM cluster_versions WHERE cluster_id = $1 ORDER BY since",
        cluster.0
    );
    let versions = versions.fetch_all(&mut *conn).await?;
    let versions: Vec<_> = versions
        .into_iter()
        .map(|row| Since {
            at: row.since,
            value: row.version,
        })
        .collect();

    let tiers = sqlx::query!(
        "SELECT tier, since FROM cluster_tiers WHERE cluster_id = $1 ORDER BY since",
        cluster.0
    );
    let mut known_tiers = Vec::new();
    for row in tiers.fetch_all(&mut *conn).await? {
        known_tiers.extend(row.tier.parse::<ClusterTier>().map(|value| Since {
            at: row.since,
            value,
        }));
    }

    let newest_node = sqlx::query!(
        "SELECT cloud, region FROM nodes
         WHERE cluster_id = $1 AND cloud IS NOT NULL AND region IS NOT NULL AND registered_at IS NOT NULL
         ORDER BY started_at DESC LIMIT 1",
        cluster.0,
    );
    let newest_node = newest_node.fetch_optional(&mut *conn).await?;
    let place = match newest_node {
        Some(node) => Shape {
            cloud: node.cloud,
            region: node.region,
            ..Shape::default()
        },
        None => {
            let cloud = versions
                .last()
                .and_then(|version| ClusterBilling::cloud_of(&version.value));
            Shape {
                cloud,
                ..Shape::default()
            }
        }
    };
    let has_aks_nodes = has_aks_nodes(conn, cluster).await?;
    Ok(Some(ClusterBilling {
        cluster,
        first_contact_at,
        versions,
        tiers: known_tiers,
        has_aks_nodes,
        place,
    }))
}

/// Any node tells, since others beside it may be Luna's.
async fn has_aks_nodes(conn: &mut PgConnection, cluster: ClusterId) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM nodes WHERE cluster_id = $1 AND provisioner IN ('aks', 'aks-nap')) AS "found!""#,
        cluster.0,
    )
    .fetch_one(conn)
    .await
}
