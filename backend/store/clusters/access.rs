//! Storing how each cluster is reached.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::clusters::cluster::Source;

/// How to reach a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub source: Source,
    pub context: Option<String>,
    /// The encrypted kubeconfig, if one is stored for the cluster.
    pub kubeconfig: Option<Vec<u8>>,
}

/// How to reach each cluster that is not archived.
pub async fn accesses(conn: &mut PgConnection) -> Result<Vec<(ClusterId, Access)>> {
    let rows = sqlx::query!(
        "SELECT id, source, context, kubeconfig FROM clusters WHERE archived_at IS NULL"
    )
    .fetch_all(conn)
    .await?;

    let mut accesses = Vec::new();
    for row in rows {
        let access = Access {
            source: row.source,
            context: row.context,
            kubeconfig: row.kubeconfig,
        };
        accesses.push((row.id, access));
    }
    Ok(accesses)
}

pub async fn set_access(conn: &mut PgConnection, id: ClusterId, access: &Access) -> Result<()> {
    sqlx::query!(
        "UPDATE clusters SET source = $2, context = $3, kubeconfig = $4 WHERE id = $1",
        id.0,
        access.source.as_str(),
        access.context,
        access.kubeconfig,
    )
    .execute(conn)
    .await?;
    Ok(())
}
