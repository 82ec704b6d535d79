//! What a collector would see of one simulated machine.

use super::life::Life;
use crate::domain::{
    cluster::Resource,
    node::{Condition, Snapshot},
    observation::{Content, Sighting},
    time::Time,
};

pub fn of(life: &Life) -> Vec<Sighting> {
    let sighting = |at: Time, node: &Snapshot, deleted| Sighting {
        resource: Resource::Nodes,
        uid: format!("node-{:x}", life.serial),
        version: at.timestamp().unsigned_abs(),
        at,
        deleted,
        content: Content::Node(Box::new(node.clone())),
    };
    let mut node = life.node();
    let registered = sighting(node.created_at, &node, false);
    let ready_at = life.requested_at + life.boot;
    node.conditions
        .insert("Ready".to_owned(), Condition { holds: Some(true), since: Some(ready_at), ..Condition::default() });
    vec![registered, sighting(ready_at, &node, false), sighting(life.gone_at, &node, true)]
}
