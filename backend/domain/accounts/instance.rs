//! A machine as its cloud lists it, in the same terms for every cloud.
//!
//! The cloud clients fill in an [`Instance`]. [`Instance::snapshot`] then describes it as a Node
//! would, so that machines are classified and priced by the same code as Nodes.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::classifier::classify;

/// A virtual machine in a cloud account.
#[derive(Clone, Debug)]
pub struct Instance {
    pub cloud: Cloud,
    /// An id that the cloud never uses for another machine.
    pub uid: String,
    /// The `spec.providerID` that its Node would have.
    pub provider_id: String,
    /// The name that its Node would have, without a domain.
    pub name: String,
    pub private_ip: Option<String>,
    pub region: String,
    pub zone: Option<String>,
    pub instance_type: String,
    pub capacity_type: Option<CapacityType>,
    /// Whether it runs in an EC2 Capacity Block, which is paid for in advance.
    pub is_capacity_block: bool,
    /// Whether EKS Auto Mode manages it, which adds a fee.
    pub is_auto_mode: bool,
    pub os: Option<String>,
    /// Its latest start if the cloud gives one, or else its creation.
    pub launched_at: Time,
    /// False if `launched_at` is only its creation.
    pub is_start_stated: bool,
    pub power: Power,
    /// It has been in its present state since this time at least.
    pub unchanged_since: Option<Time>,
    /// The name of the Auto Scaling group, scale set or the like that it is in.
    pub group: Option<String>,
    /// The cloud's name for its cluster.
    pub cluster: Option<String>,
    pub pool: Option<PoolLabel>,
    /// This is `None` if its disks are not known.
    pub disks: Option<Vec<Disk>>,
    pub gpus: Option<i32>,
    pub gpu_model: Option<String>,
}

/// What a machine's state means for its bill.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Power {
    /// It is billed.
    Running,
    /// It is being started, and not billed yet.
    Starting,
    /// It waits for its first start.
    NeverStarted,
    /// It is stopped or terminated, and no longer billed.
    Stopped(End),
    /// The cloud's word for its state, which does not say whether it runs.
    Unknown(String),
}

/// How a machine came to stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    /// The cloud's word for the state.
    pub state: String,
    /// When it stopped, if the cloud says.
    pub at: Option<Time>,
    pub reason: Option<String>,
}

/// The label that names a machine's pool on its Node.
#[derive(Clone, Debug)]
pub struct PoolLabel {
    pub key: &'static str,
    pub name: String,
}

impl Power {
    /// The state of a machine that stopped at a time and for a reason that the cloud does not give.
    pub fn stopped(state: &str) -> Self {
        Self::Stopped(End {
            state: state.to_owned(),
            at: None,
            reason: None,
        })
    }
}

impl PoolLabel {
    pub const KARPENTER: &str = "karpenter.sh/nodepool";
    pub const AKS: &str = "kubernetes.azure.com/agentpool";
    pub const GKE: &str = "cloud.google.com/gke-nodepool";

    pub fn new(key: &'static str, name: &str) -> Self {
        Self {
            key,
            name: clean(name, 253),
        }
    }

    /// A Node that has only this label, from which the pool and its provisioner can be classified.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            labels: [(self.key.to_owned(), self.name.clone())].into(),
            ..Snapshot::default()
        }
    }
}

impl Instance {
    /// A running on-demand machine, of which nothing more is known.
    pub fn new(cloud: Cloud, uid: &str, launched_at: Time) -> Self {
        Self {
            cloud,
            uid: uid.to_owned(),
            provider_id: String::new(),
            name: uid.to_owned(),
            private_ip: None,
            region: String::new(),
            zone: None,
            instance_type: String::new(),
            capacity_type: Some(CapacityType::OnDemand),
            is_capacity_block: false,
            is_auto_mode: false,
            os: None,
            launched_at,
            is_start_stated: false,
            power: Power::Running,
            unchanged_since: None,
            group: None,
            cluster: None,
            pool: None,
            disks: None,
            gpus: None,
            gpu_model: None,
        }
    }

    /// Describes the machine as its Node would.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self
            .pool
            .as_ref()
            .map(PoolLabel::snapshot)
            .unwrap_or_default();
        snapshot.name = clean(&self.name, 253);
        snapshot.created_at = self.launched_at;
        snapshot.provider_id = Some(self.stored_provider_id());

        let mut set_label = |key: &str, value: &str| {
            snapshot.labels.insert(key.to_owned(), clean(value, 200));
        };
        set_label("node.kubernetes.io/instance-type", &self.instance_type);
        set_label("topology.kubernetes.io/region", &self.region);
        if let Some(zone) = &self.zone {
            set_label("topology.kubernetes.io/zone", zone);
        }
        if let Some(os) = &self.os {
            set_label("kubernetes.io/os", os);
        }
        if self.is_auto_mode {
            set_label("eks.amazonaws.com/compute-type", "auto");
        }
        if self.is_capacity_block {
            set_label(self.capacity_type_label(), "capacity-block");
        } else if let Some(capacity_type) = self.capacity_type {
            set_label(self.capacity_type_label(), capacity_type.as_str());
        }
        snapshot
    }

    /// The label in which its provisioner would say how it is bought.
    fn capacity_type_label(&self) -> &'static str {
        match self.pool.as_ref().map(|pool| pool.key) {
            Some(PoolLabel::GKE) => "cloud.google.com/gke-provisioning",
            Some(PoolLabel::AKS) => "kubernetes.azure.com/priority",
            _ if self.is_capacity_block => "karpenter.k8s.aws/capacity-reservation-type",
            Some(PoolLabel::KARPENTER) => "karpenter.sh/capacity-type",
            _ => "node.kubernetes.io/lifecycle",
        }
    }

    fn stored_provider_id(&self) -> String {
        clean(&self.provider_id, 400)
    }

    /// Its provider id in the form by which stored objects are looked up.
    pub fn provider_key(&self) -> String {
        self.stored_provider_id().to_lowercase()
    }

    /// The `instance_id` that its node would have, in lower case.
    pub fn key(&self) -> Option<String> {
        let instance_id = classify(&self.snapshot()).instance_id?;
        Some(instance_id.to_lowercase())
    }
}
