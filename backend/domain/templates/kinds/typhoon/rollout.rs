//! What Terraform does to a module's workers when an argument changes, by platform and release.
//!
//! The lists here name [worker settings](Module::for_workers), and not variables.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::manifests::field::{FieldPath, Step};
use crate::domain::templates::drift::{Drift, Edit, Likelihood, Pace};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::typhoon::machines;
use crate::domain::templates::kinds::typhoon::module::{KIND_NAME, Module};
use crate::domain::templates::kinds::typhoon::values::{self, is_expression};
use crate::domain::templates::machines::{MachineGroup, Traits, best_fits};

/// The settings that replace workers, according to Typhoon's documentation.
const MACHINE_SETTINGS: &[&str] = &[
    "type",
    "disk_size",
    "disk_type",
    "disk_iops",
    "price",
    "priority",
    "preemptible",
    "ephemeral_disk",
    "ephemeral_disk_placement",
    "snippets",
];
/// The settings that replace workers because they are in the launch template or the user data.
const LAUNCH_SETTINGS: &[&str] = &[
    "source",
    "version",
    "node_labels",
    "node_taints",
    "ssh_authorized_key",
    "kubeconfig",
    "service_cidr",
    "cloud_provider",
    "cpu_credits",
    "security_groups",
    "public_ipv4",
    "accelerator_type",
    "accelerator_count",
    "cluster_domain_suffix",
];
/// The settings that choose the workers' image.
const IMAGE_SETTINGS: &[&str] = &["os_stream", "os_image", "arch"];
/// The settings that say where the whole group is, so that Terraform may have to make it anew.
const PLACE_SETTINGS: &[&str] = &[
    "name",
    "region",
    "vpc_id",
    "network",
    "resource_group_name",
    "host_cidr",
    "network_cidr",
];
/// The settings that a DigitalOcean droplet cannot change while it exists.
const DROPLET_SETTINGS: &[&str] = &[
    "type",
    "snippets",
    "os_image",
    "source",
    "version",
    "service_cidr",
    "ssh_fingerprints",
];

const ALL_AT_ONCE: Pace = Pace {
    nodes: "100%",
    words: "Terraform replaces them all at once",
};

/// How a platform replaces workers bit by bit, and from which release of Typhoon on.
struct RollingUpdate {
    since: Version,
    pace: Pace,
}

const AWS_UPDATE: RollingUpdate = RollingUpdate {
    since: Version(1, 24, 4),
    pace: Pace {
        nodes: "10%",
        words: "an instance refresh that keeps 90% healthy, with 120 s of warm-up",
    },
};
const GOOGLE_UPDATE: RollingUpdate = RollingUpdate {
    since: Version(1, 24, 4),
    pace: Pace {
        nodes: "3",
        words: "a rolling update with 3 extra machines and none unavailable",
    },
};
const AZURE_UPDATE: RollingUpdate = RollingUpdate {
    since: Version(1, 33, 2),
    pace: Pace {
        nodes: "20%",
        words: "batches of 20%, 2 minutes apart",
    },
};
/// After this release, Fedora CoreOS on Azure went back to manual upgrades.
const LAST_ROLLING_FEDORA_ON_AZURE: Version = Version(1, 36, 1);

/// What changing one variable does to a module's workers.
enum Outcome {
    Replaces(Likelihood, Pace),
    /// The workers stay, for the reason given.
    Keeps(&'static str),
}

fn outcome(module: &Module, variable: &str) -> Outcome {
    let Some(setting) = module.for_workers(variable) else {
        return Outcome::Keeps(
            "Does not reach the workers, and controllers are never rolled. Read Terraform's plan",
        );
    };
    let changes_machine = MACHINE_SETTINGS.contains(&setting) || LAUNCH_SETTINGS.contains(&setting);

    match (module.platform, setting) {
        (_, "count" | "workers") => Outcome::Keeps("Scales the workers, and replaces none"),
        (_, "pod_cidr") => Outcome::Keeps(
            "A running cluster cannot take another range for its pods. Keep the old one",
        ),
        ("bare-metal", _) => Outcome::Keeps("Takes effect only when a machine is reinstalled"),
        _ if PLACE_SETTINGS.contains(&setting) => Outcome::Replaces(Likelihood::May, ALL_AT_ONCE),
        ("digital-ocean", _) if DROPLET_SETTINGS.contains(&setting) => {
            Outcome::Replaces(Likelihood::May, ALL_AT_ONCE)
        }
        ("azure", "os_image") => roll(module, &AZURE_UPDATE, Likelihood::May),
        _ if IMAGE_SETTINGS.contains(&setting) => {
            Outcome::Keeps("Is ignored: the workers keep their image, also when they are replaced")
        }
        ("aws", _) if changes_machine => roll(module, &AWS_UPDATE, Likelihood::Will),
        ("google-cloud", _) if changes_machine => roll(module, &GOOGLE_UPDATE, Likelihood::Will),
        ("azure", _) if changes_machine => roll(module, &AZURE_UPDATE, likelihood_on_azure(module)),
        _ => Outcome::Keeps("Is not known to replace a worker. Read Terraform's plan"),
    }
}

/// The outcome of a change that starts a rolling update, if the module's release has those.
fn roll(module: &Module, update: &RollingUpdate, likelihood: Likelihood) -> Outcome {
    match module.version {
        Some(version) if version < update.since => Outcome::Keeps(
            "Reaches only the workers that are made from now on: this release does not roll them",
        ),
        Some(_) => Outcome::Replaces(likelihood, update.pace),
        None => Outcome::Replaces(Likelihood::May, update.pace),
    }
}

fn likelihood_on_azure(module: &Module) -> Likelihood {
    let is_late = module
        .version
        .is_some_and(|version| version > LAST_ROLLING_FEDORA_ON_AZURE);
    if is_late && module.os == "fedora-coreos" {
        Likelihood::May
    } else {
        Likelihood::Will
    }
}

/// A variable's value before and after an edit.
struct Change {
    old: Value,
    new: Value,
}

impl Change {
    /// A variable that was merely renamed, or is new and has its default, keeps its value.
    fn of_variable(name: &str, before: &Module, after: &Module) -> Self {
        let setting = after.for_workers(name).or(before.for_workers(name));
        let old = find_argument(before, name, setting).or_else(|| default_of(after, name));
        let new = find_argument(after, name, setting);
        Self {
            old: old.unwrap_or_default(),
            new: new.unwrap_or_default(),
        }
    }

    fn changes_nothing(&self) -> bool {
        values::are_same(&self.old, &self.new)
    }

    fn has_expression(&self) -> bool {
        is_expression(&self.old) || is_expression(&self.new)
    }

    fn is_between_texts(&self) -> bool {
        self.old.is_string() && self.new.is_string() && !self.has_expression()
    }
}

/// The value of the argument that has this name, or that decides the same worker setting.
fn find_argument(module: &Module, name: &str, setting: Option<&str>) -> Option<Value> {
    for (argument, value) in module.body.as_object()? {
        let decides_setting = setting.is_some() && module.for_workers(argument) == setting;
        if argument == name || decides_setting {
            return Some(value.clone());
        }
    }
    None
}

fn default_of(module: &Module, name: &str) -> Option<Value> {
    let variables = module.current_variables();
    variables
        .iter()
        .find(|variable| variable.name == name)?
        .default()
}

fn find_module<'a>(manifest: &'a Value, label: &'a str) -> Option<Module<'a>> {
    Module::read(label, &manifest["spec"][label])
}

/// Says why an edit replaces a node. It is certain only if the node's group is.
pub fn drift(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    let traits = Traits {
        name: &node.name,
        pool: node.pool.as_deref(),
        labels: &node.labels,
    };
    let groups = machines::of_file(&edit.before["spec"]);
    let candidates = best_fits(&groups, |group| group.fit(traits));

    let drifts = candidates
        .iter()
        .filter_map(|group| drift_of_group(edit, group));
    let mut drift = Drift::surest(drifts)?;

    let is_linked_to_file = node
        .templates
        .iter()
        .any(|template| template.kind == KIND_NAME);
    if candidates.len() > 1 || !is_linked_to_file {
        drift.certainty = Likelihood::May;
    }
    Some(drift)
}

fn drift_of_group(edit: &Edit, group: &MachineGroup) -> Option<Drift> {
    let label = &group.module;
    let before = find_module(edit.before, label)?;
    let Some(after) = find_module(edit.after, label) else {
        return Some(Drift::paced(
            "ModuleRemoved",
            label,
            Likelihood::Will,
            ALL_AT_ONCE,
        ));
    };
    // Controllers are never rolled.
    if group.is_controller {
        return None;
    }

    let mut names = BTreeSet::new();
    names.extend(before.body.as_object()?.keys());
    names.extend(after.body.as_object()?.keys());
    Drift::surest(
        names
            .iter()
            .filter_map(|name| drift_of_variable(name, &before, &after)),
    )
}

fn drift_of_variable(name: &str, before: &Module, after: &Module) -> Option<Drift> {
    let Outcome::Replaces(mut certainty, pace) = outcome(after, name) else {
        return None;
    };
    let change = Change::of_variable(name, before, after);
    if change.changes_nothing() {
        return None;
    }

    // An expression may come to the same value as before.
    if change.has_expression() {
        certainty = Likelihood::May;
    }
    let field = format!("{}.{name}", after.label);
    Some(Drift::paced("WorkerRollout", &field, certainty, pace))
}

/// Says in words what changing one field does. Its path is `spec`, a label, and a variable.
pub fn effect(edit: &Edit, field: &FieldPath) -> String {
    let FieldPath(steps) = field;
    let label = steps.get(1).map(Step::token).unwrap_or_default();
    let name = steps.get(2).map(Step::token).unwrap_or_default();

    match (
        find_module(edit.before, &label),
        find_module(edit.after, &label),
    ) {
        (None, None) => "Is no module of Typhoon's".to_owned(),
        (Some(_), None) => "Destroys the module's machines".to_owned(),
        (None, Some(_)) => "Makes new machines".to_owned(),
        (Some(before), Some(after)) => effect_of_variable(&name, &before, &after),
    }
}

fn effect_of_variable(name: &str, before: &Module, after: &Module) -> String {
    let change = Change::of_variable(name, before, after);
    if change.changes_nothing() {
        return "Changes nothing: Terraform reads both alike".to_owned();
    }
    if name == "pod_cidr" && change.is_between_texts() {
        return "Will fail: a running cluster cannot take another range for its pods".to_owned();
    }

    let mut effect = match outcome(after, name) {
        Outcome::Keeps(reason) => return reason.to_owned(),
        Outcome::Replaces(Likelihood::Will, pace) => format!("Rolls the workers: {}", pace.words),
        Outcome::Replaces(Likelihood::May, pace) => format!("May roll the workers: {}", pace.words),
    };
    let is_cluster_upgrade = matches!(name, "source" | "version") && !after.is_pool;
    if is_cluster_upgrade {
        effect += ". Controllers keep their kubelet, so mind the skew";
    }
    effect
}
