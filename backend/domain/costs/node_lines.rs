//! Turning one node into its cost lines, each with the attributes that the node had in its time.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::ledger::{Entries, Owner};
use crate::domain::costs::line_size::LineSize;
use crate::domain::costs::lines::BilledPeriod;
use crate::domain::costs::profile::{self, Profile};
use crate::domain::costs::query::{Attribute, CostDimension};
use crate::domain::kubernetes::label_history::LabelHistory;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::prices::book::PriceBook;

/// The kinds of template that describe a pool, and not its machines.
const POOL_KINDS: [&str; 2] = ["NodePool", "Provisioner"];

/// All that a node's cost lines follow from, apart from the prices.
pub struct BilledNode {
    pub cluster: ClusterId,
    pub id: NodeId,
    /// The node's present profile. Its billing has the earlier ones.
    pub profile: Profile,
    /// The templates that the node was launched from.
    pub templates: Vec<Reference>,
    pub labels: Vec<CostLabel>,
    /// `None` if no machine was launched, so that the node has no lines.
    pub billing: Option<Billing>,
}

/// What one object says of a label that an admin has chosen to group costs by.
#[derive(Debug, Deserialize)]
pub struct CostLabel {
    pub key: String,
    /// `None` if the object does not have the label now.
    pub value: Option<String>,
    pub history: LabelHistory,
    /// Whether the object is a Node, and not a claim or a cloud's instance.
    pub is_on_node: bool,
    pub object_created_at: Time,
}

impl BilledNode {
    /// Adds the node's cost lines to `entries`, with their slices and the markets that they need.
    /// The lines start at `since`, or at the machine's start if that is `None`.
    pub fn add_lines(
        &self,
        entries: &mut Entries,
        book: &PriceBook,
        since: Option<Time>,
        now: Time,
    ) {
        let Some(billing) = &self.billing else {
            return;
        };
        let since = since.unwrap_or(billing.from);
        let changes = self.changes(billing);

        // The periods between the same two changes have the same attributes.
        let mut by_changes_before: BTreeMap<usize, Vec<BilledPeriod>> = BTreeMap::new();
        for whole in billing.stretches(self.cluster, book, since, now) {
            for period in whole.cut_at(&changes) {
                let changes_before = changes.partition_point(|change| *change <= period.from);
                let periods = by_changes_before.entry(changes_before).or_default();
                periods.push(period);
            }
        }
        for periods in by_changes_before.into_values() {
            let owner = self.owner_at(billing, periods[0].from);
            entries.add(&owner, periods);
        }
        entries.markets.extend(billing.markets());
    }

    /// The instants at which the node's profile or one of its chosen labels changed, sorted.
    fn changes(&self, billing: &Billing) -> Vec<Time> {
        let mut changes = Vec::new();
        for earlier in &billing.earlier_profiles {
            changes.push(earlier.until);
        }
        for label in &self.labels {
            changes.extend(label.history.0.iter().map(|change| change.at));
            if !self.counts_from_the_start(label) {
                changes.push(label.object_created_at);
            }
        }
        changes.sort();
        changes.dedup();
        changes
    }

    /// A machine's first Node stands for the time in which it booted too. A later one does not.
    fn counts_from_the_start(&self, label: &CostLabel) -> bool {
        let is_on_older_node = |other: &CostLabel| {
            other.is_on_node && other.object_created_at < label.object_created_at
        };
        !label.is_on_node || !self.labels.iter().any(is_on_older_node)
    }

    fn owner_at(&self, billing: &Billing, at: Time) -> Owner {
        let earlier = profile::earlier_at(&billing.earlier_profiles, at);
        let profile = earlier.unwrap_or(&self.profile);

        let mut attributes = self.labels_at(at);
        let mut set = |attribute: Attribute, value: Value| {
            attributes.insert(attribute.to_string(), value);
        };
        set(Attribute::Template, json!(self.template_name(profile)));
        set(Attribute::Provisioner, json!(profile.provisioner));
        set(Attribute::Zone, json!(profile.zone));
        set(Attribute::Os, json!(profile.os));
        set(Attribute::Arch, json!(profile.arch));

        Owner {
            cluster: self.cluster,
            node: Some(self.id),
            pool_id: profile.pool_id(self.cluster),
            pool: profile.pool.clone(),
            is_live: billing.to.is_none(),
            size: LineSize::of(profile, &billing.size),
            attributes,
        }
    }

    /// The chosen labels that the node had at an instant, by the names of their dimensions.
    fn labels_at(&self, at: Time) -> Map<String, Value> {
        let mut labels = Vec::from_iter(&self.labels);
        labels.retain(|label| label.object_created_at <= at || self.counts_from_the_start(label));

        // Only the newest of the Nodes counts. The last value of a key stays, so that Node's counts
        // over its claim's.
        labels.sort_by_key(|label| (label.is_on_node, label.object_created_at));
        let newest_made_at = labels.last().map(|label| label.object_created_at);
        labels.retain(|label| !label.is_on_node || Some(label.object_created_at) == newest_made_at);

        let mut values = Map::new();
        for label in labels {
            let now = label.value.as_deref();
            if let Some(value) = label.history.value_at(&label.key, now, at) {
                let dimension = CostDimension::Label(label.key.clone());
                values.insert(dimension.to_string(), json!(value));
            }
        }
        values
    }

    /// The name of the node's class, or else that of its pool's template, which is the pool's own.
    fn template_name<'a>(&'a self, profile: &'a Profile) -> Option<&'a str> {
        let class = self
            .templates
            .iter()
            .find(|template| !POOL_KINDS.contains(&template.kind.as_str()));
        if let Some(class) = class {
            return Some(&class.name);
        }
        let of_pool = self.templates.first()?;
        if profile.pool == self.profile.pool {
            Some(&of_pool.name)
        } else {
            profile.pool.as_deref()
        }
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::domain::base::time::at;

    #[test]
    fn costs_are_grouped_by_the_class_and_by_the_label_of_the_node_of_their_time() {
        let team = |value: &str, clock: &str| CostLabel {
            key: "team".to_owned(),
            value: Some(value.to_owned()),
            history: LabelHistory::default(),
            is_on_node: true,
            object_created_at: at(clock),
        };
        let on_claim = CostLabel {
            is_on_node: false,
            ..team("claim", "12:00")
        };
        let node = BilledNode {
            cluster: ClusterId(Uuid::nil()),
            id: NodeId(Uuid::nil()),
            profile: Profile::default(),
            templates: vec![
                Reference::new("NodePool", "web"),
                Reference::new("EC2NodeClass", "default"),
            ],
            labels: vec![team("newer", "11:00"), on_claim, team("older", "10:00")],
            billing: None,
        };

        assert_eq!(node.template_name(&node.profile), Some("default"));
        assert_eq!(node.labels_at(at("09:59"))["label:team"], "older");
        assert_eq!(node.labels_at(at("11:00"))["label:team"], "newer");
    }
}
