//! Tells when clusters were not watched, and which of them cannot be seen now.

use crate::domain::access::scope::Scope;
use crate::domain::base::coverage::{Coverage, FirstWatch, Gap};
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::{Range, Time};
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::service::clusters::service::Clusters;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::places;
use crate::service::shared::places::PoolFilter;
use crate::service::shared::ranges::check_range;
use crate::store;
use crate::store::PgConnection;

impl Clusters {
    /// Lists the gaps in watching, oldest first, with those that still last.
    pub async fn gaps(
        &self,
        scope: &Scope,
        filter: &PoolFilter,
        from: Option<Time>,
        to: Option<Time>,
    ) -> Result<Vec<Gap>> {
        check_range(from, to)?;
        let mut conn = self.db.reads.acquire().await?;
        let chosen = ChosenClusters::find(&mut conn, scope, filter).await?;
        chosen.gaps(&mut conn, from, to).await
    }

    /// How much of a range was watched.
    pub async fn coverage(
        &self,
        scope: &Scope,
        filter: &PoolFilter,
        range: Range,
    ) -> Result<Coverage> {
        let mut conn = self.db.reads.acquire().await?;
        let chosen = ChosenClusters::find(&mut conn, scope, filter).await?;
        let gaps = chosen
            .gaps(&mut conn, Some(range.from), Some(range.to))
            .await?;
        let first_lists = store::history::first_lists(&mut conn).await?;

        let mut first_watches = Vec::new();
        for cluster in &chosen.clusters {
            let was_archived_before = cluster.archived_at.is_some_and(|at| at <= range.from);
            if chosen.are_named || !was_archived_before {
                first_watches.push(FirstWatch {
                    cluster: cluster.name.clone(),
                    cluster_id: cluster.id,
                    at: first_lists.get(&cluster.id).copied(),
                });
            }
        }
        Ok(Coverage::new(range, gaps, first_watches))
    }

    /// The clusters whose nodes cannot be seen now.
    pub async fn unseen(&self, scope: &Scope, filter: &PoolFilter) -> Result<Vec<UnseenCluster>> {
        let mut conn = self.db.reads.acquire().await?;
        let chosen = ChosenClusters::find(&mut conn, scope, filter).await?;
        Ok(chosen
            .expected_to_be_watched()
            .filter_map(UnseenCluster::of)
            .collect())
    }
}

/// The clusters that a question is about.
struct ChosenClusters {
    clusters: Vec<Cluster>,
    /// Whether the question names its clusters.
    are_named: bool,
}

impl ChosenClusters {
    async fn find(conn: &mut PgConnection, scope: &Scope, filter: &PoolFilter) -> Result<Self> {
        let directory = places::directory(conn, scope).await?;
        let chosen = directory
            .places(&filter.cluster, &filter.pool)
            .map_err(Error::BadRequest)?;
        let wanted = directory.clusters_of(&chosen);

        let mut clusters = places::clusters(conn, scope).await?;
        clusters.retain(|cluster| wanted.contains(&cluster.id));
        Ok(Self {
            clusters,
            are_named: chosen.clusters.is_set(),
        })
    }

    /// Nobody expects an archived cluster to be watched, unless they ask for it.
    fn expected_to_be_watched(&self) -> impl Iterator<Item = &Cluster> {
        self.clusters
            .iter()
            .filter(|cluster| self.are_named || cluster.archived_at.is_none())
    }

    async fn gaps(
        &self,
        conn: &mut PgConnection,
        from: Option<Time>,
        to: Option<Time>,
    ) -> Result<Vec<Gap>> {
        let ids: Vec<ClusterId> = self.clusters.iter().map(|cluster| cluster.id).collect();
        let mut gaps = store::history::gaps(conn, &ids, from, to).await?;
        for gap in self.expected_to_be_watched().filter_map(open_gap) {
            if to.is_none_or(|to| gap.from < to) {
                gaps.push(gap);
            }
        }
        gaps.sort_by_key(|gap| (gap.from, gap.cluster_id));
        Ok(gaps)
    }
}

/// The gap that a cluster is in now. A gap is stored only once it ends.
fn open_gap(cluster: &Cluster) -> Option<Gap> {
    let nodes = cluster
        .watches
        .iter()
        .find(|watch| watch.resource == Resource::Nodes)?;
    let is_watched =
        cluster.problem.is_none() && !cluster.is_unseen() && nodes.state == WatchState::Ok;
    if is_watched {
        return None;
    }
    Some(Gap {
        cluster: cluster.name.clone(),
        cluster_id: cluster.id,
        from: nodes.watched_until?,
        to: None,
    })
}
