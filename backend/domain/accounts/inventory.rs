//! An inventory is what one listing of a cloud account has found: its machines, node groups and
//! clusters. The cloud clients make it, and `assign` sorts it by cluster.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use crate::domain::accounts::instance::{Instance, PoolLabel, Power};
use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::costs::tier::ClusterTier;
use crate::domain::history::group_activity::GroupActivity;
use crate::domain::prices::instance_type::InstanceType;

/// Each listing asks again for this much of the activities that the last one covered. That finds
/// the records which appear late, and those of groups whose first Node was still joining.
const ACTIVITY_OVERLAP: TimeDelta = TimeDelta::minutes(30);

/// One listing of an account, or of one region if the cloud is listed by region. It always has
/// every instance. Its other lists may be incomplete, and `gaps` then says so.
#[derive(Default)]
pub struct Inventory {
    pub instances: Vec<Instance>,
    pub clusters: Vec<ManagedCluster>,
    pub groups: Vec<Group>,
    /// The launches and terminations that the groups have recorded.
    pub activities: Vec<GroupActivity>,
    /// When the oldest launch began that has neither succeeded nor failed yet.
    pub open_launch_at: Option<Time>,
    pub types: Vec<InstanceType>,
    pub gaps: Vec<Gap>,
}

/// An AKS or GKE cluster.
#[derive(Clone, Debug, Default)]
pub struct ManagedCluster {
    /// The cloud's name for it. Where names can repeat, its location or resource group and a slash
    /// come first.
    pub name: String,
    pub tier: Option<ClusterTier>,
    /// The names of its Nodes, up to their last hyphen. GKE Autopilot's machines are in no list, so
    /// only these names link such a cluster to its Nodes.
    pub node_stems: Vec<String>,
}

/// An Auto Scaling group, scale set, instance group or node pool.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub name: String,
    /// The cloud's name for its cluster.
    pub cluster: Option<String>,
    pub pool: Option<PoolLabel>,
    /// The fewest machines that it may have.
    pub min: Option<i64>,
    /// The most machines that it may have.
    pub max: Option<i64>,
}

/// A part of an inventory that may be missing, for example because a permission is.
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

    /// The time from which the next listing must ask for activities. It is `None` if this listing
    /// may have missed some.
    pub fn activity_mark(&self, listed_at: Time) -> Option<Time> {
        if self.lacks(Feature::Activities) {
            return None;
        }
        let recent = listed_at - ACTIVITY_OVERLAP;
        match self.open_launch_at {
            Some(open_launch_at) => Some(open_launch_at.min(recent)),
            None => Some(recent),
        }
    }

    /// The sentences with which the account's page says what is missing.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.gaps.iter().map(|gap| gap.sentence.clone()).collect();
        // If no power state could be read, the gap has already said so.
        if !self.lacks(Feature::PowerStates) {
            warnings.extend(self.unknown_state_warning());
        }
        warnings
    }

    fn unknown_state_warning(&self) -> Option<String> {
        let mut affected = 0_usize;
        let mut states = BTreeSet::new();
        for instance in &self.instances {
            if let Power::Unknown(state) = &instance.power {
                affected += 1;
                states.insert(state.as_str());
            }
        }
        if affected == 0 {
            return None;
        }

        let instances = count(affected, "instance");
        let states = Vec::from_iter(states).join(", ");
        Some(format!(
            "The state of {instances} does not say whether it runs ({states}). Such a machine is \
             billed only while it has a Node."
        ))
    }
}
