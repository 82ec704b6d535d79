//! What was recorded around some of a cluster's nodes, from which their causes are derived.
//!
//! It is gathered once for many nodes, and then gives each node its own [`NodeEvidence`].

use std::collections::HashMap;

use crate::domain::base::ids::{ClusterId, NodeId, ObjectId, PoolId};
use crate::domain::base::time::Time;
use crate::domain::history::event::Recorded;
use crate::domain::history::node_evidence::{
    Context, Earlier, NodeEvidence, Nomination, PodFacts, PoolFacts,
};
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

/// The default is a cluster of whose past nothing is known.
#[derive(Default)]
pub struct Surroundings {
    /// When nodeledger first made contact with the cluster.
    pub first_contact: Option<Time>,
    /// The events that tell of each Node or claim.
    pub events: HashMap<ObjectId, Vec<Recorded>>,
    /// The autoscaler's scale-ups, oldest first.
    pub scale_ups: Vec<Recorded>,
    /// Karpenter's nominations of pods for claims, oldest first.
    pub nominations: Vec<Nomination>,
    pub pools: HashMap<PoolId, PoolFacts>,
    /// What was seen of the pods on each Node.
    pub pods: HashMap<ObjectId, PodFacts>,
    /// What was derived for each node the last time.
    pub earlier: HashMap<NodeId, Earlier>,
}

impl Surroundings {
    /// The evidence about one node. `objects` are those that its record was made from.
    pub fn evidence_for<'a>(
        &'a self,
        cluster: ClusterId,
        record: &'a NodeRecord,
        objects: &[&Object],
    ) -> NodeEvidence<'a> {
        let mut events: Vec<&Recorded> = Vec::new();
        for object in objects {
            if let Some(of_object) = self.events.get(&object.id) {
                events.extend(of_object);
            }
        }
        events.sort_by_key(|recorded| (recorded.event.at, recorded.id));

        let pool_id = record.pool_id(cluster);
        let node = record.node.as_ref();
        let context = Context {
            first_contact: self.first_contact,
            scale_ups: &self.scale_ups,
            nominations: &self.nominations,
            pool: pool_id.and_then(|id| self.pools.get(&id)),
            pods: node.and_then(|node| self.pods.get(&node.id)),
            earlier: self.earlier.get(&record.id),
        };
        NodeEvidence {
            record,
            events,
            context,
        }
    }
}
