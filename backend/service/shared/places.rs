//! Resolves the names of clusters and pools in a request to their ids.
//!
//! Every read of the fleet starts here with its [`Scope`]. No role is limited to some clusters, so
//! nothing is left out on its account.

use serde::Deserialize;
use utoipa::IntoParams;

use crate::domain::access::scope::Scope;
use crate::domain::base::directory::{ClustersAndPools, Directory};
use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::Range;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::kubernetes::resource::Resource;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::PgConnection;

// The filters that most lists share.
#[derive(Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PoolFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// A pool's id, or a name, which matches in every cluster. Repeat it, or use commas, for
    /// several; `(none)` matches what has none.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub pool: AnyOf,
}

impl PoolFilter {
    pub fn of_cluster(id: ClusterId) -> Self {
        Self {
            cluster: AnyOf::one(id.to_string()),
            pool: AnyOf::default(),
        }
    }
}

/// The names of all clusters and pools.
pub async fn directory(conn: &mut PgConnection, _scope: &Scope) -> Result<Directory> {
    Ok(store::clusters::directory::load(conn).await?)
}

/// All clusters, with the archived ones last. Their tallies of nodes are empty.
pub async fn clusters(conn: &mut PgConnection, _scope: &Scope) -> Result<Vec<Cluster>> {
    Ok(store::clusters::list(conn).await?)
}

/// The cluster that has this id or name, if there is one. Its tally of nodes is empty.
pub async fn find_cluster(
    conn: &mut PgConnection,
    scope: &Scope,
    id_or_name: &str,
) -> Result<Option<Cluster>> {
    let Some(id) = store::clusters::find(conn, id_or_name).await? else {
        return Ok(None);
    };
    let all = clusters(conn, scope).await?;
    Ok(all.into_iter().find(|cluster| cluster.id == id))
}

/// The cluster that the parameter or field `cluster` names.
pub async fn named_cluster(
    conn: &mut PgConnection,
    scope: &Scope,
    id_or_name: &str,
) -> Result<Cluster> {
    let Some(cluster) = find_cluster(conn, scope, id_or_name).await? else {
        let message = format!("no cluster has the name or id \"{id_or_name}\"");
        return Err(Error::bad_parameter("cluster", message));
    };
    Ok(cluster)
}

/// The id of the cluster that an optional `cluster` names. A mistyped name is an error.
pub async fn optional_cluster_id(
    conn: &mut PgConnection,
    scope: &Scope,
    id_or_name: Option<&str>,
) -> Result<Option<ClusterId>> {
    let Some(id_or_name) = id_or_name else {
        return Ok(None);
    };
    let cluster = named_cluster(conn, scope, id_or_name).await?;
    Ok(Some(cluster.id))
}

/// Resolves the filters `cluster` and `pool`.
pub async fn resolve(
    conn: &mut PgConnection,
    scope: &Scope,
    clusters: &AnyOf,
    pools: &AnyOf,
) -> Result<ClustersAndPools> {
    if !clusters.is_set() && !pools.is_set() {
        return Ok(ClustersAndPools::default());
    }
    let directory = directory(conn, scope).await?;
    directory.places(clusters, pools).map_err(Error::BadRequest)
}

/// Resolves a filter, and finds the times within `range` at which one of `resources` was not
/// watched in the chosen clusters.
pub async fn query_context(
    conn: &mut PgConnection,
    scope: &Scope,
    filter: &PoolFilter,
    resources: &[Resource],
    range: Range,
) -> Result<QueryContext> {
    let directory = directory(conn, scope).await?;
    let places = directory
        .places(&filter.cluster, &filter.pool)
        .map_err(Error::BadRequest)?;
    let clusters = directory.clusters_of(&places);
    let sight = store::history::sight(conn, &clusters, resources, range).await?;
    Ok(QueryContext {
        places,
        directory,
        sight,
    })
}
