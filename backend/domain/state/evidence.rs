//! What is known of a cluster's nodes beyond their own objects.

use std::collections::HashMap;

use crate::domain::base::ids::ObjectId;
use crate::domain::history::surroundings::Surroundings;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::records::capacity_labels::CapacityLabel;
use crate::domain::records::gpus;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;
use crate::domain::templates::lineage::LiveRevision;

/// Every part may be empty, as it is for a cluster that is looked at for the first time.
#[derive(Default)]
pub struct ClusterEvidence {
    pub surroundings: Surroundings,
    /// The revisions of the cluster's templates that have been in effect, oldest first.
    pub revisions: Vec<LiveRevision>,
    /// A team's own labels for spot and on-demand nodes.
    pub capacity_labels: Vec<CapacityLabel>,
    /// The instance types that are known to come with GPUs.
    pub gpu_types: Vec<InstanceType>,
    /// For each Fargate Node, the size of its pod as the pod's annotation gives it.
    pub fargate_sizes: HashMap<ObjectId, String>,
}

impl ClusterEvidence {
    /// How many GPU cards a node's instance type has, if the node offers GPUs and that is known.
    pub fn gpu_cards_of_type(&self, record: &NodeRecord) -> Option<i32> {
        if !gpus::offers_gpus(record) {
            return None;
        }
        let cloud = record.class.cloud?;
        let key = type_key(record.class.instance_type.as_deref()?);
        let facts = self
            .gpu_types
            .iter()
            .find(|facts| facts.cloud == cloud.as_str() && type_key(&facts.name) == key)?;
        facts.gpus
    }

    /// The size that Fargate bills for the machine that these objects make up.
    pub fn fargate_size(&self, objects: &[&Object]) -> Option<&str> {
        let size = objects
            .iter()
            .find_map(|object| self.fargate_sizes.get(&object.id))?;
        Some(size)
    }
}
