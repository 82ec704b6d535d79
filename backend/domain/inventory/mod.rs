//! What a cloud account has, and which of it belongs to which cluster.

mod account;
mod assign;
pub mod credentials;
pub mod tier;

pub use self::{
    account::{CloudAccount, EksCluster, NewCloudAccount},
    assign::{Holding, KnownNode, assign},
    credentials::AccountCredentials,
};
use super::{
    classify::{CapacityType, Cloud},
    history::Event,
    price::InstanceType,
    time::Time,
};

/// The source of the events that are made from a cloud's own records.
pub const SOURCE: &str = "cloud";

/// One complete look at an account, in one region if its cloud lists them so.
#[derive(Default)]
pub struct Inventory {
    pub instances: Vec<Instance>,
    pub groups: Vec<Group>,
    pub activities: Vec<Activity>,
    pub types: Vec<InstanceType>,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub cloud: Cloud,
    /// Never used for another machine.
    pub uid: String,
    /// As its Node would have it.
    pub provider_id: String,
    /// The name that its Node would have, without a domain.
    pub name: String,
    pub private_ip: Option<String>,
    pub region: String,
    pub zone: Option<String>,
    pub instance_type: String,
    pub capacity_type: Option<CapacityType>,
    pub is_capacity_block: bool,
    pub os: Option<String>,
    pub launched_at: Time,
    /// Set once it no longer runs.
    pub end: Option<End>,
    pub group: Option<String>,
    /// The cloud's name for its cluster.
    pub cluster: Option<String>,
    /// The label of its pool, as its Node would have it.
    pub pool: Option<(&'static str, String)>,
}

#[derive(Clone, Debug, Default)]
pub struct End {
    /// `None` if the cloud does not say.
    pub at: Option<Time>,
    pub reason: Option<String>,
}

/// An Auto Scaling group, scale set, instance group or node pool.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub name: String,
    pub cluster: Option<String>,
    pub pool: Option<(&'static str, String)>,
    pub min: Option<i64>,
    pub max: Option<i64>,
}

/// The spot prices of one type that are still to be fetched.
#[derive(Debug)]
pub struct WantedHistory {
    pub instance_type: String,
    pub since: Time,
}

/// Something that a group did or failed to do.
#[derive(Clone, Debug)]
pub struct Activity {
    pub uid: String,
    pub group: String,
    /// Its subject is the instance, with its UID, or else the group.
    pub event: Event,
}

impl Activity {
    pub const LAUNCHED: &str = "GroupLaunched";
    pub const LAUNCH_FAILED: &str = "GroupLaunchFailed";
    pub const TERMINATED: &str = "GroupTerminated";

    pub fn new(uid: String, group: &str, instance: Option<&str>, at: Time, reason: &str, message: &str) -> Self {
        let subject = super::history::Subject {
            kind: if instance.is_some() { "Instance" } else { "Group" }.to_owned(),
            namespace: None,
            name: super::text::clean(instance.unwrap_or(group), 400),
            uid: instance.map(assign::object_uid),
        };
        let (reason, message) = (reason.to_owned(), super::text::clean(message, 2_000));
        let event = Event {
            at,
            last_at: at,
            count: 1,
            source: SOURCE.to_owned(),
            warning: reason == Self::LAUNCH_FAILED,
            reason,
            message,
            subject,
        };
        Self { uid, group: group.to_owned(), event }
    }
}
