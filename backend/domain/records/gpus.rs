//! The GPUs of a node's record, where its labels do not give their number.

use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;

/// Puts the cloud's word before the Node's: that of the machine's instance, or else the cards that its type has.
pub fn supply(record: &mut NodeRecord, machine: &[&Object], cards_of_type: Option<i32>) {
    let mut instances = machine
        .iter()
        .rev()
        .filter_map(|object| object.latest.machine.as_ref());
    let listed = instances.find(|instance| instance.gpus > Some(0));
    let of_type = if offers_gpus(record) {
        cards_of_type
    } else {
        None
    };
    record.class.gpus = listed
        .and_then(|instance| instance.gpus)
        .or(of_type)
        .or(record.class.gpus);
    if let Some(billing) = &mut record.billing {
        billing.size.gpus = record.class.gpus;
        if let Some(model) = listed.and_then(|instance| instance.gpu_model.clone()) {
            billing.size.gpu_model = Some(model);
        }
    }
}

pub fn offers_gpus(record: &NodeRecord) -> bool {
    record
        .snapshot
        .capacity
        .is_some_and(|capacity| capacity.gpus > Some(0))
}
