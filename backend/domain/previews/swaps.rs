//! Sorts the affected pools' nodes into sets by what the plan does with them, and gives each set
//! the launches that take its pods.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::NodeId;
use crate::domain::base::money::Money;
use crate::domain::plans::view::{KeptKind, Launch, Plan};
use crate::domain::previews::effect::{Fate, NodeSet, Swap};
use crate::domain::previews::planning::BothPlans;
use crate::domain::previews::removal::Removal;
use crate::domain::templates::fleet_node::FleetNode;

/// What becomes of each node. A node that is not listed stays.
#[derive(Default)]
pub struct Fates(HashMap<NodeId, Fate>);

impl Fates {
    /// If the plan `is_doubtful`, only that the nodes in `removals` may go is known.
    pub fn of(
        nodes: &[&FleetNode],
        removals: &[Removal],
        plans: &BothPlans,
        is_doubtful: bool,
    ) -> Self {
        let mut fates = HashMap::new();
        if is_doubtful {
            for removal in removals {
                fates.insert(removal.node.id, Fate::Unknown);
            }
            return Self(fates);
        }

        let plan = &plans.with_change.plan;
        let removed: HashSet<&String> = plan.removed.iter().chain(&plans.deleted).collect();
        let drifted: HashSet<&String> = plans.task.replace.iter().collect();
        let without_room = plan
            .kept
            .iter()
            .filter(|kept| kept.kind == KeptKind::NoRoom);
        let without_room: HashSet<&String> = without_room.map(|kept| &kept.node).collect();

        // A node that is on its way out already goes with or without the change.
        for node in nodes.iter().filter(|node| !node.is_leaving) {
            if removed.contains(&node.name) {
                fates.insert(node.id, Fate::Goes);
            } else if drifted.contains(&node.name) && without_room.contains(&node.name) {
                fates.insert(node.id, Fate::CannotMove);
            }
        }
        Self(fates)
    }

    pub fn of_node(&self, node: NodeId) -> Fate {
        self.0.get(&node).copied().unwrap_or(Fate::Stays)
    }
}

/// What the nodes of one set share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SetKey<'a> {
    pool: &'a str,
    capacity_type: Option<CapacityType>,
    instance_type: Option<&'a str>,
    is_unpriced: bool,
}

impl<'a> SetKey<'a> {
    fn of_launch(launch: &'a Launch) -> Self {
        Self {
            pool: &launch.pool,
            capacity_type: Some(launch.capacity_type),
            instance_type: Some(&launch.instance_type),
            is_unpriced: launch.price_per_hour.is_none(),
        }
    }

    fn empty_set(self) -> NodeSet {
        NodeSet {
            pool: self.pool.to_owned(),
            instance_type: self.instance_type.map(str::to_owned),
            capacity_type: self.capacity_type,
            nodes: 0,
            per_hour: Some(Money::default()),
            most_per_hour: Some(Money::default()),
        }
    }
}

impl NodeSet {
    fn add(&mut self, per_hour: Option<Money>, most_per_hour: Option<Money>) {
        self.nodes += 1;
        self.per_hour = Money::sum_if_known([self.per_hour, per_hour]);
        self.most_per_hour = Money::sum_if_known([self.most_per_hour, most_per_hour.or(per_hour)]);
    }
}

/// Swaps are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SwapKey<'a> {
    fate: Fate,
    today: Option<SetKey<'a>>,
}

const ADDED: SwapKey = SwapKey {
    fate: Fate::Added,
    today: None,
};

#[derive(Default)]
struct SwapSets<'a> {
    today: Option<NodeSet>,
    launched: BTreeMap<SetKey<'a>, NodeSet>,
}

/// The launches of both plans, without those that both make for waiting pods.
#[derive(Default)]
pub struct Launches<'a> {
    pub with_change: Vec<&'a Launch>,
    pub without_change: Vec<&'a Launch>,
}

impl<'a> Launches<'a> {
    pub fn that_differ(plans: &'a BothPlans) -> Self {
        let mut launches = Self::default();
        let mut for_waiting_pods: BTreeMap<SetKey, Vec<&Launch>> = BTreeMap::new();
        let replacements = replacement_names(&plans.without_change.plan);
        for launch in &plans.without_change.plan.launches {
            if replacements.contains(&launch.name) {
                launches.without_change.push(launch);
            } else {
                let alike = for_waiting_pods.entry(SetKey::of_launch(launch));
                alike.or_default().push(launch);
            }
        }

        let replacements = replacement_names(&plans.with_change.plan);
        for launch in &plans.with_change.plan.launches {
            let mut twin = None;
            if !replacements.contains(&launch.name) {
                let alike = for_waiting_pods.get_mut(&SetKey::of_launch(launch));
                twin = alike.and_then(Vec::pop);
            }
            if twin.is_none() {
                launches.with_change.push(launch);
            }
        }
        let unmatched = for_waiting_pods.into_values().flatten();
        launches.without_change.extend(unmatched);
        launches
    }
}

fn replacement_names(plan: &Plan) -> HashSet<&String> {
    plan.steps.iter().flat_map(|step| &step.launched).collect()
}

/// A node's hourly price, if it has one in this currency.
pub fn price_in(currency: Option<&str>, node: &FleetNode) -> Option<Money> {
    let price = node.price.as_ref()?;
    (Some(price.currency.as_str()) == currency).then_some(price.amount)
}

/// One swap for each set of like nodes. `launches` are those of `plan` that are to be shown.
pub fn swaps(
    nodes: &[&FleetNode],
    fates: &Fates,
    plan: &Plan,
    launches: &[&Launch],
    currency: Option<&str>,
) -> Vec<Swap> {
    let mut sets_by_swap: BTreeMap<SwapKey, SwapSets> = BTreeMap::new();
    let mut swap_by_name: HashMap<&str, SwapKey> = HashMap::new();
    for node in nodes {
        let price = price_in(currency, node);
        let set = SetKey {
            pool: node.pool.as_deref().unwrap_or_default(),
            capacity_type: node.shape.capacity_type,
            instance_type: node.instance_type.as_deref(),
            is_unpriced: price.is_none(),
        };
        let swap = SwapKey {
            fate: fates.of_node(node.id),
            today: Some(set),
        };
        let sets = sets_by_swap.entry(swap).or_default();
        let today = sets.today.get_or_insert_with(|| set.empty_set());
        today.add(price, None);
        if swap.fate == Fate::Goes {
            swap_by_name.insert(&node.name, swap);
        }
    }

    // A launch belongs to the first node that its step removes, which may itself be a launch.
    for step in &plan.steps {
        let mut removed = step.removed.iter();
        if let Some(&swap) = removed.find_map(|name| swap_by_name.get(name.as_str())) {
            for name in &step.launched {
                swap_by_name.insert(name, swap);
            }
        }
    }
    for launch in launches {
        let swap = swap_by_name.get(launch.name.as_str()).copied();
        let sets = sets_by_swap.entry(swap.unwrap_or(ADDED)).or_default();
        let set = SetKey::of_launch(launch);
        let launched = sets.launched.entry(set).or_insert_with(|| set.empty_set());
        launched.add(launch.price_per_hour, launch.most_per_hour);
    }

    let mut swaps = Vec::new();
    for (key, sets) in sets_by_swap {
        swaps.push(Swap {
            fate: key.fate,
            today: sets.today,
            launched: sets.launched.into_values().collect(),
        });
    }
    swaps
}
