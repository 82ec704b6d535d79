//! A team's own labels for spot and on-demand nodes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::CapacityLabelId;
use crate::domain::base::invalid::Invalid;
use crate::domain::kubernetes::names::{self, LABEL_VALUE};
use crate::domain::records::classify::capacity::states_capacity_type;
use crate::domain::records::record::NodeRecord;

/// Every node is held against all of them whenever it changes.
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
#[schema(examples(json!({"key": "example.com/pricing", "value": "cheap", "capacity_type": "spot"})))]
pub struct NewCapacityLabel {
    pub key: String,
    /// It may be empty, as a label's may.
    pub value: String,
    pub capacity_type: CapacityType,
}

impl NewCapacityLabel {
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
    pub fn in_words(&self) -> String {
        format!("{}={} means {}", self.key, self.value, self.capacity_type)
    }

    /// Taking a label off does not change the machine, and must not reprice its past.
    fn is_on(&self, record: &NodeRecord) -> bool {
        let former = || record.node.as_ref()?.former_labels.get(&self.key);
        record.snapshot.labels.get(&self.key).or_else(former) == Some(&self.value)
    }
}

/// Gives a record the capacity type of the first of these labels that it has, unless anything better says.
pub fn supply(labels: &[CapacityLabel], record: &mut NodeRecord) {
    let presumed = record.class.capacity_type;
    if let Some(label) = labels.iter().find(|label| label.is_on(record)) {
        let is_told_by_cloud = record
            .instance
            .as_ref()
            .is_some_and(|instance| states_capacity_type(&instance.latest));
        if !is_told_by_cloud && !states_capacity_type(&record.snapshot) {
            record.class.capacity_type = Some(label.capacity_type);
        }
    }
    let Some(billing) = &mut record.billing else {
        return;
    };
    billing.shape.capacity_type = record.class.capacity_type;
    // These were stored when the machine was resized, with what was known of it then.
    for (earlier, _) in &mut billing.earlier_shapes {
        if earlier.capacity_type.is_none() || earlier.capacity_type == presumed {
            earlier.capacity_type = record.class.capacity_type;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::ids::{self, ClusterId};
    use crate::domain::kubernetes::snapshot::Snapshot;
    use crate::domain::records::object::Object;

    const CHEAP: (&str, &str) = ("pricing", "cheap");

    /// Of a Node that had each of these sets of labels in turn.
    fn record(looks: &[&[(&str, &str)]]) -> NodeRecord {
        let cluster: ClusterId = ids::fresh();
        let first = Snapshot::example("a", "", looks[0]);
        let mut object = Object::new(cluster, first.seen("10:00").header(), &first);
        for labels in &looks[1..] {
            let later = Snapshot::example("a", "", labels);
            assert!(object.absorb(cluster, later.seen("11:00").header(), &later));
        }
        let mut record = NodeRecord::of(&[&object]).unwrap();
        let label = CapacityLabel {
            id: ids::fresh(),
            key: CHEAP.0.to_owned(),
            value: CHEAP.1.to_owned(),
            capacity_type: CapacityType::Spot,
        };
        supply(&[label], &mut record);
        record
    }

    fn billed_as(looks: &[&[(&str, &str)]]) -> Option<CapacityType> {
        record(looks).billing.unwrap().shape.capacity_type
    }

    #[test]
    fn an_own_label_counts_where_nothing_better_says() {
        assert_eq!(billed_as(&[&[CHEAP]]), Some(CapacityType::Spot));
        assert_eq!(
            billed_as(&[&[CHEAP, ("cloud.google.com/gke-nodepool", "a")]]),
            Some(CapacityType::Spot)
        );
        assert_eq!(
            billed_as(&[&[CHEAP, ("karpenter.sh/capacity-type", "on-demand")]]),
            Some(CapacityType::OnDemand)
        );
        assert_eq!(billed_as(&[&[("pricing", "dear")]]), None);
    }

    #[test]
    fn it_covers_the_whole_life_of_the_machine() {
        assert_eq!(billed_as(&[&[CHEAP], &[]]), Some(CapacityType::Spot));

        let sized = |size| [CHEAP, ("node.kubernetes.io/instance-type", size)];
        let resized = record(&[&sized("small"), &sized("large")]).billing.unwrap();
        assert_eq!(
            resized.earlier_shapes[0].0.capacity_type,
            Some(CapacityType::Spot)
        );
    }
}
