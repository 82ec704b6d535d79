//! A machine as its cloud lists it.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::classifier::classify;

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
    pub is_auto_mode: bool,
    pub os: Option<String>,
    /// Its latest start if the cloud gives one, or else its creation.
    pub launched_at: Time,
    /// False if `launched_at` is only its creation.
    pub is_start_stated: bool,
    pub power: Power,
    /// It has been in its present state since this time at least.
    pub unchanged_since: Option<Time>,
    pub group: Option<String>,
    /// The cloud's name for its cluster.
    pub cluster: Option<String>,
    pub pool: Option<PoolLabel>,
    /// `None` if they are not known.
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
    Stopped(End),
    /// With the cloud's word, which says neither.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    /// The cloud's word for the state.
    pub state: String,
    /// `None` if the cloud does not say.
    pub at: Option<Time>,
    pub reason: Option<String>,
}

/// The label that names a pool on its Nodes.
#[derive(Clone, Debug)]
pub struct PoolLabel {
    pub key: &'static str,
    pub name: String,
}

impl Power {
    /// Stopped, at a time and for a reason that the cloud does not give.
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

    /// A Node that has only this label.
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

    /// As its Node would describe it.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self
            .pool
            .as_ref()
            .map(PoolLabel::snapshot)
            .unwrap_or_default();
        snapshot.name = clean(&self.name, 253);
        snapshot.created_at = self.launched_at;
        snapshot.provider_id = Some(self.stored_provider_id());

        let bought = if self.is_capacity_block {
            Some("capacity-block")
        } else {
            self.capacity_type.map(CapacityType::as_str)
        };
        let labels = [
            (
                "node.kubernetes.io/instance-type",
                Some(self.instance_type.as_str()),
            ),
            ("topology.kubernetes.io/region", Some(&self.region)),
            ("topology.kubernetes.io/zone", self.zone.as_deref()),
            ("kubernetes.io/os", self.os.as_deref()),
            (
                "eks.amazonaws.com/compute-type",
                self.is_auto_mode.then_some("auto"),
            ),
            (self.capacity_type_label(), bought),
        ];
        for (key, value) in labels {
            if let Some(value) = value {
                snapshot.labels.insert(key.to_owned(), clean(value, 200));
            }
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

    /// Its provider id as objects are looked up by it.
    pub fn provider_key(&self) -> String {
        self.stored_provider_id().to_lowercase()
    }

    /// What a node's `instance_id` would be, in lower case.
    pub fn key(&self) -> Option<String> {
        classify(&self.snapshot())
            .instance_id
            .map(|id| id.to_lowercase())
    }
}
