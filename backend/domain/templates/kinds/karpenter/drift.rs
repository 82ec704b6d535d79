//! Which edits make Karpenter replace a node.
//!
//! Some fields are hashed, and any change to them drifts every node. Selectors and requirements drift only the
//! nodes that no longer fit. The hash is not reproduced: the fields are compared.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::scheduling::requirement::{self, Requirement};
use crate::domain::templates::drift::{Drift, Edit, Likelihood};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::karpenter::class_reference::class_of;
use crate::domain::templates::kinds::karpenter::equality::{
    hash_differs, meaning, meaning_differs,
};
use crate::domain::templates::kinds::karpenter::{machine, selectors};
use crate::domain::templates::resolved::Selected;

const POOL_FIELDS: &str = "template.metadata.labels template.metadata.annotations template.spec.taints \
    template.spec.startupTaints template.spec.nodeClassRef template.spec.expireAfter template.spec.terminationGracePeriod \
    template.spec.kubelet";
const PROVISIONER_FIELDS: &str = "labels annotations taints startupTaints kubeletConfiguration";
const CLASS_FIELDS: &str = "userData role instanceProfile tags kubelet blockDeviceMappings instanceStorePolicy \
    metadataOptions detailedMonitoring associatePublicIPAddress context networkInterfaces connectionTracking cpuOptions \
    placementGroupSelector";
const UNHASHED_CLASS_FIELDS: &str =
    "amiFamily amiSelectorTerms subnetSelectorTerms securityGroupSelectorTerms ipPrefixCount";
const ALPHA_SELECTORS: [&str; 3] = ["amiSelector", "securityGroupSelector", "subnetSelector"];

fn spec(manifest: &Value) -> Field<'_> {
    Field::root(manifest).get("spec")
}

fn drift(reason: &str, field: &str, certainty: Likelihood, detail: impl Into<String>) -> Drift {
    Drift {
        reason: reason.to_owned(),
        field: format!("spec.{field}"),
        certainty,
        detail: detail.into(),
        pace: None,
    }
}

impl Edit<'_> {
    /// The manifest that a node was made from, as far as is known.
    fn origin<'a>(&'a self, node: &'a FleetNode) -> &'a Value {
        let origin = node.origins.iter().find(|origin| {
            origin["kind"] == self.before["kind"]
                && origin["metadata"]["name"] == self.before["metadata"]["name"]
        });
        origin
            .map(|origin| &**origin)
            .filter(|origin| manifest::version(origin) == manifest::version(self.after))
            .unwrap_or(self.before)
    }

    /// Going back to what a node was made from does not replace it.
    fn hashed<'a>(
        &self,
        node: &FleetNode,
        fields: impl Iterator<Item = &'a str> + Clone,
        reason: &str,
        certainty: Likelihood,
    ) -> Option<Drift> {
        let changed = fields
            .clone()
            .find(|field| hash_differs(self.before, self.after, field))?;
        let is_restored = !fields
            .clone()
            .any(|field| hash_differs(self.origin(node), self.after, field));
        (!is_restored).then(|| {
            drift(
                reason,
                changed,
                certainty,
                "Any change to it replaces every node",
            )
        })
    }

    /// The top-level fields of either spec, other than these.
    fn fields_except(&self, others: &str) -> Vec<&str> {
        let names = [self.before, self.after]
            .into_iter()
            .flat_map(|manifest| spec(manifest).entries())
            .map(|(name, _)| name);
        Vec::from_iter(BTreeSet::from_iter(
            names.filter(|name| !others.split_whitespace().any(|other| other == *name)),
        ))
    }

    /// What a changed selector selects afterwards: `Some(None)` if that depends on the cloud.
    fn selection(
        &self,
        node: &FleetNode,
        field: &str,
        resolved: &Option<Vec<Selected>>,
    ) -> Option<Option<BTreeSet<String>>> {
        // Only ids and a pinned alias still select what they did when the node was made.
        let terms = spec(self.after).get(field);
        let is_pinned = |term: &Field| {
            term.get("alias")
                .text()
                .is_some_and(|alias| !alias.ends_with("@latest"))
        };
        let is_fixed = selectors::only_ids(&terms).is_some() || terms.items().iter().any(is_pinned);
        let is_restored = is_fixed && !meaning_differs(self.origin(node), self.after, field);
        (meaning_differs(self.before, self.after, field) && !is_restored).then(|| {
            ids(resolved).or_else(|| {
                Some(
                    selectors::only_ids(&spec(self.after).get(field))?
                        .into_iter()
                        .collect(),
                )
            })
        })
    }

    fn image(&self, node: &FleetNode, field: &str) -> Option<Drift> {
        let selection = self.selection(node, field, &self.resolved_after.images)?;
        match selection.zip(
            node.image
                .as_ref()
                .filter(|image| image.starts_with("ami-")),
        ) {
            Some((images, own)) if !images.contains(own) => Some(drift(
                "AMIDrift",
                field,
                Likelihood::Will,
                format!("{own} is no longer selected"),
            )),
            Some((images, _))
                if images.len() == 1
                    || ids(&self.resolved_before.images)
                        .is_some_and(|before| images.is_subset(&before)) =>
            {
                None
            }
            _ => Some(drift(
                "AMIDrift",
                field,
                Likelihood::May,
                "Replaces the nodes for which another image is now chosen",
            )),
        }
    }

    fn security_groups(&self, node: &FleetNode, field: &str) -> Option<Drift> {
        let after = self.selection(node, field, &self.resolved_after.security_groups)?;
        let written = || {
            Some(
                selectors::only_ids(&spec(self.before).get(field))?
                    .into_iter()
                    .collect(),
            )
        };
        match after.zip(ids(&self.resolved_before.security_groups).or_else(written)) {
            Some((after, before)) if after == before => None,
            Some(_) => Some(drift(
                "SecurityGroupDrift",
                field,
                Likelihood::Will,
                "Other security groups are selected; even adding one replaces every node",
            )),
            None => Some(drift(
                "SecurityGroupDrift",
                field,
                Likelihood::May,
                "Replaces every node unless it selects exactly the same groups",
            )),
        }
    }

    fn subnets(&self, node: &FleetNode, field: &str) -> Option<Drift> {
        let after = self.selection(node, field, &self.resolved_after.subnets)?;
        let terms = |manifest| meaning(manifest, field).as_array().cloned();
        if terms(self.before)
            .zip(terms(self.after))
            .is_some_and(|(before, after)| before.iter().all(|term| after.contains(term)))
        {
            return None;
        }
        // A node's own subnet is not known, only its zone.
        let nearby = self
            .resolved_before
            .subnets
            .iter()
            .flatten()
            .filter(|subnet| {
                node.zone.is_none() || subnet.zone.is_none() || subnet.zone == node.zone
            });
        let mut candidates: Vec<_> = nearby.map(|subnet| subnet.id.clone()).collect();
        if candidates.is_empty() {
            candidates = selectors::only_ids(&spec(self.before).get(field)).unwrap_or_default();
        }
        match after
            .filter(|_| !candidates.is_empty())
            .map(|after| candidates.iter().filter(|id| after.contains(*id)).count())
        {
            Some(kept) if kept == candidates.len() => None,
            Some(0) => Some(drift(
                "SubnetDrift",
                field,
                Likelihood::Will,
                "Its subnet is no longer selected",
            )),
            _ => Some(drift(
                "SubnetDrift",
                field,
                Likelihood::May,
                "Replaces the nodes whose subnet is no longer selected",
            )),
        }
    }

    fn selectors(
        &self,
        node: &FleetNode,
        [image, groups, subnets]: [&str; 3],
    ) -> [Option<Drift>; 3] {
        [
            self.image(node, image),
            self.security_groups(node, groups),
            self.subnets(node, subnets),
        ]
    }
}

fn ids(selected: &Option<Vec<Selected>>) -> Option<BTreeSet<String>> {
    selected
        .as_ref()
        .map(|selected| selected.iter().map(|one| one.id.clone()).collect())
}

/// Drift is off by default in the alpha releases, and v0.27 has no hashes.
fn doubtful(drift: Drift) -> Drift {
    Drift {
        certainty: Likelihood::May,
        detail: format!("{}, if drift is switched on", drift.detail),
        ..drift
    }
}

pub fn of_pool(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    let is_alpha = edit.after["kind"] == "Provisioner";
    let (fields, reason) = if is_alpha {
        (PROVISIONER_FIELDS, "ProvisionerDrifted")
    } else {
        (POOL_FIELDS, "NodePoolDrifted")
    };
    let unmet = || {
        let before = Requirement::of_pool(edit.before);
        let implied = node
            .instance_type
            .as_deref()
            .map(requirement::labels_of_type)
            .unwrap_or_default();
        let value = |key: &str| {
            node.labels
                .get(key)
                .or(implied.get(key))
                .map(String::as_str)
        };
        let unmet = Requirement::of_pool(edit.after)
            .into_iter()
            .find(|new| !before.contains(new) && !new.admits(value(&new.key)))?;
        let detail = match value(&unmet.key) {
            Some(value) => format!("{value} is no longer allowed"),
            None => format!("A label {} is now required", unmet.key),
        };
        Some(drift(
            "RequirementsDrifted",
            if is_alpha {
                "requirements"
            } else {
                "template.spec.requirements"
            },
            Likelihood::Will,
            detail,
        ))
    };
    // A claim gets the labels of its machine only at launch.
    let found = edit
        .hashed(node, fields.split_whitespace(), reason, Likelihood::Will)
        .or_else(|| node.instance_type.as_ref().and_then(|_| unmet()));
    if is_alpha {
        found.or_else(|| other_template(edit)).map(doubtful)
    } else {
        found
    }
}

/// A Provisioner's reference is not hashed, but its nodes are then held against the other template.
fn other_template(edit: &Edit) -> Option<Drift> {
    let detail = "Replaces the nodes that differ from the other AWSNodeTemplate";
    let is_other = class_of(edit.before) != class_of(edit.after);
    is_other.then(|| drift("NodeTemplateDrift", "providerRef", Likelihood::May, detail))
}

pub fn of_ec2_node_class(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    let [origin, before, after] = [edit.origin(node), edit.before, edit.after]
        .map(|manifest| machine::family(&spec(manifest)));
    let family_field = if meaning_differs(edit.before, edit.after, "amiFamily") {
        "amiFamily"
    } else {
        selectors::IMAGES
    };
    let family = (before != after && origin != after).then(|| {
        drift(
            "NodeClassDrift",
            family_field,
            Likelihood::Will,
            format!("The image family becomes {after}"),
        )
    });
    let others = edit.fields_except(&format!(
        "{CLASS_FIELDS} {UNHASHED_CLASS_FIELDS} capacityReservationSelectorTerms"
    ));
    let unknown = edit.hashed(node, others.into_iter(), "NodeClassDrift", Likelihood::May);
    let reservation = (node
        .labels
        .contains_key("karpenter.k8s.aws/capacity-reservation-id")
        && meaning_differs(edit.before, edit.after, "capacityReservationSelectorTerms"))
    .then(|| {
        drift(
            "CapacityReservationDrift",
            "capacityReservationSelectorTerms",
            Likelihood::May,
            "Replaces the nodes whose reservation is no longer selected",
        )
    });
    let hashed = [
        edit.hashed(
            node,
            CLASS_FIELDS.split_whitespace(),
            "NodeClassDrift",
            Likelihood::Will,
        ),
        family,
    ];
    let selected = edit.selectors(
        node,
        [selectors::IMAGES, selectors::GROUPS, selectors::SUBNETS],
    );
    Drift::surest(
        hashed
            .into_iter()
            .chain(selected)
            .chain([reservation, unknown.map(undocumented)])
            .flatten(),
    )
}

fn undocumented(drift: Drift) -> Drift {
    Drift {
        detail: "It is not known whether this field replaces nodes".to_owned(),
        ..drift
    }
}

pub fn of_aws_node_template(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    let fields = edit.fields_except(&format!("{} launchTemplate", ALPHA_SELECTORS.join(" ")));
    let hashed = edit.hashed(
        node,
        fields.into_iter(),
        "NodeTemplateDrift",
        Likelihood::Will,
    );
    Drift::surest(
        [hashed]
            .into_iter()
            .chain(edit.selectors(node, ALPHA_SELECTORS))
            .flatten(),
    )
    .map(doubtful)
}

pub fn of_aks_node_class(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    edit.hashed(
        node,
        edit.fields_except("tags").into_iter(),
        "NodeClassDrift",
        Likelihood::Will,
    )
}

/// Auto Mode's controller is closed.
pub fn of_auto_mode_class(edit: &Edit, node: &FleetNode) -> Option<Drift> {
    edit.hashed(
        node,
        edit.fields_except("").into_iter(),
        "NodeClassDrift",
        Likelihood::May,
    )
    .map(undocumented)
}
