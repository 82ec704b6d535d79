//! Turning one node into its cost lines, with the attributes that its costs can be grouped by.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::domain::base::ids::{ClusterId, NodeId, PoolId};
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::ledger::{Entries, Owner};
use crate::domain::costs::query::CostDimension;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::prices::book::PriceBook;

/// The kinds of template that describe a pool, and not its machines.
const POOL_KINDS: [&str; 2] = ["NodePool", "Provisioner"];

/// All that a node's cost lines follow from, apart from the prices.
pub struct BilledNode {
    pub cluster: ClusterId,
    pub id: NodeId,
    pub pool_id: Option<PoolId>,
    pub pool: Option<String>,
    /// The templates that the node was launched from.
    pub templates: Vec<Reference>,
    pub labels: Vec<CostLabel>,
    /// `None` if no machine was launched, so that the node has no lines.
    pub billing: Option<Billing>,
}

/// One object's value for a label that an admin has chosen to group costs by.
#[derive(Debug, Deserialize)]
pub struct CostLabel {
    pub key: String,
    pub value: String,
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
        let owner = Owner {
            cluster: self.cluster,
            node: Some(self.id),
            pool_id: self.pool_id,
            pool: self.pool.clone(),
            is_live: billing.to.is_none(),
            attributes: self.attributes(),
        };

        let since = since.unwrap_or(billing.from);
        entries.add(&owner, billing.stretches(self.cluster, book, since, now));
        entries.markets.extend(billing.markets());
    }

    /// The node's template and chosen labels, by the names of their dimensions.
    fn attributes(&self) -> Map<String, Value> {
        // The last value of a key stays. So a Node's counts over its claim's, and a newer object's
        // over an older one's.
        let mut labels = Vec::from_iter(&self.labels);
        labels.sort_by_key(|label| (label.is_on_node, label.object_created_at));

        let mut attributes = Map::new();
        for label in labels {
            let dimension = CostDimension::Label(label.key.clone());
            attributes.insert(dimension.to_string(), json!(label.value));
        }
        attributes.insert("template".to_owned(), json!(self.template_name()));
        attributes
    }

    /// The name of the node's class, or else that of its pool's template.
    fn template_name(&self) -> Option<&str> {
        let class = self
            .templates
            .iter()
            .find(|template| !POOL_KINDS.contains(&template.kind.as_str()));
        let template = class.or(self.templates.first())?;
        Some(&template.name)
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::domain::base::time::at;

    #[test]
    fn costs_are_grouped_by_the_class_and_by_the_label_of_the_newest_node() {
        let team = |value: &str, clock: &str| CostLabel {
            key: "team".to_owned(),
            value: value.to_owned(),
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
            pool_id: None,
            pool: None,
            templates: vec![
                Reference::new("NodePool", "web"),
                Reference::new("EC2NodeClass", "default"),
            ],
            labels: vec![team("newer", "11:00"), on_claim, team("older", "10:00")],
            billing: None,
        };

        assert_eq!(
            Value::Object(node.attributes()),
            json!({"label:team": "newer", "template": "default"})
        );
    }
}
