//! A [`Profile`] is what a node's costs are grouped and split by, for as long as none of it
//! changes.
//!
//! The types are stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};

use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::classification::Classification;
use crate::domain::kubernetes::snapshot::Resources;

/// A node's pool, place and size. `None` always means that it is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub provisioner: Option<Provisioner>,
    pub pool: Option<String>,
    pub zone: Option<String>,
    pub os: Option<String>,
    pub arch: Option<String>,
    /// The `capacity` of its Node or claim. Each GPU slot counts there, so a shared card counts
    /// several times.
    pub capacity: Resources,
    /// Its physical GPU cards.
    pub gpu_cards: Option<i32>,
}

/// A profile that a node has had, and has no longer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierProfile {
    pub profile: Profile,
    /// When the next profile was first seen.
    pub until: Time,
}

impl Profile {
    pub fn new(class: Classification, capacity: Option<Resources>) -> Self {
        Self {
            provisioner: class.provisioner,
            pool: class.pool,
            zone: class.zone,
            os: class.os,
            arch: class.arch,
            capacity: capacity.unwrap_or_default(),
            gpu_cards: class.gpus,
        }
    }

    pub fn pool_id(&self, cluster: ClusterId) -> Option<PoolId> {
        Some(cluster.pool(self.provisioner?, self.pool.as_deref()?))
    }
}

/// The earlier profile that held at an instant, or `None` if the present one did.
pub fn earlier_at(earlier: &[EarlierProfile], at: Time) -> Option<&Profile> {
    let held = earlier.iter().find(|earlier| at < earlier.until)?;
    Some(&held.profile)
}
