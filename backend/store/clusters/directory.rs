//! Reading the names of clusters and pools.

use sqlx::{PgConnection, Result};

use crate::domain::base::directory::{Directory, NamedCluster, NamedPool};

pub async fn load(conn: &mut PgConnection) -> Result<Directory> {
    let mut directory = Directory::default();
    // Pools come first, so that the cluster of each is there.
    for row in sqlx::query!("SELECT id, name, cluster_id, provisioner FROM pools")
        .fetch_all(&mut *conn)
        .await?
    {
        let pool = NamedPool {
            name: row.name,
            cluster_id: row.cluster_id,
            provisioner: row.provisioner,
        };
        directory.pools.insert(row.id, pool);
    }
    for row in sqlx::query!("SELECT id, name, archived_at FROM clusters")
        .fetch_all(conn)
        .await?
    {
        directory.clusters.insert(
            row.id,
            NamedCluster {
                name: row.name,
                archived_at: row.archived_at,
            },
        );
    }
    Ok(directory)
}
