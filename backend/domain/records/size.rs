//! The size that a node's record tells, from which its capacity for pods follows.

use crate::domain::allocation::node_size::NodeSize;
use crate::domain::records::record::NodeRecord;

impl From<&NodeRecord> for NodeSize {
    fn from(record: &NodeRecord) -> Self {
        Self {
            resources: record.snapshot.capacity.unwrap_or_default(),
            gpu_cards: record.class.gpus,
            provisioner: record.class.provisioner,
            has_joined: record.registered_at.is_some(),
        }
    }
}
