//! Holds a pool to its limits.

use crate::domain::plans::pool_settings::{Limit, NODES};
use crate::domain::plans::solver::model::pool::Pool;
use crate::domain::plans::solver::model::release::Release;
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::types::TypeSet;

/// The capacity that counts against a pool's limits.
#[derive(Clone, Debug, Default)]
pub struct Usage<'a> {
    pub capacity: Size<'a>,
    pub nodes: i64,
}

impl<'a> Usage<'a> {
    pub fn of(&self, limit: &Limit) -> i64 {
        if limit.resource == NODES {
            self.nodes
        } else {
            self.capacity.get(&limit.resource)
        }
    }

    pub fn is_above_a_limit(&self, pool: &Pool) -> bool {
        let mut limits = pool.settings.limits.iter();
        limits.any(|limit| self.of(limit) > limit.amount)
    }

    /// Takes the types out of a set that would bring the pool above a limit. Returns the position
    /// of the last limit that took any out.
    pub fn keep_within_limits(
        &self,
        types: &mut TypeSet,
        pool: &Pool,
        release: Release,
    ) -> Option<usize> {
        let mut binding = None;
        for (position, limit) in pool.settings.limits.iter().enumerate() {
            let left = limit.amount.saturating_sub(self.of(limit));
            let is_out_of_nodes = limit.resource == NODES && left == 0;
            let is_stopped = is_out_of_nodes && release.stops_at_node_limit;
            for instance_type in types.clone().ones() {
                let capacity = &pool.index.types[instance_type].capacity;
                if is_stopped || capacity.get(&limit.resource) > left {
                    types.remove(instance_type);
                    binding = Some(position);
                }
            }
        }
        binding
    }

    /// Charges a new claim as the largest of its types, since the cloud may launch that one.
    /// Karpenter does not count it against `limits.nodes`.
    pub fn reserve(&mut self, types: &TypeSet, pool: &Pool<'a>) {
        let mut largest = Size::default();
        for instance_type in types.ones() {
            largest.combine(&pool.index.types[instance_type].capacity, i64::max);
        }
        self.capacity.add(&largest);
    }
}
