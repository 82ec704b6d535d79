//! When clusters were not watched, and which of them cannot be seen now.

use crate::domain::base::coverage::{Coverage, FirstWatch, Gap};
use crate::domain::base::filter::AnyOf;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, Time};
use crate::domain::base::unseen::UnseenCluster;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::service::app::App;
use crate::service::clusters::service::PoolFilter;
use crate::service::history::service::check_range;
use crate::service::shared::error::{Error, Result};
use crate::store::{self, PgConnection};

/// The clusters that a question is about.
struct Chosen {
    clusters: Vec<Cluster>,
    /// Whether the question names its clusters.
    is_named: bool,
}

impl Chosen {
    async fn find(conn: &mut PgConnection, filter: &PoolFilter) -> Result<Self> {
        let directory = store::clusters::directory::load(conn).await?;
        let places = directory
            .places(&filter.cluster, &filter.pool)
            .map_err(Error::BadRequest)?;
        let wanted = directory.clusters_of(&places);
        let mut clusters = store::clusters::list(conn).await?;
        clusters.retain(|cluster| wanted.contains(&cluster.id));
        Ok(Self {
            clusters,
            is_named: places.clusters.is_set(),
        })
    }

    /// Nobody expects an archived cluster to be watched, unless they ask for it.
    fn expected(&self) -> impl Iterator<Item = &Cluster> {
        self.clusters
            .iter()
            .filter(|cluster| self.is_named || cluster.archived_at.is_none())
    }

    async fn gaps(
        &self,
        conn: &mut PgConnection,
        from: Option<Time>,
        to: Option<Time>,
    ) -> Result<Vec<Gap>> {
        let ids: Vec<_> = self.clusters.iter().map(|cluster| cluster.id).collect();
        let mut gaps = store::history::gaps(conn, &ids, from, to).await?;
        for gap in self.expected().filter_map(open_gap) {
            if to.is_none_or(|to| gap.from < to) {
                gaps.push(gap);
            }
        }
        gaps.sort_by_key(|gap| (gap.from, gap.cluster_id));
        Ok(gaps)
    }
}

/// The gap that a cluster is in now, which is stored only once it ends.
fn open_gap(cluster: &Cluster) -> Option<Gap> {
    let nodes = cluster
        .watches
        .iter()
        .find(|watch| watch.resource == Resource::Nodes)?;
    if cluster.problem.is_none() && !cluster.is_unseen() && nodes.state == WatchState::Ok {
        return None;
    }
    Some(Gap {
        cluster: cluster.name.clone(),
        cluster_id: cluster.id,
        from: nodes.watched_until?,
        to: None,
    })
}

impl App {
    /// Resolves the filters `cluster` and `pool`, and finds when one of `resources` was not watched there.
    pub async fn scope(
        &self,
        clusters: &AnyOf,
        pools: &AnyOf,
        resources: &[Resource],
        range: Range,
    ) -> Result<QueryContext> {
        let mut conn = self.conn().await?;
        let directory = store::clusters::directory::load(&mut conn).await?;
        let places = directory
            .places(clusters, pools)
            .map_err(Error::BadRequest)?;
        let sight =
            store::history::sight(&mut conn, &directory.clusters_of(&places), resources, range)
                .await?;
        Ok(QueryContext {
            places,
            directory,
            sight,
        })
    }

    /// Oldest first, with the ones that still last.
    pub async fn gaps(
        &self,
        filter: &PoolFilter,
        from: Option<Time>,
        to: Option<Time>,
    ) -> Result<Vec<Gap>> {
        check_range(from, to)?;
        let mut conn = self.conn().await?;
        let chosen = Chosen::find(&mut conn, filter).await?;
        chosen.gaps(&mut conn, from, to).await
    }

    pub async fn coverage(&self, filter: &PoolFilter, range: Range) -> Result<Coverage> {
        let mut conn = self.conn().await?;
        let chosen = Chosen::find(&mut conn, filter).await?;
        let gaps = chosen
            .gaps(&mut conn, Some(range.from), Some(range.to))
            .await?;
        let first_lists = store::history::first_lists(&mut conn).await?;
        let mut clusters = Vec::new();
        for cluster in &chosen.clusters {
            let was_archived_before = cluster.archived_at.is_some_and(|at| at <= range.from);
            if chosen.is_named || !was_archived_before {
                let at = first_lists.get(&cluster.id).copied();
                clusters.push(FirstWatch {
                    cluster: cluster.name.clone(),
                    cluster_id: cluster.id,
                    at,
                });
            }
        }
        Ok(Coverage::new(range, gaps, clusters))
    }

    pub async fn unseen_clusters(&self, filter: &PoolFilter) -> Result<Vec<UnseenCluster>> {
        let chosen = Chosen::find(&mut *self.conn().await?, filter).await?;
        Ok(chosen.expected().filter_map(UnseenCluster::of).collect())
    }
}
