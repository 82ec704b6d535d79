//! Replaces drifted nodes one at a time, whatever their successors cost.

use foldhash::{HashMap, HashSet};

use crate::domain::plans::solver::model::shape::ShapeId;
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::placing::batch::{Outcome, Trial, try_batch};
use crate::domain::plans::solver::placing::census::host;
use crate::domain::plans::solver::placing::claim::Claim;
use crate::domain::plans::solver::placing::cluster::Cluster;
use crate::domain::plans::solver::placing::node::{NodeId, Presence};
use crate::domain::plans::solver::run::{Hold, Run, Step};
use crate::domain::plans::view::{DisruptionReason, KeptKind};

/// Marks the nodes of these names as drifted, and returns them in the same order.
pub fn mark(cluster: &mut Cluster, names: &[String]) -> Vec<NodeId> {
    let mut by_name = HashMap::default();
    for (id, node) in cluster.nodes.iter() {
        by_name.insert(node.name.as_ref(), id);
    }
    let drifted: Vec<NodeId> = names
        .iter()
        .filter_map(|name| by_name.remove(name.as_str()))
        .collect();
    for &id in &drifted {
        cluster.nodes[id].is_drifted = true;
    }
    drifted
}

pub fn replace_all(run: &mut Run, mut drifted: Vec<NodeId>) {
    let model = run.cluster.model;
    drifted.retain(|id| run.cluster.nodes[*id].presence == Presence::Present);
    let has_no_types = |id: &mut NodeId| {
        let pool = run.cluster.nodes[*id].pool;
        pool.is_some_and(|pool| model.pools[pool].index.types.is_empty())
    };
    run.undecided = drifted.extract_if(.., has_no_types).collect();
    // Empty nodes go first.
    drifted.sort_by_cached_key(|id| !run.cluster.nodes[*id].movable_pods(model).is_empty());

    // A node that cannot go yet may be able to once others have gone.
    let mut homeless = Homeless::default();
    loop {
        let count_before = drifted.len();
        drifted.retain(|id| !replace(run, *id, &mut homeless));
        if drifted.is_empty() || drifted.len() == count_before {
            break;
        }
    }
    if run.cluster.is_out_of_work() {
        run.undecided.extend(drifted);
    } else {
        note_stuck(run, &drifted);
    }
}

/// Returns whether the node has gone.
fn replace(run: &mut Run, id: NodeId, homeless: &mut Homeless) -> bool {
    let model = run.cluster.model;
    let node = &run.cluster.nodes[id];
    if let Some(pool) = node.pool
        && model.pools[pool].settings.replicas.is_some()
    {
        // A static pool replaces a node without asking whether its pods will fit.
        let Some(successor) = run.launch_static(pool) else {
            return false;
        };
        let pods = run.remove(&[id]);
        run.steps.push(Step {
            reason: DisruptionReason::Drifted,
            removed: vec![id],
            launched: vec![successor],
        });
        run.rehouse(pods);
        return true;
    }

    // Karpenter also moves pods to nodes whose own turn is still to come. For a pod that no pool
    // takes, that would only hide on which nodes the rollout gets stuck.
    let pods = node.movable_pods(model);
    let trial = Trial {
        leaving: &[id],
        avoids_drifted: pods.iter().any(|group| homeless.includes(*group, model)),
        ..Trial::PLAIN
    };
    let outcome = try_batch(&mut run.cluster, pods, trial);
    if let Some(group) = outcome.unplaced.first() {
        run.kept
            .insert(id, Hold::no_room(model.workload_of(*group)));
        return false;
    }
    run.replace(DisruptionReason::Drifted, &[id], &outcome);
    true
}

/// Notes the pods that would have no place if the stuck nodes went all the same.
fn note_stuck(run: &mut Run, stuck: &[NodeId]) {
    let together = try_without(run, stuck);
    let mut explained = HashSet::default();
    for &group in &together.unplaced {
        explained.insert(run.cluster.model.workload_of(group));
    }
    run.note_unplaced(&together);

    // Nodes can also hold each other up, as the last nodes of a zone do for a spread.
    for &id in stuck {
        let hold = run.kept.entry(id).or_insert_with(|| {
            let summary = "Its static pool can launch no node in its place.";
            Hold::new(KeptKind::NoRoom, summary)
        });
        let workload = hold.object.as_deref();
        if workload.is_some_and(|workload| !explained.contains(workload)) {
            let alone = try_without(run, &[id]);
            run.note_unplaced(&alone);
        }
    }
}

fn try_without<'a>(run: &mut Run<'a>, leaving: &[NodeId]) -> Outcome<'a> {
    let mut pods = Vec::new();
    for &id in leaving {
        pods.extend(run.cluster.nodes[id].movable_pods(run.cluster.model));
    }
    let trial = Trial {
        leaving,
        avoids_drifted: true,
        explains: true,
        ..Trial::PLAIN
    };
    try_batch(&mut run.cluster, pods, trial)
}

/// Knows which pods no pool would launch a node for, even with no limits and no other pods around.
#[derive(Default)]
struct Homeless(HashMap<ShapeId, bool>);

impl Homeless {
    fn includes<'a>(&mut self, group: GroupId, model: &'a Model<'a>) -> bool {
        let shape = model.groups[group].shape;
        let known = self.0.entry(shape);
        *known.or_insert_with(|| !fits_a_pool(shape, model))
    }
}

fn fits_a_pool<'a>(shape: ShapeId, model: &'a Model<'a>) -> bool {
    for (id, pool) in model.pools.iter() {
        if !pool.serves_pods() {
            continue;
        }
        let claim = Claim::new(id, pool.types.clone(), host(0), model);
        for attempt in &model.shapes[shape].musts {
            let need = &model.needs[attempt.need];
            if claim.refusal_of_need(need).is_none() && claim.choice_with(need, &[]).is_ok() {
                return true;
            }
        }
    }
    false
}
