//! A derived node as a row of the table `nodes`.
//!
//! The row holds an array, which `unnest` cannot take. So it travels as JSON, where Postgres would
//! read a misspelt key as null, and a test compares its keys with the table's columns.

use serde::Serialize;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::{ClusterId, NodeId, PoolId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::history::cause::{EndCause, EndKind, StartCause, StartKind};
use crate::domain::kubernetes::classification::NodeRole;
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::records::downtime::Stop;
use crate::domain::records::object::TimeCorrection;
use crate::domain::records::record::NodeRecord;
use crate::domain::records::trouble::Trouble;
use crate::domain::state::derive::DerivedNode;

#[derive(Serialize)]
pub struct NodeRow<'a> {
    // Which node it is.
    id: NodeId,
    cluster_id: ClusterId,
    pool_id: Option<PoolId>,
    name: &'a str,
    claim_name: Option<&'a str>,
    search: String,
    derived_version: i32,

    // What kind of machine it is.
    provisioner: Option<Provisioner>,
    role: Option<NodeRole>,
    from_template: &'a [&'static str],
    cloud: Option<Cloud>,
    region: Option<&'a str>,
    zone: Option<&'a str>,
    instance_type: Option<&'a str>,
    instance_id: Option<&'a str>,
    capacity_type: Option<CapacityType>,
    os: Option<&'a str>,
    arch: Option<&'a str>,
    kubelet_version: Option<&'a str>,
    image: Option<&'a str>,

    // How large it is.
    cpu_millis: Option<i64>,
    memory_bytes: Option<i64>,
    gpus: Option<i32>,
    gpu_slots: Option<i32>,
    gpu_slices: Option<i32>,
    gpu_parts: Option<i32>,
    allocatable: Option<Resources>,

    // Its life.
    ready: bool,
    started_at: Time,
    requested_at: Option<Time>,
    launched_at: Option<Time>,
    registered_at: Option<Time>,
    ready_at: Option<Time>,
    disrupted_at: Option<Time>,
    draining_at: Option<Time>,
    removed_at: Option<Time>,
    ended_at: Option<Time>,
    ended_after: Option<Time>,
    changed_at: Time,
    seconds_to_ready: Option<i64>,
    trouble: Option<Trouble>,
    trouble_at: Option<Time>,
    stops: &'a [Stop],
    corrected_times: &'a [TimeCorrection],

    // Why it came and went.
    start_kind: StartKind,
    start_cause: &'a StartCause,
    end_kind: Option<EndKind>,
    end_cause: Option<&'a EndCause>,
    launched_for: Option<EndKind>,
    removed_for: Option<EndKind>,

    // What is billed, and to which cluster.
    billing: Option<&'a Billing>,
    machine: Option<&'a str>,
    tenure_from: Option<Time>,
    tenure_to: Option<Time>,
    paid_by: Option<NodeId>,
    paid_by_until: Option<Time>,
}

impl<'a> NodeRow<'a> {
    pub fn new(cluster: ClusterId, node: &'a DerivedNode) -> Self {
        let record = &node.record;
        let explanation = &node.explanation;
        let class = &record.class;
        let capacity = record.snapshot.capacity.unwrap_or_default();
        let tenure = record.tenure.as_ref();
        let onset = record.trouble();

        // Filters and figures go by this column, and count a removal only once it is complete.
        let end_kind = match &explanation.end {
            Some(end) if record.ended_at.is_some() => Some(end.kind),
            _ => None,
        };

        Self {
            id: record.id,
            cluster_id: cluster,
            pool_id: record.pool_id(cluster),
            name: record.name(),
            claim_name: claim_name(record),
            search: search_words(record),
            derived_version: NodeRecord::VERSION,

            provisioner: class.provisioner,
            role: class.role,
            from_template: &record.from_template,
            cloud: class.cloud,
            region: class.region.as_deref(),
            zone: class.zone.as_deref(),
            instance_type: class.instance_type.as_deref(),
            instance_id: class.instance_id.as_deref(),
            capacity_type: class.capacity_type,
            os: class.os.as_deref(),
            arch: class.arch.as_deref(),
            kubelet_version: record.snapshot.system.kubelet_version.as_deref(),
            image: record.image(),

            cpu_millis: capacity.cpu_millis,
            memory_bytes: capacity.memory_bytes,
            gpus: class.gpus,
            gpu_slots: capacity.gpus,
            gpu_slices: capacity.gpu_slices,
            gpu_parts: capacity.gpu_parts,
            allocatable: record.snapshot.allocatable,

            ready: record.is_ready(),
            started_at: record.started_at,
            requested_at: record.requested_at,
            launched_at: record.launched_at,
            registered_at: record.registered_at,
            ready_at: record.ready_at,
            disrupted_at: record.disrupted_at(),
            draining_at: record.draining_at,
            removed_at: record.removed_at(),
            ended_at: record.ended_at,
            ended_after: record.ended_after,
            changed_at: record.ended_at.unwrap_or(record.started_at),
            seconds_to_ready: record.seconds_to_ready(),
            trouble: onset.map(|onset| onset.trouble),
            trouble_at: onset.map(|onset| onset.at),
            stops: &record.stops,
            corrected_times: &record.corrections,

            start_kind: explanation.start.kind,
            start_cause: &explanation.start,
            end_kind,
            end_cause: explanation.end.as_ref(),
            launched_for: explanation.launched_for,
            removed_for: explanation.removed_for,

            billing: record.billing.as_ref(),
            machine: tenure.map(|tenure| tenure.machine.as_str()),
            tenure_from: tenure.map(|tenure| tenure.from),
            tenure_to: tenure.and_then(|tenure| tenure.to),
            paid_by: record.payer.map(|payer| payer.node),
            paid_by_until: record.payer.and_then(|payer| payer.until),
        }
    }
}

fn claim_name(record: &NodeRecord) -> Option<&str> {
    let claim = record.claim.as_ref()?;
    Some(&claim.latest.name)
}

/// The words that a search finds the node by, in lower case.
fn search_words(record: &NodeRecord) -> String {
    let mut words = vec![record.name()];
    words.extend(claim_name(record));
    words.extend(record.class.instance_id.as_deref());
    words.extend(record.class.instance_type.as_deref());
    words.join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::kubernetes::snapshot::Snapshot;
    use crate::domain::records::object::Object;
    use crate::domain::state::derive::BareNode;
    use crate::domain::state::evidence::ClusterEvidence;
    use crate::store::example::Ledger;

    #[tokio::test]
    async fn a_row_has_exactly_the_columns_of_its_table() {
        let ledger = Ledger::new().await;
        let cluster = ledger.lease.cluster;
        let snapshot = Snapshot::machine("a", "i-1");
        let sighting = snapshot.seen("10:00");
        let objects = [Object::new(cluster, sighting.header(), &snapshot)];
        let bare = BareNode::group(&objects).remove(0);
        let node = bare.complete(cluster, &ClusterEvidence::default());

        let row = NodeRow::new(cluster, &node);
        ledger.assert_fits_table(&row, "nodes").await;
    }
}
