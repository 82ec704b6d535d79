//! Finds the processor architectures that a change brings into its pools. The planner does not know
//! which of them the pods' images are built for.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::previews::planning::Side;
use crate::domain::previews::pools::AffectedPool;
use crate::domain::scheduling::requirement::Requirement;

const ARCH_LABEL: &str = "kubernetes.io/arch";
const ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];

/// The architectures that no node of a pool has, and that its requirements newly allow or the plan
/// launches in it.
pub fn new_architectures(pools: &[AffectedPool], side: &Side) -> Vec<String> {
    let mut all_new = BTreeSet::new();
    for pool in pools {
        let mut new = BTreeSet::new();
        if let (Some(before), Some(after)) = (pool.before, pool.after) {
            new.extend(allowed_by(after).difference(&allowed_by(before)));
        }

        let labels = pool
            .nodes
            .iter()
            .filter_map(|node| node.labels.get(ARCH_LABEL));
        let present: BTreeSet<&str> = labels.map(String::as_str).collect();
        if !present.is_empty() {
            new.extend(launched_in(pool.name, side));
        }
        all_new.extend(new.difference(&present).map(|name| (*name).to_owned()));
    }
    all_new.into_iter().collect()
}

fn allowed_by(pool: &Value) -> BTreeSet<&'static str> {
    let requirements = Requirement::of_pool(pool);
    let mut names = BTreeSet::from(ARCHITECTURES);
    names.retain(|name| Requirement::all_admit(&requirements, ARCH_LABEL, name));
    names
}

fn launched_in<'a>(pool_name: &str, side: &'a Side) -> BTreeSet<&'a str> {
    let Some(pool) = side.pool(pool_name) else {
        return BTreeSet::new();
    };
    let launches = side.plan.launches.iter();
    let in_pool = launches.filter(|launch| launch.pool == pool_name);
    let type_names: BTreeSet<&String> = in_pool.map(|launch| &launch.instance_type).collect();

    let mut names = BTreeSet::new();
    for machine in &pool.types.types {
        if type_names.contains(&machine.name) {
            names.extend(machine.labels.get(ARCH_LABEL).map(String::as_str));
        }
    }
    names
}
