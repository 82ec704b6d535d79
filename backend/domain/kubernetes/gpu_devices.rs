//! The names under which Nodes offer GPUs, and pods ask for them.

use crate::domain::kubernetes::snapshot::Resources;

/// MIG divides a card's computing power into this many slices.
const SLICES_PER_CARD: i64 = 7;

/// The GPUs in one list of resources.
#[derive(Default)]
pub struct GpuDevices {
    /// `None` while no resource has named a GPU.
    count: Option<i64>,
    slices: i64,
    has_partitions: bool,
}

impl GpuDevices {
    /// Counts a resource, if it is a GPU. NVIDIA's plugin can add `.shared` to the name of one that is shared.
    pub fn add(&mut self, name: &str, amount: impl FnOnce() -> Option<i64>) {
        let name = name.strip_suffix(".shared").unwrap_or(name);
        let partition_slices = partition_slices(name);
        if partition_slices.is_none() && !["nvidia.com/gpu", "amd.com/gpu"].contains(&name) {
            return;
        }
        let Some(amount) = amount() else { return };
        let slices = amount.saturating_mul(partition_slices.unwrap_or(SLICES_PER_CARD));
        self.count = Some(self.count.unwrap_or(0).saturating_add(amount));
        self.slices = self.slices.saturating_add(slices);
        self.has_partitions |= partition_slices.is_some() && amount > 0;
    }

    pub fn write_to(self, resources: &mut Resources) {
        resources.gpus = self.count.and_then(|count| count.try_into().ok());
        resources.gpu_slices = self.slices.try_into().ok().filter(|_| self.has_partitions);
    }
}

/// 3 for `nvidia.com/mig-3g.20gb`, and 1 for `nvidia.com/mig-1c.3g.20gb`, which is a third of that.
fn partition_slices(name: &str) -> Option<i64> {
    let size = name.strip_prefix("nvidia.com/mig-")?.split('.').next()?;
    size.strip_suffix(['g', 'c'])?
        .parse::<u8>()
        .ok()
        .map(i64::from)
}

/// All GPUs of a list in slices, whether or not it names partitions.
pub fn slices(resources: &Resources) -> Option<i64> {
    let of_whole_devices = resources
        .gpus
        .map(|count| i64::from(count) * SLICES_PER_CARD);
    resources.gpu_slices.map(i64::from).or(of_whole_devices)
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
