//! Keeps the GPUs that a Node no longer reports. Its device plugin or driver has stopped, but the
//! cards are still in the machine, and are still paid for.

use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::classifier::classify;
use crate::domain::records::classify::gpus;

/// Gives the `next` snapshot of a machine what it has lost of the GPUs in the one `before`. Its
/// allocatable GPUs stay as it reports them.
pub fn keep(before: &Snapshot, next: &mut Snapshot) {
    let class_before = classify(before);
    let devices_before = before.capacity.and_then(|capacity| capacity.gpus);
    let had_gpus = class_before.gpus > Some(0) || devices_before > Some(0);
    let has_other_type = class_before.instance_type.is_some()
        && class_before.instance_type != classify(next).instance_type;
    if !had_gpus || has_other_type {
        return;
    }

    next.registered_cards = next.registered_cards.or(before.registered_cards);
    for key in gpus::LABELS_OF_PLUGINS {
        if let Some(value) = before.labels.get(key) {
            let kept = next.labels.entry(key.to_owned());
            kept.or_insert_with(|| value.clone());
        }
    }

    // Fewer devices of as many cards only mean that the cards are shared in another way.
    let cards = classify(next).gpus;
    if let Some(had) = before.capacity
        && let Some(has) = &mut next.capacity
    {
        let has_no_devices = has.gpus.unwrap_or(0) == 0;
        let has_fewer_cards = has.gpus < had.gpus && cards < class_before.gpus;
        if has_no_devices || has_fewer_cards {
            has.gpus = had.gpus;
            has.gpu_slices = had.gpu_slices;
            has.gpu_parts = had.gpu_parts;
        }
    }
}
