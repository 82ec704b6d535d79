//! Finds the objects that stand for the same machine.
//!
//! The answer depends only on the objects, never on the order in which they were seen.

use std::collections::{BTreeMap, HashMap};

use crate::domain::base::ids::ObjectId;
use crate::domain::base::time::Time;
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::object::Object;

/// The objects of each machine, by the id of its first object.
type Machines<'a> = BTreeMap<ObjectId, Vec<&'a Object>>;

/// An object that has been given its machine, and that has the provider id of the one in question.
struct Peer<'a> {
    object: &'a Object,
    machine: ObjectId,
}

/// Sorts objects into machines. In each, the claim comes first if there is one, then the Nodes,
/// oldest first, and then the instance, once for each start.
pub fn group<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Vec<Vec<&'a Object>> {
    // In this order, each object comes after all those that it could belong to.
    let mut objects = Vec::from_iter(objects);
    objects.sort_by_key(|object| {
        (
            object.is_instance(),
            !object.is_claim(),
            object.latest.created_at,
            object.id,
        )
    });

    let mut machines = Machines::new();
    let mut peers_by_provider_id: HashMap<String, Vec<Peer>> = HashMap::new();
    for object in objects {
        let mut no_peers = Vec::new();
        let peers = match object.provider_key() {
            Some(key) => peers_by_provider_id.entry(key).or_default(),
            None => &mut no_peers,
        };

        let machine = existing_machine(object, &machines, peers).unwrap_or(object.id);
        machines.entry(machine).or_default().push(object);
        peers.push(Peer { object, machine });
    }
    machines.into_values().collect()
}

/// The machine that an object belongs to. Returns `None` if it is the first of a new one.
fn existing_machine(object: &Object, machines: &Machines, peers: &[Peer]) -> Option<ObjectId> {
    if object.is_claim() {
        return None;
    }
    if object.is_instance() {
        return match object.owner {
            Some(node) => machine_containing(node, machines),
            None => machine_of_instance(object, peers),
        };
    }
    match object.owner {
        Some(claim) => machines.contains_key(&claim).then_some(claim),
        None => machine_of_claim(object, peers).or_else(|| machine_of_other_name(object, peers)),
    }
}

fn machine_containing(id: ObjectId, machines: &Machines) -> Option<ObjectId> {
    for (machine, objects) in machines {
        if objects.iter().any(|object| object.id == id) {
            return Some(*machine);
        }
    }
    None
}

/// The machine of the claim that has a Node's provider id. Clouds use ids again, so sharing one
/// makes the same machine only while the lifetimes overlap.
fn machine_of_claim(node: &Object, peers: &[Peer]) -> Option<ObjectId> {
    let created_at = node.latest.created_at;
    let overlapping = peers.iter().filter(|peer| {
        let claim = peer.object;
        claim.is_claim()
            && created_at <= last_seen_at(claim)
            && claim.latest.created_at <= last_seen_at(node)
    });

    // The last claim before the Node wins, or else the first one after it.
    let nearest = overlapping.min_by_key(|peer| {
        let lead = created_at - peer.object.latest.created_at;
        let is_after_node = peer.object.latest.created_at > created_at;
        (is_after_node, lead.abs())
    })?;
    Some(nearest.machine)
}

/// The machine that a Node belongs to if that has registered before, under another name.
fn machine_of_other_name(node: &Object, peers: &[Peer]) -> Option<ObjectId> {
    // Two Nodes cannot have one name at once, even if the first was seen to go only after the
    // second was made.
    let earlier = peers.iter().find(|peer| {
        let other = peer.object;
        !other.is_claim()
            && other.latest.name != node.latest.name
            && node.latest.created_at < last_seen_at(other)
    })?;

    // A provider id that names no instance may be a mere placeholder.
    let names_an_instance = classify(&node.latest).instance_id.is_some();
    names_an_instance.then_some(earlier.machine)
}

/// The latest machine that has an instance's provider id, and whose life overlaps the instance's.
fn machine_of_instance(instance: &Object, peers: &[Peer]) -> Option<ObjectId> {
    let overlapping = peers.iter().filter(|peer| {
        let other = peer.object;
        !other.is_instance()
            && instance.latest.created_at <= gone_at(other)
            && other.latest.created_at <= gone_at(instance)
    });
    let latest = overlapping.max_by_key(|peer| peer.object.latest.created_at)?;
    Some(latest.machine)
}

/// The earliest that an object can have ended, or the end of time while it exists.
fn last_seen_at(object: &Object) -> Time {
    object.gone.map_or(Time::MAX_UTC, |gone| gone.last_seen_at)
}

/// The latest that an object can have ended, or the end of time while it exists.
fn gone_at(object: &Object) -> Time {
    object.gone.map_or(Time::MAX_UTC, |gone| gone.at)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::ids::ClusterId;
    use crate::domain::kubernetes::snapshot::Snapshot;

    #[test]
    fn overlapping_nodes_of_one_instance_are_one_machine_only_under_two_names() {
        let cluster = ClusterId(uuid::Uuid::nil());
        let first = Snapshot::machine("a", "i-1");
        for (second_name, machines) in [("a", 2), ("b", 1)] {
            let second = Snapshot::machine(second_name, "i-1").created("11:00");
            let objects = [
                Object::new(cluster, first.gone("11:00:01").header(), &first),
                Object::new(cluster, second.seen("11:00:01").header(), &second),
            ];
            assert_eq!(group(&objects).len(), machines);
        }
    }
}
