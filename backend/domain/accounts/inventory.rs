//! What one look at a cloud account has found.

use std::collections::BTreeSet;

use crate::domain::accounts::instance::{Instance, PoolLabel, Power};
use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::costs::tier::ClusterTier;
use crate::domain::history::group_activity::GroupActivity;
use crate::domain::prices::instance_type::InstanceType;

/// One look at an account, in one region if its cloud lists them so. It has every instance; the rest may have gaps.
#[derive(Default)]
pub struct Inventory {
    pub instances: Vec<Instance>,
    pub clusters: Vec<ManagedCluster>,
    pub groups: Vec<Group>,
    pub activities: Vec<GroupActivity>,
    /// When the oldest launch began whose outcome is still open.
    pub open_launch_at: Option<Time>,
    pub types: Vec<InstanceType>,
    pub gaps: Vec<Gap>,
}

/// An AKS or GKE cluster.
#[derive(Clone, Debug, Default)]
pub struct ManagedCluster {
    /// The cloud's name for it. Where names can repeat, its location or resource group and a slash come first.
    pub name: String,
    pub tier: Option<ClusterTier>,
    /// What the names of its Nodes are, up to their last hyphen. Autopilot's machines are in no list, and show only so.
    pub node_stems: Vec<String>,
}

/// An Auto Scaling group, scale set, instance group or node pool.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub name: String,
    pub cluster: Option<String>,
    pub pool: Option<PoolLabel>,
    pub min: Option<i64>,
    pub max: Option<i64>,
}

/// What an inventory can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Pools,
    Activities,
    Disks,
    Types,
    PowerStates,
}

/// A list that could not be read.
#[derive(Debug)]
pub struct Gap {
    pub feature: Feature,
    /// What is missing, what it needs, and what the cloud said.
    pub sentence: String,
}

/// The spot prices of one type that are still to be fetched.
#[derive(Debug)]
pub struct WantedHistory {
    pub instance_type: String,
    pub since: Time,
}

impl Inventory {
    pub fn lacks(&self, feature: Feature) -> bool {
        self.gaps.iter().any(|gap| gap.feature == feature)
    }

    /// What the account's page should say is missing.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.gaps.iter().map(|gap| gap.sentence.clone()).collect();
        let mut unknown_states = Vec::new();
        for instance in &self.instances {
            if let Power::Unknown(state) = &instance.power {
                unknown_states.push(state.as_str());
            }
        }
        if !unknown_states.is_empty() && !self.lacks(Feature::PowerStates) {
            let instances = count(unknown_states.len(), "instance");
            let states = Vec::from_iter(BTreeSet::from_iter(unknown_states)).join(", ");
            warnings.push(format!(
                "The state of {instances} does not say whether it runs ({states}). Such a machine is billed only \
                 while it has a Node."
            ));
        }
        warnings
    }
}
