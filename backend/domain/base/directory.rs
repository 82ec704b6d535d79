//! The names of clusters and pools. A name is never an identity: it is resolved here, and all else goes by id.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use uuid::Uuid;

use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::reserved::NONE;
use crate::domain::base::time::Time;

/// Every cluster and pool, with the archived and deleted ones.
#[derive(Debug, Default)]
pub struct Directory {
    pub clusters: BTreeMap<ClusterId, NamedCluster>,
    pub pools: BTreeMap<PoolId, NamedPool>,
}

#[derive(Debug)]
pub struct NamedCluster {
    pub name: String,
    pub archived_at: Option<Time>,
}

#[derive(Debug)]
pub struct NamedPool {
    pub name: String,
    pub cluster_id: ClusterId,
    pub provisioner: Provisioner,
}

/// The filters `cluster` and `pool`, resolved.
#[derive(Clone, Debug, Default)]
pub struct ClustersAndPools {
    pub clusters: AnyOf<ClusterId>,
    pub pools: AnyOf<PoolId>,
}

/// The cluster and the pool that one group of figures is about, as far as it is grouped by them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub cluster_id: Option<ClusterId>,
    pub pool_id: Option<PoolId>,
}

impl Directory {
    /// A name stands for the cluster that has it now, or else for the one that was archived last.
    pub fn find_cluster(&self, id_or_name: &str) -> Option<ClusterId> {
        if let Ok(id) = Uuid::try_parse(id_or_name) {
            return self.clusters.contains_key(&id.into()).then_some(id.into());
        }
        let namesakes = self
            .clusters
            .iter()
            .filter(|(_, cluster)| cluster.name == id_or_name);
        let (id, _) = namesakes.min_by_key(|(_, cluster)| cluster.archived_at.map(Reverse))?;
        Some(*id)
    }

    /// A mistyped cluster is an error, not an empty list. A pool's name matches in each of the clusters.
    pub fn places(&self, clusters: &AnyOf, pools: &AnyOf) -> Result<ClustersAndPools, Invalid> {
        let unknown = |text: &str| {
            Invalid::field(
                "cluster",
                format!("no cluster has the name or id \"{text}\""),
            )
        };
        if clusters.asks_for_none() {
            return Err(unknown(NONE));
        }
        let mut places = ClustersAndPools::default();
        for text in clusters.values() {
            let id = self.find_cluster(text).ok_or_else(|| unknown(text))?;
            places.clusters.add(Some(id));
        }
        if pools.is_set() {
            let ids: Vec<_> = pools
                .values()
                .filter_map(|text| Uuid::try_parse(text).ok())
                .collect();
            let is_wanted =
                |id: &PoolId, pool: &NamedPool| ids.contains(&id.0) || pools.admits(&pool.name);
            let found = self.pools.iter().filter(|(id, pool)| is_wanted(id, pool));
            let found = found.filter(|(_, pool)| places.clusters.admits(&pool.cluster_id));
            places.pools = found.map(|(id, _)| Some(*id)).collect();
        }
        if pools.asks_for_none() {
            places.pools.add(None);
        }
        Ok(places)
    }

    /// The clusters in which something of these places may have happened.
    pub fn clusters_of(&self, places: &ClustersAndPools) -> Vec<ClusterId> {
        let owners: Vec<_> = places
            .pools
            .values()
            .filter_map(|id| self.cluster_of(*id))
            .collect();
        // A pool that is not known may have come and gone in any cluster's gap.
        let may_be_anywhere = owners.is_empty() || places.pools.asks_for_none();
        let chosen = self.clusters.keys().filter(|id| places.clusters.admits(id));
        chosen
            .filter(|id| may_be_anywhere || owners.contains(id))
            .copied()
            .collect()
    }

    pub fn cluster_of(&self, pool: PoolId) -> Option<ClusterId> {
        Some(self.pools.get(&pool)?.cluster_id)
    }

    pub fn cluster_name(&self, id: ClusterId) -> String {
        self.clusters
            .get(&id)
            .map_or_else(|| id.to_string(), |cluster| cluster.name.clone())
    }

    pub fn pool_name(&self, id: PoolId) -> String {
        self.pools
            .get(&id)
            .map_or_else(|| id.to_string(), |pool| pool.name.clone())
    }

    /// The value of a filter that selects this cluster: its name, unless that has gone to another.
    pub fn cluster_key(&self, id: ClusterId) -> String {
        let name = self.cluster_name(id);
        if self.find_cluster(&name) == Some(id) {
            name
        } else {
            id.to_string()
        }
    }

    /// The value of a filter that selects this pool within its cluster.
    pub fn pool_key(&self, id: PoolId) -> String {
        if self.has_namesake(id) {
            id.to_string()
        } else {
            self.pool_name(id)
        }
    }

    /// Its name, and what tells it from another cluster of that name.
    pub fn cluster_title(&self, id: ClusterId) -> String {
        let name = self.cluster_name(id);
        let is_shared = self
            .clusters
            .iter()
            .any(|(other, cluster)| *other != id && cluster.name == name);
        match self
            .clusters
            .get(&id)
            .and_then(|cluster| cluster.archived_at)
        {
            Some(at) if is_shared => format!("{name} (archived {})", at.format("%-d %b %Y %H:%M")),
            _ => name,
        }
    }

    /// Its name, and what tells it from another pool of that name in its cluster.
    pub fn pool_title(&self, id: PoolId) -> String {
        match self.pools.get(&id) {
            Some(pool) if self.has_namesake(id) => {
                format!("{} ({})", pool.name, pool.provisioner.label())
            }
            _ => self.pool_name(id),
        }
    }

    /// Whether another provisioner of its cluster has a pool of the same name.
    fn has_namesake(&self, id: PoolId) -> bool {
        let Some(pool) = self.pools.get(&id) else {
            return false;
        };
        let others = Provisioner::ALL
            .iter()
            .filter(|other| **other != pool.provisioner);
        others
            .map(|other| pool.cluster_id.pool(*other, &pool.name))
            .any(|other| self.pools.contains_key(&other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    const OLD: ClusterId = ClusterId(Uuid::from_u128(0xa));
    const NEW: ClusterId = ClusterId(Uuid::from_u128(0xb));

    /// Two clusters are named `rig`. Each has a pool `web`, and the new one has two.
    fn directory() -> Directory {
        let mut directory = Directory::default();
        for (id, archived_at) in [(OLD, Some(at("10:00"))), (NEW, None)] {
            directory.clusters.insert(
                id,
                NamedCluster {
                    name: "rig".to_owned(),
                    archived_at,
                },
            );
        }
        for (cluster_id, provisioner) in [
            (OLD, Provisioner::Karpenter),
            (NEW, Provisioner::Karpenter),
            (NEW, Provisioner::Luna),
        ] {
            let pool = NamedPool {
                name: "web".to_owned(),
                cluster_id,
                provisioner,
            };
            directory
                .pools
                .insert(cluster_id.pool(provisioner, "web"), pool);
        }
        directory
    }

    #[test]
    fn a_name_stands_for_the_cluster_that_has_it_now() {
        let directory = directory();
        assert_eq!(directory.find_cluster("rig"), Some(NEW));
        assert_eq!(
            directory.find_cluster(&OLD.to_string().to_uppercase()),
            Some(OLD)
        );
        assert_eq!(directory.cluster_key(NEW), "rig");
        assert_eq!(directory.cluster_key(OLD), OLD.to_string());
        assert_ne!(directory.cluster_title(OLD), directory.cluster_title(NEW));
    }

    #[test]
    fn a_pools_name_matches_in_the_chosen_clusters_and_its_key_selects_it_alone() {
        let directory = directory();
        let pools_of = |clusters: &[&str], pool: &str| {
            let places = directory
                .places(&AnyOf::of_texts(clusters), &AnyOf::of_texts([pool]))
                .unwrap();
            Vec::from_iter(places.pools.values().copied())
        };
        assert_eq!(pools_of(&[], "web").len(), 3);
        assert_eq!(pools_of(&["rig"], "web").len(), 2);
        for (id, pool) in &directory.pools {
            assert_eq!(
                pools_of(
                    &[&directory.cluster_key(pool.cluster_id)],
                    &directory.pool_key(*id)
                ),
                [*id]
            );
        }
    }
}
