//! What a change of a module does to its machines, by platform and release.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::manifests::hcl::expression;
use crate::domain::templates::drift::{Drift, Edit, Likelihood, Pace};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::typhoon::module::Module;
use crate::domain::templates::kinds::typhoon::{self, MODULES, number};
use crate::domain::templates::machines::{self, MachineGroup, Traits};

/// What the documentation says replaces workers.
const MACHINE: &str = "type disk_size disk_type disk_iops price priority preemptible ephemeral_disk ephemeral_disk_placement snippets";
/// What follows from the code: it is in the launch template or the user data.
const LAUNCH: &str = "source version node_labels node_taints ssh_authorized_key kubeconfig service_cidr cloud_provider cpu_credits security_groups \
    public_ipv4 accelerator_type accelerator_count cluster_domain_suffix";
const IMAGE: &str = "os_stream os_image arch";
const PLACE: &str = "name region vpc_id network resource_group_name host_cidr network_cidr";

const UNLISTED: &str = "Is not known to replace a worker. Read Terraform's plan";

enum Outcome {
    Replaces(Likelihood, Pace),
    Leaves(&'static str),
}

fn has(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|own| own == word)
}

fn at_once() -> Pace {
    Pace {
        nodes: "100%",
        words: "Terraform replaces them all at once",
    }
}

impl Module<'_> {
    fn outcome(&self, name: &str) -> Outcome {
        let Some(setting) = self.for_workers(name) else {
            return Outcome::Leaves(
                "Does not reach the workers, and controllers are never rolled. Read Terraform's plan",
            );
        };
        let (since, pace) = match (self.platform, setting) {
            (_, "count" | "workers") => {
                return Outcome::Leaves("Scales the workers, and replaces none");
            }
            (_, "pod_cidr") => {
                return Outcome::Leaves(
                    "A running cluster cannot take another range for its pods. Keep the old one",
                );
            }
            ("bare-metal", _) => {
                return Outcome::Leaves("Takes effect only when a machine is reinstalled");
            }
            _ if has(PLACE, setting) => return Outcome::Replaces(Likelihood::May, at_once()),
            ("digital-ocean", _)
                if has(
                    "type snippets os_image source version service_cidr ssh_fingerprints",
                    setting,
                ) =>
            {
                return Outcome::Replaces(Likelihood::May, at_once());
            }
            ("azure", "os_image") => (Version(1, 33, 2), None),
            _ if has(IMAGE, setting) => {
                return Outcome::Leaves(
                    "Is ignored: the workers keep their image, also when they are replaced",
                );
            }
            _ if !has(MACHINE, setting) && !has(LAUNCH, setting) => {
                return Outcome::Leaves(UNLISTED);
            }
            ("aws", _) => (
                Version(1, 24, 4),
                Some(Pace {
                    nodes: "10%",
                    words: "an instance refresh that keeps 90% healthy, with 120 s of warm-up",
                }),
            ),
            ("google-cloud", _) => (
                Version(1, 24, 4),
                Some(Pace {
                    nodes: "3",
                    words: "a rolling update with 3 extra machines and none unavailable",
                }),
            ),
            ("azure", _) => (Version(1, 33, 2), None),
            _ => return Outcome::Leaves(UNLISTED),
        };
        let pace = pace.unwrap_or(Pace {
            nodes: "20%",
            words: "batches of 20%, 2 minutes apart",
        });
        // After the last known release, Fedora CoreOS on Azure went back to manual upgrades.
        let is_doubtful = self.platform == "azure"
            && (setting == "os_image"
                || self.os == "fedora-coreos" && self.version > Some(Version(1, 36, 1)));
        match self.version {
            Some(version) if version < since => Outcome::Leaves(
                "Reaches only the workers that are made from now on: this release does not roll them",
            ),
            Some(_) if !is_doubtful => Outcome::Replaces(Likelihood::Will, pace),
            _ => Outcome::Replaces(Likelihood::May, pace),
        }
    }
}

fn module<'a>(manifest: &'a Value, label: &str) -> Option<Module<'a>> {
    Module::all(&manifest["spec"])
        .into_iter()
        .find(|module| module.label == label)
}

/// Terraform takes `2` and `"2"` as the same.
fn differs(before: &Value, after: &Value) -> bool {
    Field::root(before).shown() != Field::root(after).shown()
        && number(before).is_none_or(|own| Some(own) != number(after))
}

pub(super) fn drift(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    let groups = typhoon::groups(edit.before);
    let traits = Traits {
        name: &node.name,
        pool: node.pool.as_deref(),
        labels: &node.labels,
    };
    let candidates = machines::candidates(groups.iter().map(|group| ((), group)), traits);
    let drift = Drift::surest(
        candidates
            .iter()
            .filter_map(|(_, group)| drift_of(edit, group)),
    )?;
    let is_placed = candidates.len() == 1
        && node
            .templates
            .iter()
            .any(|template| template.kind == MODULES.name);
    Some(if is_placed {
        drift
    } else {
        Drift {
            certainty: Likelihood::May,
            ..drift
        }
    })
}

/// A variable's value before and after. One that was merely renamed, or is new and has its default, stays the same.
fn values(before: &Module, after: &Module, name: &str) -> [Value; 2] {
    let role = after.for_workers(name).or(before.for_workers(name));
    let [old, new] = [before, after].map(|module| {
        let mut own = module.body.as_object().into_iter().flatten();
        own.find(|(other, _)| *other == name || role.is_some() && module.for_workers(other) == role)
            .map(|(_, value)| value.clone())
    });
    let default = || {
        after
            .current_variables()
            .into_iter()
            .find(|variable| variable.name == name)?
            .default()
    };
    [
        old.or_else(default).unwrap_or_default(),
        new.unwrap_or_default(),
    ]
}

fn is_literal(value: &Value) -> bool {
    value.is_string() && expression(value).is_none()
}

fn drift_of(edit: &Edit, group: &MachineGroup) -> Option<Drift> {
    let drift = |reason: &str, field: String, certainty, pace: Pace| Drift {
        reason: reason.to_owned(),
        field,
        certainty,
        detail: pace.words.to_owned(),
        pace: Some(pace),
    };
    let (before, Some(after)) = (
        module(edit.before, &group.module)?,
        module(edit.after, &group.module),
    ) else {
        return Some(drift(
            "ModuleRemoved",
            group.module.clone(),
            Likelihood::Will,
            at_once(),
        ));
    };
    let names = BTreeSet::from_iter(
        [before, after]
            .into_iter()
            .filter_map(|module| module.body.as_object())
            .flat_map(|body| body.keys()),
    );
    Drift::surest(
        names
            .into_iter()
            .filter(|_| !group.is_controller)
            .filter_map(|name| {
                let [old, new] = values(&before, &after, name);
                let Outcome::Replaces(certainty, pace) = after.outcome(name) else {
                    return None;
                };
                let certainty = if expression(&old).or(expression(&new)).is_some() {
                    Likelihood::May
                } else {
                    certainty
                };
                differs(&old, &new).then(|| {
                    drift(
                        "WorkerRollout",
                        format!("{}.{name}", group.module),
                        certainty,
                        pace,
                    )
                })
            }),
    )
}

pub(super) fn effect(edit: &Edit, field: &FieldPath) -> String {
    let step = |index: usize| {
        field
            .0
            .get(index)
            .map(|step| step.token())
            .unwrap_or_default()
    };
    let (label, name) = (step(1), step(2));
    match (module(edit.before, &label), module(edit.after, &label)) {
        (None, None) => "Is no module of Typhoon's".to_owned(),
        (Some(_), None) => "Destroys the module's machines".to_owned(),
        (None, Some(_)) => "Makes new machines".to_owned(),
        (Some(before), Some(after)) => match after.outcome(&name) {
            _ if matches!(&values(&before, &after, &name), [old, new] if !differs(old, new)) => {
                "Changes nothing: Terraform reads both alike".to_owned()
            }
            _ if name == "pod_cidr" && values(&before, &after, &name).iter().all(is_literal) => {
                "Will fail: a running cluster cannot take another range for its pods".to_owned()
            }
            Outcome::Leaves(words) => words.to_owned(),
            Outcome::Replaces(certainty, pace) => {
                let skew = if has("source version", &name) && !after.is_pool {
                    ". Controllers keep their kubelet, so mind the skew"
                } else {
                    ""
                };
                format!(
                    "{} the workers: {}{skew}",
                    if certainty == Likelihood::Will {
                        "Rolls"
                    } else {
                        "May roll"
                    },
                    pace.words
                )
            }
        },
    }
}
