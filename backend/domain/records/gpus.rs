//! Corrects the number of GPUs in a record with what the cloud says.
//!
//! A Node counts the devices that pods can ask for, which need not be the cards that are billed.

use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

/// Gives a record the cards that its cloud account lists, or else those that its instance type has.
/// Without either, it keeps the number that its Node gave.
///
/// `machine` has the objects that the record was made from.
pub fn supply(record: &mut NodeRecord, machine: &[&Object], cards_of_type: Option<i32>) {
    let instances = machine.iter().flat_map(|object| &object.latest.machine);
    let listed = instances.rev().find(|instance| is_positive(instance.gpus));

    if let Some(instance) = listed {
        record.class.gpus = instance.gpus;
    } else if offers_gpus(record) && cards_of_type.is_some() {
        record.class.gpus = cards_of_type;
    }

    let Some(billing) = &mut record.billing else {
        return;
    };
    billing.size.gpus = record.class.gpus;
    if let Some(model) = listed.and_then(|instance| instance.gpu_model.clone()) {
        billing.size.gpu_model = Some(model);
    }
}

/// Whether the node's capacity has GPUs that pods can ask for.
pub fn offers_gpus(record: &NodeRecord) -> bool {
    let capacity = record.snapshot.capacity;
    capacity.is_some_and(|capacity| is_positive(capacity.gpus))
}

fn is_positive(gpus: Option<i32>) -> bool {
    gpus.is_some_and(|gpus| gpus > 0)
}
