//! Writing the cost lines of a cluster's own fees, such as that for its control plane.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::costs::cluster_lines::{ControlPlane, NodeSite};
use crate::domain::costs::fees::{ClusterBilling, Since};
use crate::domain::costs::ledger::Entries;
use crate::domain::costs::tier::ClusterTier;
use crate::store::costs::{catalog, lines};

/// Works out a cluster's fees anew, and stores them. The caller has locked the cluster's ledger.
pub async fn rewrite(conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
    let Some(control_plane) = control_plane(conn, cluster).await? else {
        return lines::store_fees(conn, cluster, Entries::default()).await;
    };
    let sites = node_sites(conn, cluster).await?;
    let billing = ClusterBilling::locate(cluster, control_plane, &sites);

    let catalog = catalog::for_fees(conn, &billing).await?;
    let entries = billing.entries(&catalog.book());
    lines::store_fees(conn, cluster, entries).await
}

/// What has been seen of a cluster's control plane, or `None` if the cluster has never answered.
pub async fn control_plane(
    conn: &mut PgConnection,
    cluster: ClusterId,
) -> Result<Option<ControlPlane>> {
    let first_contact = sqlx::query_scalar!(
        "SELECT first_contact_at FROM clusters WHERE id = $1",
        cluster.0
    )
    .fetch_optional(&mut *conn)
    .await?;
    let Some(first_contact_at) = first_contact.flatten() else {
        return Ok(None);
    };

    Ok(Some(ControlPlane {
        first_contact_at,
        versions: versions(conn, cluster).await?,
        tiers: tiers(conn, cluster).await?,
    }))
}

async fn versions(conn: &mut PgConnection, cluster: ClusterId) -> Result<Vec<Since<String>>> {
    sqlx::query_as!(
        Since,
        "SELECT since AS at, version AS value FROM cluster_versions
         WHERE cluster_id = $1 ORDER BY since",
        cluster.0
    )
    .fetch_all(conn)
    .await
}

/// A tier that this release does not know is left out.
async fn tiers(conn: &mut PgConnection, cluster: ClusterId) -> Result<Vec<Since<ClusterTier>>> {
    let rows = sqlx::query!(
        "SELECT since, tier FROM cluster_tiers WHERE cluster_id = $1 ORDER BY since",
        cluster.0
    )
    .fetch_all(conn)
    .await?;

    let mut tiers = Vec::new();
    for row in rows {
        if let Ok(tier) = row.tier.parse() {
            tiers.push(Since {
                at: row.since,
                value: tier,
            });
        }
    }
    Ok(tiers)
}

/// Everywhere that the cluster's nodes have run, ended nodes too.
async fn node_sites(conn: &mut PgConnection, cluster: ClusterId) -> Result<Vec<NodeSite>> {
    sqlx::query_as!(
        NodeSite,
        r#"SELECT cloud, region, provisioner,
                  registered_at IS NOT NULL AS "has_joined!",
                  max(started_at) AS "started_at!"
           FROM nodes WHERE cluster_id = $1
           GROUP BY cloud, region, provisioner, registered_at IS NOT NULL"#,
        cluster.0,
    )
    .fetch_all(conn)
    .await
}
