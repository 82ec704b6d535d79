//! The fleet in figures: clusters, pools and the overview.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::base::directory::{ClustersAndPools, Directory};
use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::clusters::cluster::Cluster;
use crate::domain::history::view::FeedFilter;
use crate::domain::nodes::view::NodeFilter;
use crate::domain::overview::attention::Concern;
use crate::domain::pools::pool::{Pool, Tally};
use crate::domain::records::trouble::Trouble;
use crate::service::app::App;
use crate::service::nodes::service::look_up;
use crate::service::shared::error::{Error, Result};
use crate::store::pools::TallyPart;
use crate::store::{self, PgConnection};

/// Of each kind of concern, the overview has at most this many.
const MOST_CONCERNS: u32 = 50;

#[derive(Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PoolFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// A pool's id, or a name, which matches in every cluster. Repeat it, or use commas, for several; `(none)` matches what has none.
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

/// The fleet now.
#[derive(Serialize, ToSchema)]
pub struct Overview {
    /// Of the clusters whose nodes can be seen.
    #[serde(flatten)]
    pub tally: Tally,
    /// Nodes of clusters that cannot be seen now, which the other figures leave out.
    pub unseen_nodes: i64,
    pub needs_attention: Vec<Concern>,
    #[serde(skip)]
    pub clusters: Vec<Cluster>,
}

impl Overview {
    pub fn seen_clusters(&self) -> usize {
        self.clusters
            .iter()
            .filter(|cluster| !cluster.is_unseen())
            .count()
    }
}

impl App {
    /// Every cluster, archived ones last.
    pub async fn clusters(&self) -> Result<Vec<Cluster>> {
        Ok(tallied_clusters(&mut *self.conn().await?).await?.0)
    }

    pub async fn cluster(&self, id_or_name: &str) -> Result<Cluster> {
        let mut conn = self.conn().await?;
        let id = store::clusters::find(&mut conn, id_or_name).await?;
        let cluster = store::clusters::list(&mut conn)
            .await?
            .into_iter()
            .find(|cluster| Some(cluster.id) == id);
        let mut cluster = cluster.ok_or_else(|| Error::missing("cluster", id_or_name))?;
        let own = ClustersAndPools {
            clusters: AnyOf::one(cluster.id),
            ..ClustersAndPools::default()
        };
        for (.., part) in store::pools::tallies(&mut conn, &own).await? {
            cluster.tally.add(&part);
        }
        Ok(cluster)
    }

    pub async fn directory(&self) -> Result<Directory> {
        Ok(store::clusters::directory::load(&mut *self.conn().await?).await?)
    }

    /// The names to choose from in a filter: those of the clusters, and of the pools in `cluster` or in all.
    pub async fn names(&self, cluster: Option<&str>) -> Result<(Vec<String>, Vec<String>)> {
        let mut conn = self.conn().await?;
        let cluster = cluster_parameter(&mut conn, cluster).await?;
        let clusters = store::clusters::list(&mut conn)
            .await?
            .into_iter()
            .filter(|cluster| cluster.archived_at.is_none());
        Ok((
            clusters.map(|cluster| cluster.name).collect(),
            store::pools::names(&mut conn, cluster).await?,
        ))
    }

    pub async fn pools(&self, filter: &PoolFilter, request: &PageRequest) -> Result<Page<Pool>> {
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &filter.pool).await?;
        let mut pools =
            store::pools::list(&mut conn, &places, request.after()?, Some(request.rows())).await?;
        let listed = ClustersAndPools {
            pools: pools.iter().map(|pool| Some(pool.id)).collect(),
            ..places
        };
        let mut by_id: HashMap<_, _> = pools
            .iter_mut()
            .map(|pool| (Some(pool.id), &mut pool.tally))
            .collect();
        for (_, pool, part) in store::pools::tallies(&mut conn, &listed).await? {
            if let Some(tally) = by_id.get_mut(&pool) {
                tally.add(&part);
            }
        }
        Ok(request.page(pools, |pool| (pool.name.clone(), pool.id)))
    }

    /// Every cluster, and the live nodes by cluster and the name of their pool.
    pub async fn clusters_and_pools(
        &self,
    ) -> Result<(Vec<Cluster>, Vec<(ClusterId, Option<String>, Tally)>)> {
        let mut conn = self.conn().await?;
        let (clusters, parts) = tallied_clusters(&mut conn).await?;
        let (names, mut tallies) = (
            store::pools::names_by_id(&mut conn).await?,
            HashMap::<_, Tally>::new(),
        );
        for (cluster, pool, part) in parts {
            tallies
                .entry((cluster, pool.and_then(|id| names.get(&id))))
                .or_default()
                .add(&part);
        }
        Ok((
            clusters,
            tallies
                .into_iter()
                .map(|((cluster, pool), tally)| (cluster, pool.cloned(), tally))
                .collect(),
        ))
    }

    pub async fn pool(&self, id_or_name: &str) -> Result<Pool> {
        let filter = PoolFilter {
            pool: AnyOf::one(id_or_name.to_owned()),
            ..PoolFilter::default()
        };
        let mut found = self.pools(&filter, &PageRequest::first(1)).await?;
        if found.next_cursor.is_some() {
            return Err(Error::Conflict(format!(
                "Several pools are named \"{id_or_name}\". Use the id of one."
            )));
        }
        found
            .items
            .pop()
            .ok_or_else(|| Error::missing("pool", id_or_name))
    }

    pub async fn overview(&self) -> Result<Overview> {
        let mut clusters = self.clusters().await?;
        clusters.retain(|cluster| cluster.archived_at.is_none());
        let (mut tally, mut unseen_nodes) = (Tally::default(), 0);
        for cluster in &clusters {
            if cluster.is_unseen() {
                unseen_nodes += cluster.tally.live_nodes;
            } else {
                tally.add(&cluster.tally);
            }
        }
        let mut needs_attention: Vec<_> = clusters.iter().filter_map(Concern::of_cluster).collect();
        if tally.unpriced_nodes > 0 {
            let unpriced = self
                .nodes(
                    &NodeFilter {
                        priced: Some(false),
                        ..NodeFilter::default()
                    },
                    &PageRequest::first(1),
                )
                .await?;
            let reasons = unpriced
                .items
                .iter()
                .filter_map(|node| node.unpriced_reason.as_deref());
            needs_attention.extend(reasons.map(|reason| Concern::of_unpriced(&tally, reason)));
        }
        needs_attention.extend(self.node_concerns().await?);
        needs_attention.extend(self.backoff_concerns().await?);
        needs_attention.extend(self.template_concerns().await?);
        needs_attention.extend(self.jobs().await?.iter().filter_map(Concern::of_job));
        needs_attention.sort_by_key(|concern| concern.severity);
        Ok(Overview {
            tally,
            unseen_nodes,
            needs_attention,
            clusters,
        })
    }

    async fn node_concerns(&self) -> Result<Vec<Concern>> {
        let mut concerns = Vec::new();
        for trouble in Trouble::ALL
            .iter()
            .copied()
            .filter(|trouble| trouble.needs_attention())
        {
            let filter = NodeFilter {
                trouble: AnyOf::one(trouble),
                ..NodeFilter::default()
            };
            let nodes = self
                .nodes(&filter, &PageRequest::first(MOST_CONCERNS))
                .await?;
            concerns.extend(nodes.items.iter().filter_map(Concern::of_node));
            if nodes.next_cursor.is_some() {
                concerns.push(Concern::of_more_nodes(trouble, MOST_CONCERNS));
            }
        }
        Ok(concerns)
    }

    async fn backoff_concerns(&self) -> Result<Vec<Concern>> {
        let mut conn = self.conn().await?;
        let request = PageRequest::first(MOST_CONCERNS);
        let anything = FeedFilter::default();
        let anywhere = ClustersAndPools::default();
        let found =
            store::history::failures(&mut conn, &anything, &anywhere, true, None, request.rows())
                .await?;
        let backoffs = request.page(found, |failure| failure.id);
        let mut concerns: Vec<_> = backoffs.items.iter().map(Concern::of_backoff).collect();
        if backoffs.next_cursor.is_some() {
            concerns.push(Concern::of_more_backoffs(MOST_CONCERNS));
        }
        Ok(concerns)
    }
}

/// Every cluster, and the parts that their tallies are made of.
async fn tallied_clusters(conn: &mut PgConnection) -> Result<(Vec<Cluster>, Vec<TallyPart>)> {
    let (mut clusters, parts) = (
        store::clusters::list(conn).await?,
        store::pools::tallies(conn, &ClustersAndPools::default()).await?,
    );
    let mut by_id: HashMap<_, _> = clusters
        .iter_mut()
        .map(|cluster| (cluster.id, &mut cluster.tally))
        .collect();
    for (cluster, _, part) in &parts {
        if let Some(tally) = by_id.get_mut(cluster) {
            tally.add(part);
        }
    }
    Ok((clusters, parts))
}

/// Looks up a `cluster` parameter. A mistyped name is an error, not an empty list.
pub async fn cluster_parameter(
    conn: &mut PgConnection,
    id_or_name: Option<&str>,
) -> Result<Option<ClusterId>> {
    let Some(id_or_name) = id_or_name else {
        return Ok(None);
    };
    let unknown = || {
        Error::BadRequest(Invalid::field(
            "cluster",
            format!("no cluster has the name or id \"{id_or_name}\""),
        ))
    };
    store::clusters::find(conn, id_or_name)
        .await?
        .ok_or_else(unknown)
        .map(Some)
}
