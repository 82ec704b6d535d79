//! Says what a plan could not take into account. A note is made only where it bears on the plan.

use std::collections::BTreeSet;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::text::{count, listed};
use crate::domain::base::version::Version;
use crate::domain::plans::solver::model::labels::Key;
use crate::domain::plans::solver::model::release::{NEWEST, OLDEST};
use crate::domain::plans::solver::model::whole::{Group, GroupId, Model};
use crate::domain::plans::solver::placing::node::{Node, Origin, Presence, Purchase};
use crate::domain::plans::solver::run::Run;

/// A note names this many things, and counts the rest.
const MOST_NAMED: usize = 5;

pub fn not_checked(run: &Run) -> Vec<String> {
    let model = run.cluster.model;
    let mut notes = model.scenario.not_checked.clone();
    notes.extend(incomplete_because(run));
    note_static_pools(run, &mut notes);
    note_unknown_pools(run, &mut notes);
    note_pods(run, &mut notes);
    note_launches(run, &mut notes);
    note_unknown_labels(run, &mut notes);

    if let Some(version) = model.scenario.version {
        let Version(major, minor, _) = version;
        let nearest = Version(major, minor, 0).clamp(OLDEST, NEWEST);
        if nearest != Version(major, minor, 0) {
            notes.push(format!(
                "The planner does not know the rules of Karpenter {version}, and used those of \
                 {nearest}."
            ));
        }
    }
    notes
}

/// Why a run does not say what becomes of every node and pod.
pub fn incomplete_because(run: &Run) -> Option<String> {
    if run.cluster.is_out_of_work() {
        return Some(
            "The planner reached its limit of work, so this plan is incomplete.".to_owned(),
        );
    }
    if run.undecided.is_empty() {
        return None;
    }
    Some(format!(
        "No instance types are known, so the plan does not say what would replace {}, or whether \
         the pods would fit.",
        count(run.undecided.len(), "drifted node")
    ))
}

fn note_static_pools(run: &Run, notes: &mut Vec<String>) {
    let cluster = &run.cluster;
    for (id, pool) in cluster.model.pools.iter() {
        let nodes = cluster.usage[id].nodes;
        if let Some(replicas) = pool.settings.replicas
            && nodes != i64::from(replicas)
        {
            notes.push(format!(
                "The static pool {} asks for {}, and the plan leaves it with {nodes}.",
                pool.name(),
                count(replicas, "node")
            ));
        }
    }
}

fn note_unknown_pools(run: &Run, notes: &mut Vec<String>) {
    let mut pools = BTreeSet::new();
    for id in run.cluster.present_nodes() {
        let node = &run.cluster.nodes[id];
        if let Some(source) = node.today()
            && node.pool.is_none()
        {
            pools.extend(source.pool.as_deref());
        }
    }
    if !pools.is_empty() {
        notes.push(format!(
            "No manifest is known for the pool of some nodes, so the plan neither replaces nor \
             consolidates them: {}.",
            some_of(pools)
        ));
    }
}

fn note_pods(run: &Run, notes: &mut Vec<String>) {
    let model = run.cluster.model;
    let moved = moved_groups(run);
    let workloads_where = |holds: fn(&Group) -> bool| -> Option<String> {
        let groups = moved.iter().map(|id| &model.groups[*id]);
        let affected = groups.filter(|group| holds(group));
        let workloads: BTreeSet<_> = affected.map(|group| &*group.source.workload).collect();
        (!workloads.is_empty()).then(|| some_of(workloads))
    };
    if let Some(workloads) = workloads_where(|group| group.source.constraints.is_gated) {
        notes.push(format!(
            "The pods of {workloads} have a scheduling gate, so they were left out."
        ));
    }
    if let Some(workloads) = workloads_where(|group| group.is_for_fargate()) {
        notes.push(format!(
            "The pods of {workloads} run on Fargate, so they and their cost were left out."
        ));
    }
    if let Some(workloads) = workloads_where(|group| group.source.constraints.claims_devices) {
        notes.push(format!(
            "The devices that {workloads} claims by dynamic resource allocation were not checked."
        ));
    }
    if let Some(workloads) = workloads_where(|group| group.has_unknown_volume) {
        notes.push(format!(
            "The zones of the volumes of {workloads} were not checked, since a claim, a volume or \
             a storage class is missing."
        ));
    }
    if let Some(workloads) = workloads_where(|group| group.has_local_volume) {
        notes.push(format!(
            "The pods of {workloads} have volumes on their nodes' own disks. Karpenter moves them \
             as if the volumes could follow, and they may not start again."
        ));
    }
    if let Some(workloads) = workloads_where(|group| !group.source.volume_claims.is_empty()) {
        notes.push(format!(
            "How many volumes one node can attach was not checked, which bears on {workloads}."
        ));
    }
}

/// The groups that were pending, or whose node has gone or was to go.
fn moved_groups(run: &Run) -> BTreeSet<GroupId> {
    let model = run.cluster.model;
    let mut groups = BTreeSet::new();
    for (id, group) in model.groups.iter() {
        if group.source.node.is_none() {
            groups.insert(id);
        }
    }
    for node in run.cluster.nodes.rows() {
        if node.today().is_some() && (node.presence == Presence::Gone || node.is_drifted) {
            groups.extend(node.movable_pods(model));
        }
    }
    groups
}

fn note_launches(run: &Run, notes: &mut Vec<String>) {
    let model = run.cluster.model;
    let mut has_launch = false;
    let mut has_spot = false;
    let mut unpriced = BTreeSet::new();
    let mut guessed = BTreeSet::new();
    for node in run.cluster.nodes.rows() {
        let Origin::Launched(purchase) = &node.origin else {
            continue;
        };
        if node.presence != Presence::Present {
            continue;
        }
        let capacity_type = purchase.offer.source.capacity_type;
        has_launch = true;
        has_spot |= capacity_type == CapacityType::Spot;
        if node.price.paid.is_none() {
            unpriced.insert(format!("{capacity_type} {}", node.type_name));
        }
        if is_size_guessed(node, purchase, model) {
            guessed.insert(node.type_name.as_ref());
        }
    }

    if !unpriced.is_empty() {
        notes.push(format!(
            "No price is known for {}. The cost leaves those nodes out, and the cloud may choose \
             other types.",
            some_of(unpriced.iter().map(String::as_str).collect())
        ));
    }
    if !guessed.is_empty() {
        notes.push(format!(
            "The limit of pods of {} is a guess, and so is the allocatable memory.",
            some_of(guessed)
        ));
    }
    if has_spot {
        let note = "A spot node is priced as the cheapest type that fits. The cloud also weighs \
                    spare capacity, so it may take a dearer one.";
        notes.push(note.to_owned());
    }
    if has_launch {
        let note = "The cloud's spare capacity, quotas, capacity reservations and NodeOverlays \
                    were not checked. The prices are those of the machines, without their disks.";
        notes.push(note.to_owned());
    }
}

fn is_size_guessed(node: &Node, purchase: &Purchase, model: &Model) -> bool {
    node.pool.is_some_and(|pool| {
        let indexed = &model.pools[pool].index.types[purchase.offer.instance_type];
        indexed.source.is_size_guessed
    })
}

/// Notes the labels that a pool or a moved pod asks for, and that the catalogue does not know.
fn note_unknown_labels(run: &Run, notes: &mut Vec<String>) {
    let model = run.cluster.model;
    let mut asked: BTreeSet<Key> = BTreeSet::new();
    for group in moved_groups(run) {
        for attempt in &model.shape_of(group).attempts {
            let requirements = model.needs[attempt.need].requirements.all();
            asked.extend(requirements.iter().map(|allowed| allowed.key));
            let rules = attempt.rules.iter();
            asked.extend(rules.map(|rule| model.territory_of(rule.counter).key));
        }
    }

    let mut unknown = BTreeSet::new();
    for pool in model.pools.rows() {
        for &key in &pool.index.unknown_keys {
            let is_asked = asked.contains(&key) || pool.requirements.get(key).is_some();
            if is_asked && !pool.index.types.is_empty() {
                unknown.insert(format!("`{}`", model.dictionary.key_text(key)));
            }
        }
    }
    if !unknown.is_empty() {
        notes.push(format!(
            "The catalogue does not know {} for every instance type. A requirement on such a \
             label was taken to be met.",
            some_of(unknown.iter().map(String::as_str).collect())
        ));
    }
}

/// As in "a, b and c", or "a, b, c, d, e and 3 more".
fn some_of(names: BTreeSet<&str>) -> String {
    let mut shown: Vec<&str> = names.iter().copied().take(MOST_NAMED).collect();
    let rest = format!("{} more", names.len() - shown.len());
    if names.len() > shown.len() {
        shown.push(&rest);
    }
    listed(&shown)
}
