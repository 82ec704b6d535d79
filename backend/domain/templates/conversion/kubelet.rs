//! Moves the kubelet's settings from the pools, where v1beta1 has them, to the classes of v1.
//!
//! Pools that share a class may differ in these settings. They then need a copy of the class each.
//! Drafts are referred to by their indexes here, since the list grows while they are changed.

use serde_json::Value;

use crate::domain::manifests::field::is_blank;
use crate::domain::templates::conversion::class;
use crate::domain::templates::conversion::draft::Draft;
use crate::domain::templates::conversion::pool::{ALPHA_KUBELET, BETA_KUBELET};
use crate::domain::templates::kinds::karpenter::class_reference::class_of;
use crate::domain::templates::kinds::karpenter::ec2_node_class::EC2_NODE_CLASS;

/// A pool, and the settings that were taken out of it.
struct PoolSettings {
    pool: usize,
    kubelet: Option<Value>,
}

/// Which class has been given to the pools that named one class and had the same settings.
struct Assignment {
    named_class: usize,
    kubelet: Option<Value>,
    /// This is `named_class`, or a copy of it.
    class: usize,
}

pub fn move_to_classes(drafts: &mut Vec<Draft>) {
    let mut pools = Vec::new();
    for (pool, draft) in drafts.iter_mut().enumerate() {
        if draft.is_beta_pool() {
            let kubelet = take_settings(draft);
            pools.push(PoolSettings { pool, kubelet });
        }
    }
    // The pools without settings come first, so that they keep the class under its own name.
    pools.sort_by_key(|settings| settings.kubelet.is_some());

    let mut assignments = Vec::new();
    for settings in pools {
        let Some(named_class) = find_named_class(drafts, &settings) else {
            continue;
        };
        let class = choose_class(drafts, &assignments, named_class, &settings);

        let assignment = Assignment {
            named_class,
            kubelet: settings.kubelet,
            class,
        };
        move_settings(drafts, settings.pool, &assignment);
        assignments.push(assignment);
    }
}

/// The field in which the user wrote a pool's settings.
fn field_in_input(pool: &Draft) -> &'static str {
    if pool.was_provisioner() {
        ALPHA_KUBELET
    } else {
        BETA_KUBELET
    }
}

fn take_settings(pool: &mut Draft) -> Option<Value> {
    let kubelet = pool.take_even_if_empty(BETA_KUBELET)?;
    if is_blank(&kubelet) {
        let message = "is empty, and is left out; a pool has no such field in v1";
        pool.note(field_in_input(pool), message);
        return None;
    }
    Some(kubelet)
}

/// Finds the class that a pool names. A pool whose settings have nowhere to go is refused.
fn find_named_class(drafts: &mut [Draft], settings: &PoolSettings) -> Option<usize> {
    let class = class_of(&drafts[settings.pool].manifest)?;
    let found = drafts.iter().position(|draft| {
        draft.manifest["kind"] == class.kind.as_str() && draft.name() == class.name
    });
    if settings.kubelet.is_none() {
        return found;
    }

    let refusal = if class.kind != EC2_NODE_CLASS.name {
        format!(
            "is gone from v1, and an {} has other kubelet settings. \
             Set those there, and remove these",
            class.kind
        )
    } else if found.is_none() {
        format!(
            "belongs to the node class in v1. Supply the class {} together with this pool",
            class.name
        )
    } else {
        return found;
    };
    let pool = &mut drafts[settings.pool];
    pool.refuse(field_in_input(pool), refusal);
    None
}

/// Picks the class that is to have a pool's settings, and makes a copy if none can.
fn choose_class(
    drafts: &mut Vec<Draft>,
    assignments: &[Assignment],
    named_class: usize,
    settings: &PoolSettings,
) -> usize {
    let mut is_taken = false;
    for earlier in assignments {
        if earlier.named_class == named_class {
            if earlier.kubelet == settings.kubelet {
                return earlier.class;
            }
            is_taken = true;
        }
    }
    if !is_taken {
        return named_class;
    }

    let original = &drafts[named_class];
    let name = format!("{}-{}", original.name(), drafts[settings.pool].name());
    let mut copy = Draft::derived_from(original.input, original.manifest.clone());
    copy.set("metadata.name", name);
    drafts.push(copy);
    drafts.len() - 1
}

/// Writes a pool's settings into the class that it was assigned, and makes the pool name that.
fn move_settings(drafts: &mut [Draft], pool: usize, assignment: &Assignment) {
    let Some(kubelet) = &assignment.kubelet else {
        return;
    };
    let was_provisioner = drafts[pool].was_provisioner();

    let class = &mut drafts[assignment.class];
    let class_name = class.name().to_owned();
    let already_in_class = &class.input.value["spec"]["kubelet"];
    let is_conflict = !already_in_class.is_null() && already_in_class != kubelet;

    // The alpha releases switched on IPv6 for metadata when the cluster's DNS had such an address.
    if was_provisioner && has_ipv6_dns(kubelet) && class.get("spec.metadataOptions").is_null() {
        class::keep_metadata_option(class, "httpProtocolIPv6", "enabled".into());
    }
    class.set("spec.kubelet", kubelet.clone());

    let pool = &mut drafts[pool];
    let field = field_in_input(pool);
    if is_conflict {
        let message =
            format!("differs from spec.kubelet of the class {class_name}. Keep one of them");
        pool.refuse(field, message);
    }

    pool.set("spec.template.spec.nodeClassRef.name", class_name.as_str());
    let consequence = if assignment.class == assignment.named_class {
        "it now holds for every pool of that class"
    } else {
        "that is a copy, since its pools' settings differ"
    };
    let message = format!("moved to spec.kubelet of the EC2NodeClass {class_name}; {consequence}");
    pool.note(field, message);
}

fn has_ipv6_dns(kubelet: &Value) -> bool {
    let first_address = kubelet["clusterDNS"][0].as_str();
    first_address.is_some_and(|address| address.contains(':'))
}
