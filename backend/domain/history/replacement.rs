//! Which node replaced which. Karpenter does not say, so this goes by cause and time:
//! it deletes the old claim just after the new one is initialised.

use std::collections::HashSet;

use chrono::TimeDelta;

use super::EndKind;
use crate::domain::{
    ids::{NodeId, PoolId},
    time::Time,
};

/// The longest that a deletion may follow its replacement's readiness.
pub const REACH: TimeDelta = TimeDelta::minutes(5);
/// Nodes that are consolidated into one are deleted together.
const TOGETHER: TimeDelta = TimeDelta::seconds(15);

/// A node that was removed, or one that became ready, for this reason.
#[derive(Clone, Copy, Debug)]
pub struct Party {
    pub id: NodeId,
    pub pool: Option<PoolId>,
    pub reason: EndKind,
    pub at: Time,
}

/// Pairs of an old node and its replacement.
pub fn pair(mut old: Vec<Party>, new: &[Party]) -> Vec<(NodeId, NodeId)> {
    old.sort_by_key(|old| (old.at, old.id));
    let mut taken = HashSet::new();
    let pairs = old.iter().filter_map(|old| {
        let possible = new.iter().filter(|new| {
            let delay = old.at - new.at;
            let shared = old.reason == EndKind::Underutilized && delay <= TOGETHER;
            new.reason == old.reason
                && new.id != old.id
                && (TimeDelta::seconds(-5)..=REACH).contains(&delay)
                && (shared || !taken.contains(&new.id))
        });
        let best = possible
            .min_by_key(|new| (taken.contains(&new.id), new.pool != old.pool, (old.at - new.at).abs(), new.id))?;
        taken.insert(best.id);
        Some((old.id, best.id))
    });
    pairs.collect()
}
