//! Describes where a run has ended, as the [`Plan`] that users get.

use std::collections::BTreeMap;
use std::mem;

use foldhash::HashSet;
use rust_decimal::Decimal;

use crate::domain::base::money::Money;
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::notes::{incomplete_because, not_checked};
use crate::domain::plans::solver::placing::node::{Node, NodeId, Origin, Presence, Purchase};
use crate::domain::plans::solver::run::Run;
use crate::domain::plans::view::{
    Disruption, KeptNode, LaterBatches, Launch, LimitUse, Placement, Plan, PoolOutlook,
    WorkloadPods,
};

pub fn plan_of(mut run: Run) -> Plan {
    let model = run.cluster.model;
    let mut plan = Plan {
        steps: steps(&run),
        stateful_moved_to_spot: stateful_moved_to_spot(&run),
        pools: pool_outlooks(&run),
        currency: model.scenario.currency.clone(),
        incomplete_because: incomplete_because(&run),
        not_checked: not_checked(&run),
        ..Plan::default()
    };

    let mut staying = Bill::default();
    let mut removed = Bill::default();
    let mut launched = Bill::default();
    for node in run.cluster.nodes.rows() {
        let is_present = node.presence == Presence::Present;
        match &node.origin {
            Origin::Today(_) if is_present => {
                staying.add(node);
                plan.placements.extend(placements(node, model));
            }
            Origin::Today(_) => {
                removed.add(node);
                plan.removed.push(node.name.to_string());
            }
            Origin::Launched(purchase) if is_present => {
                launched.add(node);
                plan.launches.push(launch(node, purchase, model));
            }
            Origin::Launched(_) => {}
        }
    }

    let before = staying.and(removed);
    let after = staying.and(launched);
    plan.price_per_hour_before = before.total();
    plan.price_per_hour_after = after.total();
    plan.unpriced_before = before.unpriced;
    plan.unpriced_after = after.unpriced;
    if removed.unpriced == 0 && launched.unpriced == 0 && run.undecided.is_empty() {
        plan.change_per_hour = Some(Money::from(launched.sum - removed.sum));
    }

    for (id, hold) in mem::take(&mut run.kept) {
        plan.kept.push(KeptNode {
            node: run.cluster.nodes[id].name.to_string(),
            kind: hold.kind,
            object: hold.object,
            summary: hold.summary,
        });
    }
    plan.unschedulable = mem::take(&mut run.unschedulable).into_values().collect();
    add_later_batches(&mut plan, run);
    plan
}

/// Goes on with the pending pods that the first batch has left over, to tell those that only wait
/// from those that fit nowhere.
fn add_later_batches(plan: &mut Plan, mut run: Run) {
    let pending = mem::take(&mut run.left_pending);
    let first_new_node = run.cluster.nodes.len();
    let left_over = by_workload(&pending, run.cluster.model);
    run.rehouse(pending);

    let mut later_pods = 0;
    for entry in &mut plan.unschedulable {
        let Ok(position) = left_over.binary_search_by(|own| own.workload.cmp(&entry.workload))
        else {
            continue;
        };
        entry.later_pods = left_over[position].pods;
        if let Some(at_the_end) = run.unschedulable.remove(entry.workload.as_str()) {
            entry.later_pods -= at_the_end.pods;
            entry.reasons = at_the_end.reasons;
        }
        later_pods += entry.later_pods;
    }

    let new_nodes = &run.cluster.nodes.rows()[first_new_node..];
    if later_pods > 0 {
        plan.later = Some(LaterBatches {
            pods: later_pods,
            launches: new_nodes.len() as u32,
            price_per_hour: Money::sum_if_known(new_nodes.iter().map(|node| node.price.paid)),
        });
    }
}

/// What some machines cost by the hour.
#[derive(Clone, Copy, Default)]
struct Bill {
    sum: Decimal,
    priced: u32,
    unpriced: u32,
}

impl Bill {
    fn add(&mut self, node: &Node) {
        match node.price.paid {
            Some(price) => {
                self.sum += price.decimal();
                self.priced += 1;
            }
            None => self.unpriced += 1,
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            sum: self.sum + other.sum,
            priced: self.priced + other.priced,
            unpriced: self.unpriced + other.unpriced,
        }
    }

    /// No machines cost nothing, but machines without any price cost an unknown amount.
    fn total(self) -> Option<Money> {
        let is_known = self.priced > 0 || self.unpriced == 0;
        is_known.then(|| Money::from(self.sum))
    }
}

fn launch<'a>(node: &Node<'a>, purchase: &Purchase<'a>, model: &Model<'a>) -> Launch {
    let mut requested = purchase.daemons.clone();
    for &group in &node.pods {
        requested.add(&model.shape_of(group).size);
    }
    let offering = purchase.offer.source;
    let pool = node.pool.map(|pool| model.pools[pool].name());
    let zones_allowed = purchase.zones_allowed.iter();
    Launch {
        name: node.name.to_string(),
        pool: pool.unwrap_or_default().to_owned(),
        instance_type: node.type_name.to_string(),
        capacity_type: offering.capacity_type,
        zone: offering.zone.clone(),
        zones_allowed: zones_allowed.map(|zone| (*zone).to_owned()).collect(),
        instance_type_options: purchase.type_options as u32,
        pods: node.pods.len() as u32,
        workloads: by_workload(&node.pods, model),
        requested_cpu_millis: requested.cpu,
        requested_memory_bytes: requested.memory,
        price_per_hour: node.price.paid,
        most_per_hour: purchase.dearest.and_then(|offer| offer.source.price.paid),
    }
}

fn placements(node: &Node, model: &Model) -> Vec<Placement> {
    let mut arrived = node.pods.clone();
    arrived.retain(|group| model.groups[*group].source.node.as_deref() != Some(&node.name));

    let mut placements = Vec::new();
    for WorkloadPods { workload, pods } in by_workload(&arrived, model) {
        placements.push(Placement {
            node: node.name.to_string(),
            workload,
            pods,
        });
    }
    placements
}

fn by_workload(pods: &[GroupId], model: &Model) -> Vec<WorkloadPods> {
    let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
    for &group in pods {
        *counts.entry(model.workload_of(group)).or_default() += 1;
    }
    let mut workloads = Vec::new();
    for (workload, pods) in counts {
        let workload = workload.to_owned();
        workloads.push(WorkloadPods { workload, pods });
    }
    workloads
}

fn steps(run: &Run) -> Vec<Disruption> {
    let names = |ids: &[NodeId]| {
        let nodes = ids.iter().map(|id| &run.cluster.nodes[*id]);
        nodes.map(|node| node.name.to_string()).collect()
    };
    let mut steps = Vec::new();
    for step in &run.steps {
        steps.push(Disruption {
            reason: step.reason,
            removed: names(&step.removed),
            launched: names(&step.launched),
        });
    }
    steps
}

fn stateful_moved_to_spot(run: &Run) -> Vec<WorkloadPods> {
    let model = run.cluster.model;
    let mut not_spot_today = HashSet::default();
    for node in run.cluster.nodes.rows() {
        if node.today().is_some() && !node.is_spot() {
            not_spot_today.insert(node.name.as_ref());
        }
    }

    let mut moved = Vec::new();
    for id in run.cluster.present_nodes() {
        let node = &run.cluster.nodes[id];
        if !node.is_spot() {
            continue;
        }
        for &pod in &node.pods {
            let group = &model.groups[pod];
            let is_stateful =
                group.source.is_of_stateful_set() || !group.source.volume_claims.is_empty();
            let former_node = group.source.node.as_deref();
            if is_stateful && former_node.is_some_and(|name| not_spot_today.contains(name)) {
                moved.push(pod);
            }
        }
    }
    by_workload(&moved, model)
}

fn pool_outlooks(run: &Run) -> Vec<PoolOutlook> {
    let mut outlooks = Vec::new();
    for (id, pool) in run.cluster.model.pools.iter() {
        let mut instance_types = Vec::new();
        if pool.lacking_variety(&pool.types).is_none() {
            for position in pool.types.ones() {
                instance_types.push(pool.index.types[position].source.name.clone());
            }
        }
        let mut limits = Vec::new();
        for limit in &pool.settings.limits {
            limits.push(LimitUse {
                resource: limit.resource.clone(),
                limit: limit.amount,
                used_before: run.usage_before[id].of(limit),
                used_after: run.cluster.usage[id].of(limit),
            });
        }
        outlooks.push(PoolOutlook {
            pool: pool.name().to_owned(),
            known_types: pool.index.types.len() as u32,
            instance_types,
            limits,
        });
    }
    outlooks
}
