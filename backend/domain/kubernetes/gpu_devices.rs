//! Counts GPUs among the resources that a Node offers or a pod requests. Any accelerator counts as
//! a GPU, such as a TPU or a chip of AWS Neuron.
//!
//! A *device* is whatever a pod can request: a whole card, a time-shared part of one, or a
//! partition made by NVIDIA's Multi-Instance GPU (MIG). Partitions differ in size, so devices are
//! also weighed in *slices*, which are sevenths of a card.

use crate::domain::kubernetes::snapshot::Resources;

/// MIG divides a card's computing power into this many slices.
pub const SLICES_PER_CARD: i64 = 7;

/// The resources that stand for one accelerator each, or for an equal share of one.
const CARD_RESOURCES: &[&str] = &[
    "aliyun.com/gpu-count",
    "amd.com/gpu",
    "birentech.com/gpu",
    "cambricon.com/mlu",
    "enflame.com/gcu",
    "google.com/tpu",
    "gpu.intel.com/i915",
    "gpu.intel.com/xe",
    "habana.ai/gaudi",
    "huawei.com/npu",
    "hygon.com/dcu",
    "hygon.com/dcunum",
    "iluvatar.ai/gpu",
    "iluvatar.ai/vgpu",
    "metax-tech.com/gpu",
    "microsoft.com/directx",
    "mthreads.com/gpu",
    "mthreads.com/vgpu",
    "npu.intel.com/accel",
    "nvidia.com/gpu",
    "nvidia.com/pgpu",
    "nvidia.com/vgpu",
    "qualcomm.com/qaic",
    "volcano.sh/gpu-number",
    "volcano.sh/vgpu-number",
];

/// How the names of such resources begin where they go on with a model or a partition.
const CARD_PREFIXES: &[&str] = &[
    "amd.com/spx_",
    "amd.com/xilinx_",
    "cloud-tpus.google.com/",
    "furiosa.ai/",
    "huawei.com/Ascend",
    "huawei.com/ascend",
    "rebellions.ai/",
    "xilinx.com/fpga-",
];

/// The endings of resources that measure a part of a card, and are no devices themselves.
const PART_SUFFIXES: [&str; 2] = ["-memory", "-core"];

/// Two names under which AWS Neuron's plugin offers the same chips.
const NEURON_CHIPS: [&str; 2] = ["aws.amazon.com/neuron", "aws.amazon.com/neurondevice"];
/// These offer the same cards once more, in equal parts: Neuron's cores, and Alibaba's GiB of
/// memory.
const PART_RESOURCES: [&str; 2] = ["aws.amazon.com/neuroncore", "aliyun.com/gpu-mem"];

/// With these, a container says what percentage of each of its cards it takes under HAMi or
/// Volcano.
const PERCENT_RESOURCES: [&str; 4] = [
    "nvidia.com/gpucores",
    "nvidia.com/gpumem-percentage",
    "volcano.sh/vgpu-cores",
    "volcano.sh/vgpu-memory-percentage",
];

/// Sums up the GPUs in one list of resources.
#[derive(Default)]
pub struct GpuDevices {
    /// The number of devices. It is `None` until a resource has named a GPU.
    count: Option<i64>,
    slices: i64,
    has_partitions: bool,
    neuron_chips: Option<i64>,
    gpu_parts: Option<i64>,
    percent_of_each_card: Option<i64>,
}

impl GpuDevices {
    /// Counts a resource if it is a GPU. Only then is its `amount` asked for.
    pub fn add(&mut self, name: &str, amount: impl FnOnce() -> Option<i64>) {
        if NEURON_CHIPS.contains(&name) {
            self.neuron_chips = self.neuron_chips.max(amount());
        } else if PART_RESOURCES.contains(&name) {
            self.gpu_parts = amount();
        } else if PERCENT_RESOURCES.contains(&name) {
            // Whichever of its computing power and its memory is more taken limits a card's use.
            self.percent_of_each_card = self.percent_of_each_card.max(amount());
        } else {
            self.add_devices(name, amount);
        }
    }

    fn add_devices(&mut self, name: &str, amount: impl FnOnce() -> Option<i64>) {
        // NVIDIA's device plugin can add this suffix to the name of a device that is time-shared.
        let name = name.strip_suffix(".shared").unwrap_or(name);
        let partition_size = partition_slices(name);
        let slices_per_device = match partition_size {
            Some(slices) => slices,
            None if is_card(name) => SLICES_PER_CARD,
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

    /// Sets the GPU fields of `resources`.
    pub fn write_to(self, resources: &mut Resources) {
        let devices = self.count.into_iter().chain(self.neuron_chips);
        let devices = devices.reduce(i64::saturating_add);
        resources.gpus = devices.and_then(|count| count.try_into().ok());
        resources.gpu_parts = self.gpu_parts.and_then(|parts| parts.try_into().ok());

        if let Some(devices) = resources.gpus
            && let Some(percent @ 1..) = self.percent_of_each_card
        {
            let percent = percent.min(100) as i32;
            resources.gpu_percent = Some(devices.saturating_mul(percent));
        }

        resources.gpu_slices = if self.has_partitions {
            self.slices.try_into().ok()
        } else {
            None
        };
    }
}

fn is_card(name: &str) -> bool {
    if CARD_RESOURCES.contains(&name) {
        return true;
    }
    // A card that is passed to virtual machines is named after its model, as in `GA102GL_A10`.
    if let Some(model) = name.strip_prefix("nvidia.com/") {
        let is_model = model.starts_with(|first: char| first.is_ascii_uppercase());
        return is_model && !model.to_lowercase().contains("nvswitch");
    }
    let names_a_model = CARD_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let is_part = PART_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    names_a_model && !is_part
}

/// The slices of a partition of a card, or `None` for any other resource.
///
/// `nvidia.com/mig-3g.20gb` has 3. `nvidia.com/mig-1c.3g.20gb`, which is a third of that, has 1.
/// Other vendors' slices are no sevenths, but are in proportion to each other on one node.
fn partition_slices(name: &str) -> Option<i64> {
    if let Some(mode) = name.strip_prefix("amd.com/") {
        let partition_modes = ["cpx_", "dpx_", "qpx_", "tpx_"];
        return partition_modes
            .iter()
            .any(|start| mode.starts_with(start))
            .then_some(1);
    }
    let profile = match name.strip_prefix("huawei.com/Ascend") {
        // This is followed by a model and a number of cores, as in `910-2c`.
        Some(model_and_size) => model_and_size.split_once('-')?.1,
        None => name.strip_prefix("nvidia.com/mig-")?,
    };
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
    fn every_vendors_accelerator_is_a_device_and_its_other_resources_are_not() {
        for name in [
            "google.com/tpu",
            "gpu.intel.com/i915",
            "habana.ai/gaudi",
            "huawei.com/Ascend910B",
            "huawei.com/ascend-1980",
            "huawei.com/npu",
            "nvidia.com/GA102GL_A10",
        ] {
            assert_eq!(read(&[(name, 2)]).gpus, Some(2), "{name}");
        }
        for name in [
            "gpu.intel.com/i915_monitoring",
            "gpu.intel.com/millicores",
            "huawei.com/Ascend910B-memory",
            "nvidia.com/hostdev",
            "vpc.amazonaws.com/efa",
        ] {
            assert_eq!(read(&[(name, 2)]), Resources::default(), "{name}");
        }
    }

    #[test]
    fn other_vendors_partitions_are_not_taken_for_cards() {
        assert_eq!(read(&[("amd.com/cpx_nps4", 64)]).gpu_slices, Some(64));
        assert_eq!(read(&[("huawei.com/Ascend910-2c", 3)]).gpu_slices, Some(6));
    }

    #[test]
    fn neurons_chips_count_once_under_all_their_names() {
        let node = read(&[
            ("aws.amazon.com/neuron", 6),
            ("aws.amazon.com/neuroncore", 12),
            ("aws.amazon.com/neurondevice", 6),
        ]);
        assert_eq!(node.gpus, Some(6));
        assert_eq!(node.gpu_parts, Some(12));
    }

    #[test]
    fn a_percentage_holds_for_each_card_that_is_asked_for() {
        let container = read(&[
            ("nvidia.com/gpu", 2),
            ("nvidia.com/gpucores", 30),
            ("nvidia.com/gpumem-percentage", 50),
        ]);
        assert_eq!(container.gpu_percent, Some(100));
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
