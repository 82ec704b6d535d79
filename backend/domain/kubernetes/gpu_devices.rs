//! Counts GPUs among the resources that a Node offers or a pod requests.
//!
//! A *device* is whatever a pod can request: a whole card, a time-shared part of one, or a
//! partition made by NVIDIA's Multi-Instance GPU (MIG). Partitions differ in size, so devices are
//! also weighed in *slices*, which are sevenths of a card.

use crate::domain::kubernetes::snapshot::Resources;

/// MIG divides a card's computing power into this many slices.
const SLICES_PER_CARD: i64 = 7;

/// The resources that stand for whole cards.
const CARD_RESOURCES: [&str; 2] = ["nvidia.com/gpu", "amd.com/gpu"];

/// Sums up the GPUs in one list of resources.
#[derive(Default)]
pub struct GpuDevices {
    /// The number of devices. It is `None` until a resource has named a GPU.
    count: Option<i64>,
    slices: i64,
    has_partitions: bool,
}

impl GpuDevices {
    /// Counts a resource if it is a GPU. Only then is its `amount` asked for.
    pub fn add(&mut self, name: &str, amount: impl FnOnce() -> Option<i64>) {
        // NVIDIA's device plugin can add this suffix to the name of a device that is time-shared.
        let name = name.strip_suffix(".shared").unwrap_or(name);
        let partition_size = partition_slices(name);
        let slices_per_device = match partition_size {
            Some(slices) => slices,
            None if CARD_RESOURCES.contains(&name) => SLICES_PER_CARD,
            None => return,
        };
        let Some(devices) = amount() else {
            return;
        };

        self.count = Some(self.count.unwrap_or(0).saturating_add(devices));
        self.slices = self
            .slices
            .saturating_add(devices.saturating_mul(slices_per_device));
        if partition_size.is_some() && devices > 0 {
            self.has_partitions = true;
        }
    }

    /// Sets the two GPU fields of `resources`.
    pub fn write_to(self, resources: &mut Resources) {
        resources.gpus = self.count.and_then(|count| count.try_into().ok());
        resources.gpu_slices = if self.has_partitions {
            self.slices.try_into().ok()
        } else {
            None
        };
    }
}

/// The slices of a MIG partition, or `None` for any other resource.
///
/// `nvidia.com/mig-3g.20gb` has 3. `nvidia.com/mig-1c.3g.20gb`, which is a third of that, has 1.
fn partition_slices(name: &str) -> Option<i64> {
    let profile = name.strip_prefix("nvidia.com/mig-")?;
    let size = profile.split('.').next()?;
    let slices: u8 = size.strip_suffix(['g', 'c'])?.parse().ok()?;
    Some(slices.into())
}

/// All GPUs of a list of resources in slices, whether or not the list names partitions.
pub fn slices(resources: &Resources) -> Option<i64> {
    match resources.gpu_slices {
        Some(slices) => Some(slices.into()),
        None => Some(i64::from(resources.gpus?) * SLICES_PER_CARD),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(list: &[(&str, i64)]) -> Resources {
        let mut devices = GpuDevices::default();
        for (name, amount) in list {
            devices.add(name, || Some(*amount));
        }
        let mut resources = Resources::default();
        devices.write_to(&mut resources);
        resources
    }

    #[test]
    fn a_renamed_share_is_a_device_like_any_other() {
        let shared = read(&[
            ("cpu", 4),
            ("nvidia.com/gpu", 0),
            ("nvidia.com/gpu.shared", 4),
        ]);
        assert_eq!(
            shared,
            Resources {
                gpus: Some(4),
                ..Resources::default()
            }
        );
        assert_eq!(
            read(&[("cpu", 4), ("nvidia.com/gpumem", 3_000)]),
            Resources::default()
        );
    }

    #[test]
    fn partitions_are_weighed_by_their_size() {
        let mixed = read(&[
            ("nvidia.com/gpu", 1),
            ("nvidia.com/mig-3g.20gb", 1),
            ("nvidia.com/mig-1g.5gb.shared", 4),
        ]);
        assert_eq!(
            mixed,
            Resources {
                gpus: Some(6),
                gpu_slices: Some(14),
                ..Resources::default()
            }
        );
    }
}
