//! What keeps a node from being replaced.

use std::collections::BTreeMap;

use super::{Blocker, BlockerKind, Fleet, FleetNode, Hold};
use crate::domain::time::{Time, parse_go_duration};

impl Hold {
    fn is_in_force(&self, now: Time) -> bool {
        match self.annotation.split_once('=') {
            Some(("karpenter.sh/do-not-disrupt" | "karpenter.sh/do-not-evict", "true")) => true,
            Some(("karpenter.sh/do-not-disrupt", length)) => {
                parse_go_duration(length).is_some_and(|length| self.since.is_none_or(|since| now - since < length))
            }
            _ => false,
        }
    }
}

pub(super) fn of(nodes: &[&FleetNode], fleet: &Fleet) -> Vec<Blocker> {
    let mut blockers = BTreeMap::new();
    for node in nodes {
        let own = node
            .is_held
            .then(|| (BlockerKind::DoNotDisrupt, &node.name, "The Node has karpenter.sh/do-not-disrupt".to_owned()));
        let holds = node.holds.iter().filter(|hold| hold.is_in_force(fleet.now));
        let holds =
            holds.map(|hold| (BlockerKind::DoNotDisrupt, &hold.pod, format!("The pod has {}", hold.annotation)));
        let guards = fleet.guards.iter().filter(|guard| guard.node_names.contains(&node.name));
        let guards =
            guards.map(|guard| (BlockerKind::PodDisruptionBudget, &guard.name, "It allows 0 disruptions".to_owned()));
        for (kind, name, detail) in guards.chain(holds).filter(|_| !node.has_deadline).chain(own) {
            let blocker = blockers.entry((kind, name)).or_insert_with(|| Blocker {
                kind,
                name: name.clone(),
                detail,
                node_ids: Vec::new(),
            });
            blocker.node_ids.push(node.id);
        }
    }
    blockers.into_values().collect()
}
