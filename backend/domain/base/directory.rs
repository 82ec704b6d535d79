//! Translates between the names and the ids of clusters and pools.
//!
//! A name is never an identity: an archived cluster's name can be given again, and pools in
//! several clusters share one. So names are resolved here, and all other code goes by id.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use uuid::Uuid;

use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::reserved::NONE;
use crate::domain::base::time::Time;

/// Every cluster and pool, including the archived and deleted ones.
#[derive(Debug, Default)]
pub struct Directory {
    pub clusters: BTreeMap<ClusterId, NamedCluster>,
    pub pools: BTreeMap<PoolId, NamedPool>,
}

/// What the [`Directory`] knows of a cluster.
#[derive(Debug)]
pub struct NamedCluster {
    pub name: String,
    pub archived_at: Option<Time>,
}

/// What the [`Directory`] knows of a pool.
#[derive(Debug)]
pub struct NamedPool {
    pub name: String,
    pub cluster_id: ClusterId,
    pub provisioner: Provisioner,
}

/// The filters `cluster` and `pool` of a query, with ids in the place of names.
#[derive(Clone, Debug, Default)]
pub struct ClustersAndPools {
    pub clusters: AnyOf<ClusterId>,
    pub pools: AnyOf<PoolId>,
}

/// The cluster and the pool that one group of figures is about. Each is set only if the figures
/// are grouped by it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub cluster_id: Option<ClusterId>,
    pub pool_id: Option<PoolId>,
}

impl Directory {
    /// Finds a cluster by its id or name. A name stands for the cluster that has it now, or else
    /// for the one of that name that was archived last.
    pub fn find_cluster(&self, id_or_name: &str) -> Option<ClusterId> {
        if let Ok(uuid) = Uuid::try_parse(id_or_name) {
            let id = ClusterId(uuid);
            return self.clusters.contains_key(&id).then_some(id);
        }

        let namesakes = self
            .clusters
            .iter()
            .filter(|(_, cluster)| cluster.name == id_or_name);
        // `None` sorts first, so a cluster that is not archived wins.
        let (id, _) = namesakes.min_by_key(|(_, cluster)| cluster.archived_at.map(Reverse))?;
        Some(*id)
    }

    /// Resolves the filters `cluster` and `pool` of a query, which may have names and ids.
    pub fn places(&self, clusters: &AnyOf, pools: &AnyOf) -> Result<ClustersAndPools, Invalid> {
        let clusters = self.resolve_clusters(clusters)?;
        let pools = self.resolve_pools(pools, &clusters);
        Ok(ClustersAndPools { clusters, pools })
    }

    /// A mistyped cluster is an error, since an empty list would look like an answer.
    fn resolve_clusters(&self, filter: &AnyOf) -> Result<AnyOf<ClusterId>, Invalid> {
        if filter.asks_for_none() {
            return Err(unknown_cluster(NONE));
        }

        let mut resolved = AnyOf::default();
        for id_or_name in filter.values() {
            let Some(id) = self.find_cluster(id_or_name) else {
                return Err(unknown_cluster(id_or_name));
            };
            resolved.add(Some(id));
        }
        Ok(resolved)
    }

    /// A pool's name matches in each of the chosen clusters.
    fn resolve_pools(&self, filter: &AnyOf, clusters: &AnyOf<ClusterId>) -> AnyOf<PoolId> {
        if !filter.is_set() {
            return AnyOf::default();
        }
        let wanted_ids: Vec<PoolId> = filter
            .values()
            .filter_map(|text| Uuid::try_parse(text).ok())
            .map(PoolId)
            .collect();

        let mut matches = Vec::new();
        for (id, pool) in &self.pools {
            let is_wanted = wanted_ids.contains(id) || filter.admits(&pool.name);
            if is_wanted && clusters.admits(&pool.cluster_id) {
                matches.push(Some(*id));
            }
        }
        if filter.asks_for_none() {
            matches.push(None);
        }
        AnyOf::from_iter(matches)
    }

    /// The clusters in which something that these filters select may have happened.
    pub fn clusters_of(&self, places: &ClustersAndPools) -> Vec<ClusterId> {
        let clusters_of_pools: Vec<ClusterId> = places
            .pools
            .values()
            .filter_map(|pool| self.cluster_of(*pool))
            .collect();
        // A pool that is not known may have come and gone while any cluster was not watched.
        let may_be_anywhere = clusters_of_pools.is_empty() || places.pools.asks_for_none();

        self.clusters
            .keys()
            .filter(|id| places.clusters.admits(id))
            .filter(|id| may_be_anywhere || clusters_of_pools.contains(id))
            .copied()
            .collect()
    }

    pub fn cluster_of(&self, pool: PoolId) -> Option<ClusterId> {
        self.pools.get(&pool).map(|pool| pool.cluster_id)
    }

    /// The cluster's name, or its id if the cluster is not known.
    pub fn cluster_name(&self, id: ClusterId) -> String {
        match self.clusters.get(&id) {
            Some(cluster) => cluster.name.clone(),
            None => id.to_string(),
        }
    }

    /// The pool's name, or its id if the pool is not known.
    pub fn pool_name(&self, id: PoolId) -> String {
        match self.pools.get(&id) {
            Some(pool) => pool.name.clone(),
            None => id.to_string(),
        }
    }

    /// The value of a filter that selects this cluster. That is its name, or its id if the name
    /// has gone to another cluster.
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
        match self.pools.get(&id) {
            Some(pool) if !self.has_namesake(pool) => pool.name.clone(),
            _ => id.to_string(),
        }
    }

    /// The cluster's name for people. If an archived cluster shares it with another, the time of
    /// archiving tells them apart.
    pub fn cluster_title(&self, id: ClusterId) -> String {
        let Some(cluster) = self.clusters.get(&id) else {
            return id.to_string();
        };
        let is_name_shared = self
            .clusters
            .iter()
            .any(|(other_id, other)| *other_id != id && other.name == cluster.name);

        match cluster.archived_at {
            Some(archived_at) if is_name_shared => {
                let archived_at = archived_at.format("%-d %b %Y %H:%M");
                format!("{} (archived {archived_at})", cluster.name)
            }
            _ => cluster.name.clone(),
        }
    }

    /// The pool's name for people. If another pool of its cluster shares it, the provisioner tells
    /// them apart.
    pub fn pool_title(&self, id: PoolId) -> String {
        match self.pools.get(&id) {
            Some(pool) if self.has_namesake(pool) => {
                format!("{} ({})", pool.name, pool.provisioner.label())
            }
            _ => self.pool_name(id),
        }
    }

    /// Whether another provisioner in the pool's cluster has a pool of the same name.
    fn has_namesake(&self, pool: &NamedPool) -> bool {
        Provisioner::ALL
            .iter()
            .filter(|provisioner| **provisioner != pool.provisioner)
            .map(|provisioner| pool.cluster_id.pool(*provisioner, &pool.name))
            .any(|namesake| self.pools.contains_key(&namesake))
    }
}

fn unknown_cluster(id_or_name: &str) -> Invalid {
    let message = format!("no cluster has the name or id \"{id_or_name}\"");
    Invalid::field("cluster", message)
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
            let name = "rig".to_owned();
            directory
                .clusters
                .insert(id, NamedCluster { name, archived_at });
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
            let cluster_key = directory.cluster_key(pool.cluster_id);
            let pool_key = directory.pool_key(*id);
            assert_eq!(pools_of(&[&cluster_key], &pool_key), [*id]);
        }
    }
}
