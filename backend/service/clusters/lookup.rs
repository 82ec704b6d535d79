//! Finds a stored cluster by its name, or recognises one by what its API server says.

use crate::domain::access::scope::Scope;
use crate::domain::base::ids::ClusterId;
use crate::domain::clusters::cluster::Cluster;
use crate::service::clusters::error::ClusterError;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::places;
use crate::store;
use crate::store::PgConnection;
use crate::store::clusters::Access;

/// The cluster that a path names. Its tally of nodes is empty.
pub async fn require_cluster(
    conn: &mut PgConnection,
    scope: &Scope,
    id_or_name: &str,
) -> Result<Cluster> {
    let cluster = places::find_cluster(conn, scope, id_or_name).await?;
    Ok(cluster.ok_or_else(|| ClusterError::ClusterNotFound(id_or_name.to_owned()))?)
}

/// How to reach a cluster, unless it is archived.
pub async fn access_of(conn: &mut PgConnection, cluster: ClusterId) -> Result<Option<Access>> {
    for (id, access) in store::clusters::accesses(conn).await? {
        if id == cluster {
            return Ok(Some(access));
        }
    }
    Ok(None)
}

/// The stored cluster that has this UID, or else these Nodes. Credentials may not be allowed to
/// read the UID.
pub async fn recognise(
    conn: &mut PgConnection,
    uid: Option<&str>,
    node_uids: &[String],
) -> Result<Option<Cluster>> {
    let mut clusters = store::clusters::list(conn).await?;
    if uid.is_some()
        && let Some(index) = clusters
            .iter()
            .position(|cluster| cluster.uid.as_deref() == uid)
    {
        return Ok(Some(clusters.swap_remove(index)));
    }
    let Some(id) = store::clusters::with_nodes(conn, &clusters, node_uids).await? else {
        return Ok(None);
    };
    Ok(clusters.into_iter().find(|cluster| cluster.id == id))
}

/// The refusal to watch a cluster a second time.
pub fn already_connected(same: &Cluster) -> Error {
    let name = same.name.clone();
    match same.archived_at {
        Some(_) => ClusterError::ClusterArchived(name).into(),
        None => ClusterError::ClusterAlreadyConnected(name).into(),
    }
}
