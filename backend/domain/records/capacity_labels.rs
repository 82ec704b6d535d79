//! Reads a team's own labels for spot and on-demand nodes.
//!
//! A user declares that a label such as `pricing=cheap` means spot. That *capacity label* then
//! counts wherever neither the cloud nor a well-known label says how a machine is bought.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::CapacityLabelId;
use crate::domain::base::invalid::Invalid;
use crate::domain::kubernetes::names::{self, LABEL_VALUE};
use crate::domain::records::classify::capacity::states_capacity_type;
use crate::domain::records::record::NodeRecord;

/// How many capacity labels there may be. A node is compared with all of them whenever it changes.
pub const MOST: usize = 100;

/// A node label that says how its machine is bought.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct CapacityLabel {
    pub id: CapacityLabelId,
    pub key: String,
    pub value: String,
    pub capacity_type: CapacityType,
}

/// A node label to read from now on, and for the past.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "key": "example.com/pricing",
    "value": "cheap",
    "capacity_type": "spot"
})))]
pub struct NewCapacityLabel {
    pub key: String,
    /// It may be empty, as a label's may.
    pub value: String,
    pub capacity_type: CapacityType,
}

impl NewCapacityLabel {
    /// Refuses a key or a value that no label can have.
    pub fn check(&self) -> Result<(), Invalid> {
        if !names::is_qualified(&self.key) {
            return Err(Invalid::field(
                "key",
                "must be a label's key, such as pricing or example.com/pricing",
            ));
        }
        if !names::is_label_value(&self.value) {
            return Err(Invalid::field("value", LABEL_VALUE));
        }
        Ok(())
    }
}

impl CapacityLabel {
    /// Describes the label, as in `pricing=cheap means spot`.
    pub fn in_words(&self) -> String {
        format!("{}={} means {}", self.key, self.value, self.capacity_type)
    }

    /// Whether a node has this label, or had it. Taking a label off does not change the machine,
    /// and must not reprice its past.
    fn is_on(&self, record: &NodeRecord) -> bool {
        let present = record.snapshot.labels.get(&self.key);
        let node = record.node.as_ref();
        let former = node.and_then(|node| node.former_labels.get(&self.key));
        present.or(former) == Some(&self.value)
    }
}

/// Gives a record the capacity type of the first of these labels that it has, unless a better
/// source states one.
pub fn supply(labels: &[CapacityLabel], record: &mut NodeRecord) {
    let presumed = record.class.capacity_type;
    if let Some(label) = labels.iter().find(|label| label.is_on(record))
        && !has_stated_capacity_type(record)
    {
        record.class.capacity_type = Some(label.capacity_type);
    }

    let Some(billing) = &mut record.billing else {
        return;
    };
    billing.shape.capacity_type = record.class.capacity_type;

    // These were stored when the machine was resized, with what was known of it then.
    for (earlier, _until) in &mut billing.earlier_shapes {
        if earlier.capacity_type.is_none() || earlier.capacity_type == presumed {
            earlier.capacity_type = record.class.capacity_type;
        }
    }
}

fn has_stated_capacity_type(record: &NodeRecord) -> bool {
    if let Some(instance) = &record.instance
        && states_capacity_type(&instance.latest)
    {
        return true;
    }
    states_capacity_type(&record.snapshot)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::ids::{self, ClusterId};
    use crate::domain::kubernetes::snapshot::Snapshot;
    use crate::domain::records::object::Object;

    const CHEAP: (&str, &str) = ("pricing", "cheap");

    /// The record of a Node that had each of these sets of labels in turn.
    fn record(label_sets: &[&[(&str, &str)]]) -> NodeRecord {
        let cluster: ClusterId = ids::fresh();
        let first = Snapshot::example("a", "", label_sets[0]);
        let mut object = Object::new(cluster, first.seen("10:00").header(), &first);
        for labels in &label_sets[1..] {
            let later = Snapshot::example("a", "", labels);
            assert!(object.absorb(cluster, later.seen("11:00").header(), &later));
        }

        let cheap_means_spot = CapacityLabel {
            id: ids::fresh(),
            key: "pricing".to_owned(),
            value: "cheap".to_owned(),
            capacity_type: CapacityType::Spot,
        };
        let mut record = NodeRecord::of(&[&object]).unwrap();
        supply(&[cheap_means_spot], &mut record);
        record
    }

    fn billed_as(label_sets: &[&[(&str, &str)]]) -> Option<CapacityType> {
        record(label_sets).billing.unwrap().shape.capacity_type
    }

    #[test]
    fn an_own_label_counts_where_nothing_better_says() {
        let in_gke = ("cloud.google.com/gke-nodepool", "a");
        let on_demand = ("karpenter.sh/capacity-type", "on-demand");
        assert_eq!(billed_as(&[&[CHEAP]]), Some(CapacityType::Spot));
        assert_eq!(billed_as(&[&[CHEAP, in_gke]]), Some(CapacityType::Spot));
        assert_eq!(
            billed_as(&[&[CHEAP, on_demand]]),
            Some(CapacityType::OnDemand)
        );
        assert_eq!(billed_as(&[&[("pricing", "dear")]]), None);
    }

    #[test]
    fn it_covers_the_whole_life_of_the_machine() {
        assert_eq!(billed_as(&[&[CHEAP], &[]]), Some(CapacityType::Spot));

        let small = [CHEAP, ("node.kubernetes.io/instance-type", "small")];
        let large = [CHEAP, ("node.kubernetes.io/instance-type", "large")];
        let resized = record(&[&small, &large]).billing.unwrap();
        let (earlier, _until) = &resized.earlier_shapes[0];
        assert_eq!(earlier.capacity_type, Some(CapacityType::Spot));
    }
}
