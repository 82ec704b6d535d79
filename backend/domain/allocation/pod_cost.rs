//! Works out what single pods have cost, from the loads of the nodes that they ran on.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::allocation::load::Load;
use crate::domain::allocation::tally::Tally;
use crate::domain::base::ids::ObjectId;
use crate::domain::base::money::{Amounts, Money};
use crate::domain::base::time::hours;
use crate::domain::costs::answer::Figures;
use crate::domain::costs::resource_figures::ResourceCost;

/// What one pod has cost so far, in all of its life.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct PodCost {
    /// Its share of its nodes, with their disks and fees. Null if it has not held a node that has
    /// a price, or if it has prices in two currencies.
    pub cost: Option<Money>,
    pub currency: Option<String>,
    /// The same for each currency.
    pub costs: Amounts,
    /// Its share of the node-hours that have no price, which `cost` leaves out.
    pub unpriced_hours: f64,
    #[serde(flatten)]
    pub resources: ResourceCost,
}

/// The costs of some pods, which are added up node by node.
pub struct PodCosts {
    /// Each pod's sum for each currency. Time without a price has no currency.
    tallies: HashMap<ObjectId, BTreeMap<Option<String>, Tally>>,
}

impl PodCosts {
    pub fn new(pods: &[ObjectId]) -> Self {
        let tallies = pods.iter().map(|pod| (*pod, BTreeMap::new())).collect();
        Self { tallies }
    }

    pub fn add(&mut self, load: &Load) {
        load.visit_lines(|rates, shares| {
            for share in shares {
                if let Some(during) = share.during.within(rates.line.during)
                    && let Some(by_currency) = self.tallies.get_mut(&share.run.pod)
                {
                    let sum = by_currency.entry(rates.line.currency.clone()).or_default();
                    sum.add(&rates.of_fractions(share.fractions).times(during.seconds()));
                }
            }
        });
    }

    pub fn of(&self, pod: ObjectId) -> PodCost {
        let mut pod_cost = PodCost::default();
        let Some(by_currency) = self.tallies.get(&pod).filter(|sums| !sums.is_empty()) else {
            return pod_cost;
        };

        let mut total = Figures::default();
        for (currency, tally) in by_currency {
            let figures = tally.figures(currency.is_some());
            if let (Some(cost), Some(currency)) = (figures.cost(), currency) {
                pod_cost.costs.add(cost, currency);
            }
            total.add(&figures);
        }

        if let [only] = pod_cost.costs.0.as_slice() {
            pod_cost.cost = Some(only.amount);
            pod_cost.currency = Some(only.currency.clone());
        }
        pod_cost.unpriced_hours = hours(total.unpriced_seconds);
        pod_cost.resources = total.resources.breakdown(pod_cost.cost, total.node_seconds);
        pod_cost
    }
}
