//! What a change will do, as a pure function of the change and the fleet.

mod blockers;
mod cost;
mod fleet;
mod machines;
mod step;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde_json::Value;

pub use self::{
    fleet::{Fleet, FleetNode, Guard, Hold},
    step::Step,
    view::*,
};
use super::{
    Kind, diff,
    field::FieldPath,
    karpenter::{self, budgets},
    live::Resolved,
    ownership,
};
use crate::domain::{text::count, time::Range};

/// How far ahead the budgets' schedules are followed.
const HORIZON: TimeDelta = TimeDelta::days(8);

/// A change to a template that a cluster has.
pub(super) struct Edit<'a> {
    pub before: &'a Value,
    pub after: &'a Value,
    pub resolved_before: &'a Resolved,
    pub resolved_after: &'a Resolved,
}

/// Why a node is to be replaced.
#[derive(Clone, Debug)]
pub(super) struct Drift {
    pub reason: String,
    pub field: String,
    pub certainty: Likelihood,
    pub detail: String,
    /// `None` where Karpenter's budgets set it, and pods can hold it back.
    pub pace: Option<Pace>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    /// How many go at once, as a budget would say it.
    pub nodes: &'static str,
    pub words: &'static str,
}

impl Drift {
    /// The first that is certain, or else the first.
    pub fn surest(drifts: impl Iterator<Item = Self>) -> Option<Self> {
        drifts.min_by_key(|drift| drift.certainty)
    }
}

impl Step {
    fn drift(&self, node: &FleetNode) -> Option<Drift> {
        let (kind, before) =
            (Kind::named(&self.kind)?, self.before.as_ref().filter(|_| self.governs(node) && !node.is_leaving)?);
        let Some(after) = &self.after else {
            let detail = "Deleting a pool deletes all of its nodes at once".to_owned();
            return kind.is_pool().then(|| Drift {
                reason: "NodePoolDeleted".to_owned(),
                field: "spec".to_owned(),
                certainty: Likelihood::Will,
                detail,
                pace: None,
            });
        };
        let edit =
            Edit { before: &before.manifest, after, resolved_before: &before.resolved, resolved_after: &self.resolved };
        (kind.drift)(&edit, node)
    }

    /// Whether it opens a closed budget for a node that has drifted already.
    fn releases(&self, node: &FleetNode, fleet: &Fleet) -> Option<Drift> {
        let reason = node.drifted.clone().filter(|_| self.is_pool() && self.governs(node) && !node.is_leaving)?;
        let is_closed = |pool: &Value| {
            let now = Range { from: fleet.now, to: fleet.now + TimeDelta::seconds(1) };
            budgets::windows(&budgets::Budget::of_pool(pool), "Drifted", 1, now)
                .first()
                .is_some_and(|window| window.nodes == Some(0))
        };
        (is_closed(&self.before.as_ref()?.manifest) && !is_closed(self.after.as_ref()?)).then(|| Drift {
            reason,
            field: "spec.disruption.budgets".to_owned(),
            certainty: Likelihood::Will,
            detail: "Lets the nodes go that have drifted already".to_owned(),
            pace: None,
        })
    }

    /// Each changed field, with the nodes that it alone would replace.
    fn changes(&self, fleet: &Fleet) -> Vec<Change> {
        let Some((before, after)) = self.before.as_ref().zip(self.after.as_ref()) else { return Vec::new() };
        let Some(kind) = Kind::named(&self.kind) else { return Vec::new() };
        let edit =
            Edit { before: &before.manifest, after, resolved_before: &before.resolved, resolved_after: &self.resolved };
        let change = |path: FieldPath| {
            let alone = with_only(&path, &before.manifest, after);
            let step = Self { after: Some(alone), ..self.clone() };
            let drifts: Vec<_> = fleet
                .nodes
                .iter()
                .filter_map(|node| {
                    self.drift(node).and_then(|_| step.drift(node)).or_else(|| step.releases(node, fleet))
                })
                .collect();
            let surest = Drift::surest(drifts.iter().cloned());
            Change {
                field: kind.field_name(&path),
                nodes: drifts.len() as i64,
                effect: kind.file().map_or_else(
                    || surest.as_ref().map_or("Replaces nothing", |drift| &drift.detail).to_owned(),
                    |file| (file.effect)(&edit, &path),
                ),
                certainty: surest.as_ref().map(|drift| drift.certainty),
                reason: surest.map(|drift| drift.reason),
            }
        };
        // Each one costs a pass over the fleet.
        diff::paths(&before.manifest, after).into_iter().take(100).map(change).collect()
    }
}

/// `before`, with one field as `after` has it. A map that this empties stays, since it differs from an absent one.
fn with_only(path: &FieldPath, before: &Value, after: &Value) -> Value {
    let mut alone = before.clone();
    if let Some(value) = after.pointer(&path.pointer()) {
        path.set(&mut alone, Some(value.clone()));
    } else if let Some((parent, name)) = path.split_last()
        && let Some(Value::Object(fields)) = alone.pointer_mut(&parent.pointer())
    {
        fields.remove(&name.token());
    }
    alone
}

pub fn assess(steps: &[Step], fleet: &Fleet) -> Impact {
    let mut impact = Impact::default();
    let governed: Vec<_> = fleet.nodes.iter().filter(|node| steps.iter().any(|step| step.governs(node))).collect();
    // Karpenter looks at the pool before the class.
    let mut in_order: Vec<_> = steps.iter().collect();
    in_order.sort_by_key(|step| !step.is_pool());
    let drifted: Vec<_> = governed
        .iter()
        .filter_map(|node| {
            Some((
                *node,
                Drift::surest(
                    in_order.iter().filter_map(|step| step.drift(node).or_else(|| step.releases(node, fleet))),
                )?,
            ))
        })
        .collect();
    let nodes: Vec<_> = drifted.iter().filter(|(_, drift)| drift.pace.is_none()).map(|(node, _)| *node).collect();
    let paces: BTreeMap<_, _> =
        drifted.iter().filter_map(|(node, drift)| Some((node.pool.clone(), drift.pace?))).collect();

    impact.blockers = blockers::of(&nodes, fleet);
    for (node, drift) in drifted {
        let blockers = impact.blockers.iter().filter(|blocker| blocker.node_ids.contains(&node.id));
        impact.replaced.push(Replaced {
            node_id: node.id,
            name: node.name.clone(),
            reason: drift.reason,
            field: drift.field,
            certainty: drift.certainty,
            pool: node.pool.clone(),
            instance_type: node.instance_type.clone(),
            capacity_type: node.shape.capacity_type,
            zone: node.zone.clone(),
            pods: node.pods,
            blocked_by: blockers.map(|blocker| blocker.name.clone()).collect(),
        });
    }
    impact.replaced.sort_by_cached_key(|node| (node.blocked_by.is_empty(), node.certainty, node.name.clone()));
    impact.governed_nodes = governed.len() as i64;

    if steps.iter().any(Step::is_file) {
        impact.pools =
            paces.into_iter().map(|(pool, pace)| machines::pace(pool, pace, &impact.replaced, fleet)).collect();
        (impact.machines, impact.cost) = machines::compare(steps, fleet);
    } else {
        let pools = affected_pools(steps, fleet, &governed);
        impact.pools = pools.iter().map(|pool| pool.pace(&impact.replaced, fleet)).collect();
        impact.cost = cost::estimate(&pools, &impact.replaced, fleet);
    }
    impact.max_parallel = impact.pools.iter().map(|pool| pool.max_parallel).sum();
    for step in steps {
        impact.objects.push(ObjectChange {
            kind: step.kind.clone(),
            name: step.name.clone(),
            action: step.action(),
            template_id: step.template_id,
            changes: step.changes(fleet),
            resolved: step.resolved.clone(),
            diff: String::new(),
            command: Kind::named(&step.kind).and_then(Kind::file).map(|file| file.command.to_owned()),
        });
        note_owners(step, &mut impact);
        impact.remarks.extend(remarks(step, steps, fleet));
    }
    impact
}

/// A pool whose own template or class is in the change.
struct AffectedPool<'a> {
    name: &'a str,
    /// `None` if its object is not known.
    before: Option<&'a Value>,
    after: Option<&'a Value>,
    is_deleted: bool,
    nodes: Vec<&'a FleetNode>,
}

fn affected_pools<'a>(steps: &'a [Step], fleet: &'a Fleet, governed: &[&'a FleetNode]) -> Vec<AffectedPool<'a>> {
    let names = governed
        .iter()
        .filter_map(|node| node.pool.as_deref())
        .chain(steps.iter().filter(|step| step.is_pool()).map(|step| step.name.as_str()));
    let pool = |name: &'a str| {
        let step = steps.iter().find(|step| step.is_pool() && step.name == name);
        let live = fleet.live.iter().find(|live| live.pool().is_some() && live.name() == name);
        let before = step.map_or(live, |step| step.before.as_ref()).map(|live| &live.manifest);
        AffectedPool {
            name,
            before,
            after: step.map_or(before, |step| step.after.as_ref()),
            is_deleted: step.is_some_and(|step| step.after.is_none()),
            nodes: fleet.nodes.iter().filter(|node| node.pool.as_deref() == Some(name)).collect(),
        }
    };
    std::collections::BTreeSet::from_iter(names).into_iter().map(pool).collect()
}

impl AffectedPool<'_> {
    fn pace(&self, replaced: &[Replaced], fleet: &Fleet) -> PoolImpact {
        let own: Vec<_> = replaced.iter().filter(|node| node.pool.as_deref() == Some(self.name)).collect();
        let counted = || self.nodes.iter().filter(|node| node.is_initialized);
        let (total, busy) = (counted().count() as i64, counted().filter(|node| node.is_busy).count() as i64);
        let budgets =
            if self.is_deleted { Vec::new() } else { budgets::Budget::of_pool(self.after.unwrap_or(&Value::Null)) };
        let windows = budgets::windows(&budgets, "Drifted", total, Range { from: fleet.now, to: fleet.now + HORIZON });
        let (all, free) = (own.len() as i64, own.iter().filter(|node| node.blocked_by.is_empty()).count() as i64);
        let at_once = |window: &budgets::Window| window.nodes.map_or(all, |nodes| (nodes - busy).clamp(0, all));
        let open = windows.iter().find(|window| at_once(window) > 0);
        let rounds = open.map(|window| (free + at_once(window) - 1) / at_once(window));
        PoolImpact {
            name: self.name.to_owned(),
            nodes: self.nodes.len() as i64,
            replaced: all,
            max_parallel: windows.first().map_or(0, at_once),
            budgets: budgets.iter().map(ToString::to_string).collect(),
            starts_at: open.map(|window| window.from),
            estimated_seconds: rounds.zip(fleet.seconds_per_replacement).map(|(rounds, seconds)| rounds * seconds),
            windows,
            types_before: self.before.map(|pool| cost::fit(pool, self, fleet)),
            types_after: self.after.map(|pool| cost::fit(pool, self, fleet)),
        }
    }
}

fn note_owners(step: &Step, impact: &mut Impact) {
    let Some(before) = &step.before else { return };
    let mut by_hand: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (field, manager) in before.owners_of_changes(step.after.as_ref()) {
        if ownership::is_by_hand(manager) {
            by_hand.entry(manager).or_default().push(field);
        } else {
            impact.conflicts.push(Conflict {
                object: step.title(),
                field,
                manager: manager.to_owned(),
                owner: ownership::product(manager).to_owned(),
            });
        }
    }
    for (manager, fields) in by_hand {
        impact.remarks.push(format!(
            "{} of {} was last set by {manager}. Applying an old file again would undo this change.",
            fields.join(", "),
            step.title()
        ));
    }
}

fn remarks(step: &Step, steps: &[Step], fleet: &Fleet) -> Vec<String> {
    let nodes = fleet.nodes.iter().filter(|node| step.governs(node)).count();
    let mut remarks = Vec::new();
    let waiting =
        fleet.nodes.iter().filter(|node| step.governs(node) && node.drifted.is_some() && !node.is_leaving).count();
    if waiting > 0 {
        remarks.push(format!("{} already has {} marked as drifted.", step.title(), count(waiting, "node")));
    }
    match &step.after {
        None if !step.is_pool() && nodes > 0 => remarks.push(format!(
            "{} stays until its {} have gone, and meanwhile its pools launch nothing.",
            step.title(),
            count(nodes, "node")
        )),
        None => {}
        Some(after) => {
            let is_there = |kind: &str, name: &str| {
                steps.iter().any(|step| step.kind == kind && step.name == name)
                    || fleet.live.iter().any(|live| live.manifest["kind"] == kind && live.name() == name)
            };
            if let Some(class) = karpenter::class_of(after)
                .filter(|class| Kind::named(&class.kind).is_some() && !is_there(&class.kind, &class.name))
            {
                remarks.push(format!(
                    "No {} {} is known in this cluster. Without it, {} launches nothing.",
                    class.kind,
                    class.name,
                    step.title()
                ));
            }
            if let Some(surplus) = after["spec"]["replicas"]
                .as_u64()
                .and_then(|replicas| nodes.checked_sub(replicas as usize))
                .filter(|surplus| *surplus > 0)
            {
                remarks.push(format!(
                    "{} has {} more than its replicas, which Karpenter will remove.",
                    step.title(),
                    count(surplus, "node")
                ));
            }
        }
    }
    remarks
}
