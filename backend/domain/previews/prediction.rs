//! The little of a preview that is later compared with what happened.
//!
//! It is stored as JSON, so a new field needs a default.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::domain::base::ids::NodeId;
use crate::domain::base::money::Money;
use crate::domain::previews::effect::{Fate, NodeSet, Swap};
use crate::domain::previews::view::Impact;

/// What the planner expects to follow a change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Prediction {
    /// The names of the affected pools, and of those in which their pods get new nodes.
    pub pools: Vec<String>,
    /// The nodes that go because of the change. The rollout is over when they have.
    pub going: Vec<NodeId>,
    pub launches: Vec<NodeSet>,
    /// How many of the launches are for pods that will be waiting, and replace no node.
    pub launches_for_waiting_pods: i64,
    /// How many nodes consolidation removes with or without the change.
    pub removed_anyway: i64,
    /// The whole change in cost, with what would happen anyway, since that will be seen too.
    pub change_per_hour: Option<Money>,
    pub currency: Option<String>,
}

impl Prediction {
    /// Returns `None` if the planner was not asked, could not tell, or expects nothing to happen.
    pub fn of(impact: &Impact) -> Option<Self> {
        let effect = impact.effect.as_ref()?;
        let has_fate = |fate| effect.swaps.iter().any(|swap| swap.fate == fate);
        let expects_something = has_fate(Fate::Goes) || has_fate(Fate::Added);
        if impact.is_unknown() || has_fate(Fate::Unknown) || !expects_something {
            return None;
        }

        let mut prediction = Self {
            removed_anyway: effect.cost.anyway_removed_nodes,
            change_per_hour: Money::sum_if_known(effect.swaps.iter().map(Swap::change_per_hour)),
            currency: effect.cost.currency.clone(),
            ..Self::default()
        };
        for node in &impact.replaced {
            if node.fate == Some(Fate::Goes) {
                prediction.going.push(node.node_id);
            }
        }

        let mut pools: BTreeSet<&String> = impact.pools.iter().map(|pool| &pool.name).collect();
        for swap in &effect.swaps {
            for set in &swap.launched {
                pools.insert(&set.pool);
                prediction.launches.push(set.clone());
                if swap.fate == Fate::Added {
                    prediction.launches_for_waiting_pods += set.nodes;
                }
            }
        }
        prediction.pools = pools.into_iter().cloned().collect();
        Some(prediction)
    }
}
