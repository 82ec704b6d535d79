//! What the pools' limits still allow within one batch.

use foldhash::HashMap;

use crate::domain::plans::solver::model::pool::PoolId;
use crate::domain::plans::solver::model::types::TypeSet;
use crate::domain::plans::solver::placing::cluster::Cluster;
use crate::domain::plans::solver::placing::limits::Usage;
use crate::domain::plans::solver::placing::node::NodeId;

#[derive(Default)]
pub struct Allowance<'a> {
    /// The usage of the pools for which it is not simply that of their nodes.
    usage: HashMap<PoolId, Usage<'a>>,
}

impl<'a> Allowance<'a> {
    /// The nodes that a batch replaces do not count against its limits. But a pool that is above a
    /// limit with them launches nothing, so for such a pool they do.
    pub fn before_removing(leaving: &[NodeId], cluster: &Cluster<'a>) -> Self {
        let mut allowance = Self::default();
        for pool in leaving.iter().filter_map(|id| cluster.nodes[*id].pool) {
            let usage = &cluster.usage[pool];
            if usage.is_above_a_limit(&cluster.model.pools[pool]) {
                allowance.usage.insert(pool, usage.clone());
            }
        }
        allowance
    }

    pub fn usage_of<'s>(&'s self, pool: PoolId, cluster: &'s Cluster<'a>) -> &'s Usage<'a> {
        self.usage.get(&pool).unwrap_or(&cluster.usage[pool])
    }

    /// See [`Usage::keep_within_limits`].
    pub fn keep_within_limits(
        &self,
        types: &mut TypeSet,
        pool: PoolId,
        cluster: &Cluster<'a>,
    ) -> Option<usize> {
        let model = cluster.model;
        let usage = self.usage_of(pool, cluster);
        usage.keep_within_limits(types, &model.pools[pool], model.release)
    }

    pub fn reserve(&mut self, types: &TypeSet, pool_id: PoolId, cluster: &Cluster<'a>) {
        let pool = &cluster.model.pools[pool_id];
        if pool.settings.limits.is_empty() {
            return;
        }
        let usage = self.usage.entry(pool_id);
        let usage = usage.or_insert_with(|| cluster.usage[pool_id].clone());
        usage.reserve(types, pool);
    }
}
