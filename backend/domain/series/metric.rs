//! The figures that can be charted, and what each can be grouped by.

use crate::domain::base::vocabulary::vocabulary;
use crate::domain::costs::query::Attribute;

/// What every metric can be grouped and filtered by.
pub const SHARED_DIMENSIONS: [&str; 7] = [
    "cluster",
    "pool",
    "provisioner",
    "cloud",
    "region",
    "instance_type",
    "capacity_type",
];

/// What the metrics that are read from the history can be grouped by as well.
const HISTORY_DIMENSIONS: [&str; 4] = ["pool_name", "zone", "image", "cause"];

vocabulary! {
    /// A figure that can be charted.
    Metric {
        Cost = "cost", "Cost";
        CostPerHour = "cost_per_hour", "Cost per hour";
        UnrequestedCost = "unrequested_cost", "Cost that no pod asked for";
        CpuCost = "cpu_cost", "Cost of CPU";
        MemoryCost = "memory_cost", "Cost of memory";
        GpuCost = "gpu_cost", "Cost of GPUs";
        OtherCost = "other_cost", "Cost of disks and fees";
        CpuCoreHours = "cpu_core_hours", "Core-hours";
        MemoryGibHours = "memory_gib_hours", "GiB-hours of memory";
        GpuHours = "gpu_hours", "GPU-hours";
        Nodes = "nodes", "Nodes, on average";
        UnpricedNodes = "unpriced_nodes", "Nodes without a price, on average";
        Launches = "launches", "Launches";
        Terminations = "terminations", "Removals";
        LaunchFailures = "launch_failures", "Launch failures";
        TimeToReady = "time_to_ready", "Time to ready";
    }
}

impl Metric {
    pub fn is_money(self) -> bool {
        self.is_part_of_cost()
            || matches!(self, Self::Cost | Self::CostPerHour | Self::UnrequestedCost)
    }

    /// Whether the metric is one of the four parts that a cost is broken down into.
    pub fn is_part_of_cost(self) -> bool {
        matches!(
            self,
            Self::CpuCost | Self::MemoryCost | Self::GpuCost | Self::OtherCost
        )
    }

    fn is_hours_of_resource(self) -> bool {
        matches!(
            self,
            Self::CpuCoreHours | Self::MemoryGibHours | Self::GpuHours
        )
    }

    /// Whether the metric can be grouped and filtered by the dimensions of pods.
    pub fn is_split_among_pods(self) -> bool {
        self.is_hours_of_resource() || (self.is_money() && self != Self::UnrequestedCost)
    }

    /// Whether the metric is read from the costs, and not from the history.
    pub fn is_of_ledger(self) -> bool {
        self.is_money()
            || self.is_hours_of_resource()
            || matches!(self, Self::Nodes | Self::UnpricedNodes)
    }

    /// Whether a bucket's sum is divided by the bucket's hours.
    pub fn is_average(self) -> bool {
        matches!(self, Self::CostPerHour | Self::Nodes | Self::UnpricedNodes)
    }

    /// Whether the metric counts occurrences, so that having none is a zero.
    pub fn is_count(self) -> bool {
        matches!(
            self,
            Self::Launches | Self::Terminations | Self::LaunchFailures
        )
    }

    /// What the metric can be grouped and filtered by. The metrics that are read from the costs
    /// also take `label:KEY`, and those that are split among pods take `pod_label:KEY`.
    pub fn dimensions(self) -> Vec<&'static str> {
        let mut dimensions = SHARED_DIMENSIONS.to_vec();
        if self.is_of_ledger() {
            dimensions.push(Attribute::PoolName.as_str());
            dimensions.push(Attribute::Template.as_str());
            dimensions.push(Attribute::Zone.as_str());
            dimensions.push(Attribute::Arch.as_str());
            dimensions.push(Attribute::Os.as_str());
        } else {
            dimensions.extend(HISTORY_DIMENSIONS);
        }
        if self.is_split_among_pods() {
            dimensions.push(Attribute::Kind.as_str());
            dimensions.push(Attribute::Namespace.as_str());
            dimensions.push(Attribute::Workload.as_str());
        }
        dimensions
    }
}
