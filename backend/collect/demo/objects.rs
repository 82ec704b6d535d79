//! The Kubernetes objects of a simulated machine, with the labels that its platform would give them.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::collect::demo::life::{EXPIRE_AFTER, Life};
use crate::collect::demo::templates;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::snapshot::{Claim, Resources, Snapshot, System};

const AZURE: &str = "azure:///subscriptions/demo/resourceGroups/demo/providers/Microsoft.Compute";

impl Life {
    /// Random characters, as Kubernetes adds them to generated names.
    pub fn suffix(&self, salt: u32, length: u32) -> String {
        const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
        let bits = self.serial.rotate_left(salt * 11);
        (0..length)
            .map(|place| char::from(ALPHABET[(bits / 27u128.pow(place) % 27) as usize]))
            .collect()
    }

    pub fn zone_name(&self) -> String {
        let (region, letter) = (self.cluster.region, ["a", "b", "c"][self.zone]);
        match self.cluster.cloud {
            Some(Cloud::Aws) => format!("{region}{letter}"),
            Some(Cloud::Azure) => format!("{region}-{}", self.zone + 1),
            _ => format!("{region}-{letter}"),
        }
    }

    pub fn node_name(&self) -> String {
        let ([a, b, c, ..], pool) = (self.serial.to_le_bytes(), self.pool.name);
        match self.cluster.cloud {
            Some(Cloud::Aws) => {
                format!("ip-10-{a}-{b}-{c}.{}.compute.internal", self.cluster.region)
            }
            Some(Cloud::Gcp) => format!(
                "gke-{}-{pool}-7c1e42b9-{}",
                self.cluster.name,
                self.suffix(0, 4)
            ),
            _ if self.pool.provisioner == Provisioner::Aks => {
                format!("{}{}", self.group(), self.suffix(0, 6))
            }
            _ => format!("{pool}-{}", self.suffix(0, 4)),
        }
    }

    /// The cloud's name for its node group.
    pub fn group(&self) -> String {
        match self.pool.provisioner {
            Provisioner::Gke => {
                format!("gke-{}-{}-7c1e42b9-grp", self.cluster.name, self.pool.name)
            }
            Provisioner::Aks => format!("aks-{}-31415926-vmss", self.pool.name),
            _ => format!(
                "eks-{}-5ac7d1b2-9e04-4f6a-8c33-0b1d2e3f4a5b",
                self.pool.name
            ),
        }
    }

    fn provider_id(&self) -> Option<String> {
        let (zone, name) = (self.zone_name(), self.node_name());
        Some(match self.cluster.cloud? {
            Cloud::Aws => format!("aws:///{zone}/i-0{:016x}", self.serial >> 64),
            Cloud::Gcp => format!("gce://demo/{zone}/{name}"),
            _ if self.pool.provisioner == Provisioner::Aks => {
                format!(
                    "{AZURE}/virtualMachineScaleSets/{}/virtualMachines/{}",
                    self.group(),
                    self.serial as u32
                )
            }
            _ => format!("{AZURE}/virtualMachines/{name}"),
        })
    }

    fn labels(&self) -> BTreeMap<String, String> {
        let (zone, pool) = (self.zone_name(), self.pool.name);
        let bought = |spot, on_demand| if self.spot { spot } else { on_demand };
        let own = match self.pool.provisioner {
            Provisioner::Karpenter => {
                vec![
                    ("karpenter.sh/nodepool", pool),
                    ("karpenter.sh/capacity-type", bought("spot", "on-demand")),
                ]
            }
            Provisioner::EksManaged => vec![
                ("eks.amazonaws.com/nodegroup", pool),
                (
                    "eks.amazonaws.com/capacityType",
                    bought("SPOT", "ON_DEMAND"),
                ),
            ],
            Provisioner::Luna => vec![
                ("node.elotl.co/created-by", "luna"),
                ("node.elotl.co/destiny", pool),
            ],
            Provisioner::Gke => vec![
                ("cloud.google.com/gke-nodepool", pool),
                (
                    "cloud.google.com/gke-provisioning",
                    bought("spot", "standard"),
                ),
                ("cloud.google.com/gke-boot-disk", "pd-balanced"),
            ],
            Provisioner::Aks => {
                vec![
                    ("kubernetes.azure.com/agentpool", pool),
                    ("kubernetes.azure.com/storagetier", "Premium_LRS"),
                ]
            }
            Provisioner::Typhoon => {
                vec![
                    ("node.kubernetes.io/node", ""),
                    ("node.kubernetes.io/lifecycle", "on-demand"),
                ]
            }
            _ => vec![
                ("com.docker.ucp.collection", "shared"),
                ("com.docker.ucp.collection.root", "true"),
            ],
        };
        let standard = [
            ("kubernetes.io/os", self.pool.os),
            ("kubernetes.io/arch", self.machine.arch),
            ("node.kubernetes.io/instance-type", self.machine.name),
            ("topology.kubernetes.io/region", self.cluster.region),
            ("topology.kubernetes.io/zone", &zone),
        ];
        own.into_iter()
            .chain(standard)
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect()
    }

    /// Its NodeClaim, as Karpenter creates it.
    pub fn claim(&self) -> Snapshot {
        let (mut labels, mut required) = (self.labels(), BTreeMap::new());
        required.extend(labels.remove_entry("karpenter.sh/capacity-type"));
        labels.retain(|key, _| key == "karpenter.sh/nodepool");
        let expire_after = if self.pool.is_retired {
            "Never".to_owned()
        } else {
            format!("{}h", EXPIRE_AFTER.num_hours())
        };
        let requested_pods = (!self.pool.is_static).then(|| self.pods().len());
        let claim = Some(Claim {
            expire_after: Some(expire_after),
            required,
            requested_pods,
            ..Claim::default()
        });
        Snapshot {
            name: format!("{}-{}", self.pool.name, self.suffix(1, 5)),
            created_at: self.requested_at,
            labels,
            claim,
            ..Snapshot::default()
        }
    }

    /// Its claim once it has an instance.
    pub fn launched(&self, claim: Snapshot) -> Snapshot {
        let image_id = Some(templates::image_id(self.requested_at, self.machine.arch));
        let details = claim.claim.clone().map(|details| Claim {
            image_id,
            ..details
        });
        Snapshot {
            provider_id: self.provider_id(),
            labels: self.labels(),
            claim: details,
            ..claim
        }
    }

    /// The pods that it is for, while they wait.
    pub fn pods(&self) -> Vec<Pod> {
        let (namespace, kind, owner) =
            self.pool.workloads[(self.serial >> 8) as usize % self.pool.workloads.len()];
        let count = 1 + (self.serial >> 16) as u32 % 3;
        let share = |whole: i64| Some(whole * 3 / 4 / i64::from(count));
        // Some of Luna's nodes are spares, which are there before their pods.
        let is_spare =
            self.pool.provisioner == Provisioner::Luna && (self.serial >> 24).is_multiple_of(4);
        let created_at = match self.boot {
            Some(boot) if is_spare => self.requested_at + boot,
            _ => self.requested_at - TimeDelta::seconds(3),
        };
        let pod = |number| Pod {
            namespace: namespace.to_owned(),
            name: format!("{owner}-{}", self.suffix(2 + number, 5)),
            owner_kind: Some(kind.to_owned()),
            owner_name: Some(owner.to_owned()),
            requests: Resources {
                cpu_millis: share(self.machine.vcpus * 1_000),
                memory_bytes: share(self.machine.gib << 30),
                gpus: Some(if number == 0 { self.machine.gpus } else { 0 }),
                gpu_slices: None,
            },
            do_not_disrupt: (kind == "StatefulSet" && number == 2)
                .then(|| "karpenter.sh/do-not-disrupt=true".to_owned()),
            created_at,
            ..Pod::default()
        };
        (0..count).map(pod).collect()
    }

    /// Its Node, as it registers.
    pub fn node(&self) -> Snapshot {
        let resources = |percent: i64| Resources {
            cpu_millis: Some(self.machine.vcpus * 10 * percent),
            memory_bytes: Some((self.machine.gib << 30) * percent / 100),
            gpus: Some(self.machine.gpus).filter(|gpus| *gpus > 0),
            gpu_slices: None,
        };
        let os_image = if self.pool.os == "windows" {
            "Windows Server 2019 Datacenter"
        } else {
            self.cluster.os_image
        };
        Snapshot {
            name: self.node_name(),
            created_at: self.requested_at
                + self.boot.map_or(TimeDelta::seconds(30), |boot| {
                    TimeDelta::seconds(boot.num_seconds() * 2 / 3)
                }),
            provider_id: self.provider_id(),
            labels: self.labels(),
            capacity: Some(resources(100)),
            storage_bytes: Some(95 << 30),
            allocatable: Some(resources(94)),
            system: System {
                os_image: Some(os_image.to_owned()),
                kubelet_version: Some(self.cluster.version.to_owned()),
                ..System::default()
            },
            ..Snapshot::default()
        }
    }
}
