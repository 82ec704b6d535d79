//! Which objects are the same machine. The answer depends only on the objects, never on the order in which they came.

use std::collections::{BTreeMap, HashMap};

use crate::domain::base::ids::ObjectId;
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::object::Object;

/// Sorts objects into machines. In each, the claim comes first if there is one, then the Nodes, oldest first,
/// then its instance, once for each start.
pub fn group<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Vec<Vec<&'a Object>> {
    let mut objects = Vec::from_iter(objects);
    objects.sort_by_key(|object| {
        (
            object.is_instance(),
            !object.is_claim(),
            object.latest.created_at,
            object.id,
        )
    });
    let mut machines: BTreeMap<ObjectId, Vec<&Object>> = BTreeMap::new();
    // The objects that are placed already, each with its machine.
    let mut by_provider_id: HashMap<String, Vec<(&Object, ObjectId)>> = HashMap::new();
    for object in objects {
        let peers = object
            .provider_key()
            .map(|key| by_provider_id.entry(key).or_default());
        let machine = match object.owner {
            _ if object.is_claim() => None,
            Some(owner) if object.is_instance() => machines
                .iter()
                .find(|(_, own)| own.iter().any(|other| other.id == owner))
                .map(|(machine, _)| *machine),
            None if object.is_instance() => peers
                .as_deref()
                .and_then(|peers| machine_of_instance(object, peers)),
            Some(owner) => Some(owner).filter(|owner| machines.contains_key(owner)),
            None => peers
                .as_deref()
                .and_then(|peers| same_machine(object, peers)),
        };
        let machine = machine.unwrap_or(object.id);
        machines.entry(machine).or_default().push(object);
        if let Some(peers) = peers {
            peers.push((object, machine));
        }
    }
    machines.into_values().collect()
}

/// Clouds use ids again, so sharing one makes the same machine only while the lifetimes overlap.
fn same_machine(node: &Object, peers: &[(&Object, ObjectId)]) -> Option<ObjectId> {
    let last_seen = |object: &Object| object.gone.map(|gone| gone.last_seen_at);
    let created_at = node.latest.created_at;
    let claims = peers.iter().filter(|(claim, _)| {
        claim.is_claim()
            && last_seen(claim).is_none_or(|end| created_at <= end)
            && last_seen(node).is_none_or(|end| claim.latest.created_at <= end)
    });
    let claim = claims.min_by_key(|(claim, _)| {
        (
            claim.latest.created_at > created_at,
            (created_at - claim.latest.created_at).abs(),
        )
    });
    // A machine that registers under a second name. An id that names no instance may be a mere placeholder.
    let twin = || {
        // Two Nodes cannot have one name at once, even if the first was seen to go only after the second was made.
        let mut others = peers
            .iter()
            .filter(|(other, _)| !other.is_claim() && other.latest.name != node.latest.name);
        let earlier = others.find(|(other, _)| last_seen(other).is_none_or(|end| created_at < end));
        earlier.filter(|_| classify(&node.latest).instance_id.is_some())
    };
    claim.or_else(twin).map(|(_, machine)| *machine)
}

/// The latest machine with its id whose life overlaps its own.
fn machine_of_instance(instance: &Object, peers: &[(&Object, ObjectId)]) -> Option<ObjectId> {
    let overlapping = peers.iter().filter(|(other, _)| {
        !other.is_instance()
            && other
                .gone
                .is_none_or(|gone| instance.latest.created_at <= gone.at)
            && instance
                .gone
                .is_none_or(|gone| other.latest.created_at <= gone.at)
    });
    overlapping
        .max_by_key(|(other, _)| other.latest.created_at)
        .map(|(_, machine)| *machine)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::ids::ClusterId;
    use crate::domain::kubernetes::snapshot::Snapshot;

    #[test]
    fn overlapping_nodes_of_one_instance_are_one_machine_only_under_two_names() {
        let (cluster, first) = (ClusterId(uuid::Uuid::nil()), Snapshot::machine("a", "i-1"));
        for (name, machines) in [("a", 2), ("b", 1)] {
            let second = Snapshot::machine(name, "i-1").created("11:00");
            let objects = [
                Object::new(cluster, first.gone("11:00:01").header(), &first),
                Object::new(cluster, second.seen("11:00:01").header(), &second),
            ];
            assert_eq!(group(&objects).len(), machines);
        }
    }
}
