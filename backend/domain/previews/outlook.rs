//! Reads from the two plans of a preview all that it says about pods, launches and money.

use std::collections::HashSet;

use crate::domain::base::ids::NodeId;
use crate::domain::plans::gate::PlanProblem;
use crate::domain::previews::architectures::new_architectures;
use crate::domain::previews::blame::Blame;
use crate::domain::previews::cost::{self, Anyway};
use crate::domain::previews::effect::{Effect, Fate};
use crate::domain::previews::planning::BothPlans;
use crate::domain::previews::pools::AffectedPool;
use crate::domain::previews::removal::Removal;
use crate::domain::previews::swaps::{self, Fates, Launches};
use crate::domain::previews::widening::spared_nodes;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;

/// What the planner expects of a change.
pub struct Outlook {
    pub plans: BothPlans,
    pub effect: Effect,
    pub problems: Vec<PlanProblem>,
    pub fates: Fates,
    /// The nodes among the removals that the plans show to stay.
    pub spared: HashSet<NodeId>,
}

impl Outlook {
    pub fn of(
        plans: BothPlans,
        pools: &[AffectedPool],
        removals: &[Removal],
        fleet: &Fleet,
    ) -> Self {
        let nodes: Vec<&FleetNode> = pools.iter().flat_map(|pool| pool.nodes.clone()).collect();
        let blame = Blame::of(&plans, pools, fleet);
        let is_doubtful = blame.doubt.is_some();
        let fates = Fates::of(&nodes, removals, &plans, is_doubtful);

        let plan = &plans.with_change.plan;
        let first_price = nodes.iter().find_map(|node| node.price.as_ref());
        let currency = plan.currency.as_deref();
        let currency = currency.or(first_price.map(|price| price.currency.as_str()));

        let mut launches = Launches::default();
        if !is_doubtful {
            launches = Launches::that_differ(&plans);
        }
        let swaps = swaps::swaps(&nodes, &fates, plan, &launches.with_change, currency);
        let plan_anyway = &plans.without_change.plan;
        let anyway = Anyway::of(&nodes, plan_anyway, &launches.without_change, currency);
        let going = nodes
            .iter()
            .filter(|node| fates.of_node(node.id) == Fate::Goes);

        let problems = blame.problems(&plans);
        let effect = Effect {
            cost: cost::effect(&swaps, &anyway, currency, blame.doubt.as_deref()),
            swaps,
            moved_pods: going.map(|node| node.pods).sum(),
            new_architectures: new_architectures(pools, &plans.with_change),
            unchecked_gates: blame.unchecked_gates(&plans, pools),
            started_pods: blame.started_pods,
            waiting_pods: blame.waiting_pods,
            stranded: blame.stranded,
        };
        Self {
            spared: spared_nodes(removals, &plans, is_doubtful),
            plans,
            effect,
            problems,
            fates,
        }
    }
}
