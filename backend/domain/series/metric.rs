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

vocabulary! {
    /// A figure that can be charted.
    Metric {
        Cost = "cost", "Cost";
        CostPerHour = "cost_per_hour", "Cost per hour";
        UnrequestedCost = "unrequested_cost", "Cost that no pod asked for";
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
        matches!(self, Self::Cost | Self::CostPerHour | Self::UnrequestedCost)
    }

    /// Whether it is read from the costs, and not from the history.
    pub fn is_of_ledger(self) -> bool {
        self.is_money() || matches!(self, Self::Nodes | Self::UnpricedNodes)
    }

    pub fn is_average(self) -> bool {
        matches!(self, Self::CostPerHour | Self::Nodes | Self::UnpricedNodes)
    }

    /// The ledger's metrics also have `label:KEY`.
    pub fn dimensions(self) -> Vec<&'static str> {
        let own: &[Attribute] = match self {
            Self::Cost | Self::CostPerHour => &[
                Attribute::PoolName,
                Attribute::Template,
                Attribute::Kind,
                Attribute::Namespace,
                Attribute::Workload,
            ],
            Self::UnrequestedCost | Self::Nodes | Self::UnpricedNodes => {
                &[Attribute::PoolName, Attribute::Template]
            }
            _ => {
                return [
                    &SHARED_DIMENSIONS[..],
                    &["pool_name", "zone", "image", "cause"],
                ]
                .concat();
            }
        };
        SHARED_DIMENSIONS
            .into_iter()
            .chain(own.iter().map(|attribute| attribute.as_str()))
            .collect()
    }
}
