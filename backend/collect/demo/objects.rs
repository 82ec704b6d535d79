//! The Kubernetes objects of a simulated machine, with the labels that its platform would give them.

use std::collections::BTreeMap;

use super::life::Life;
use crate::domain::{
    classify::{Cloud, Provisioner},
    node::{Resources, Snapshot, System},
};

impl Life {
    /// Random characters, as Kubernetes adds them to generated names.
    pub fn suffix(&self, salt: u32, length: u32) -> String {
        const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
        let bits = self.serial.rotate_left(salt * 11);
        (0..length).map(|place| char::from(ALPHABET[(bits / 27u128.pow(place) % 27) as usize])).collect()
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
            Some(Cloud::Aws) => format!("ip-10-{a}-{b}-{c}.{}.compute.internal", self.cluster.region),
            Some(Cloud::Gcp) => format!("gke-{}-{pool}-7c1e42b9-{}", self.cluster.name, self.suffix(0, 4)),
            _ => format!("{pool}-{}", self.suffix(0, 4)),
        }
    }

    fn provider_id(&self) -> Option<String> {
        let (zone, name) = (self.zone_name(), self.node_name());
        Some(match self.cluster.cloud? {
            Cloud::Aws => format!("aws:///{zone}/i-0{:016x}", self.serial >> 64),
            Cloud::Gcp => format!("gce://demo/{zone}/{name}"),
            _ => format!(
                "azure:///subscriptions/demo/resourceGroups/corp/providers/Microsoft.Compute/virtualMachines/{name}"
            ),
        })
    }

    fn labels(&self) -> BTreeMap<String, String> {
        let (zone, pool) = (self.zone_name(), self.pool.name);
        let bought = |spot, on_demand| if self.spot { spot } else { on_demand };
        let own = match self.pool.provisioner {
            Provisioner::Karpenter => {
                vec![("karpenter.sh/nodepool", pool), ("karpenter.sh/capacity-type", bought("spot", "on-demand"))]
            }
            Provisioner::EksManaged => vec![
                ("eks.amazonaws.com/nodegroup", pool),
                ("eks.amazonaws.com/capacityType", bought("SPOT", "ON_DEMAND")),
            ],
            Provisioner::Luna => vec![("node.elotl.co/created-by", "luna"), ("node.elotl.co/destiny", pool)],
            Provisioner::Gke => vec![
                ("cloud.google.com/gke-nodepool", pool),
                ("cloud.google.com/gke-provisioning", bought("spot", "standard")),
            ],
            Provisioner::Typhoon => {
                vec![("node.kubernetes.io/node", ""), ("node.kubernetes.io/lifecycle", "on-demand")]
            }
            _ => vec![("com.docker.ucp.collection", "shared"), ("com.docker.ucp.collection.root", "true")],
        };
        let standard = [
            ("kubernetes.io/os", self.pool.os),
            ("kubernetes.io/arch", self.machine.arch),
            ("node.kubernetes.io/instance-type", self.machine.name),
            ("topology.kubernetes.io/region", self.cluster.region),
            ("topology.kubernetes.io/zone", &zone),
        ];
        own.into_iter().chain(standard).map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    /// Its Node, as it registers.
    pub fn node(&self) -> Snapshot {
        let resources = |percent: i64| Resources {
            cpu_millis: Some(self.machine.vcpus * 10 * percent),
            memory_bytes: Some((self.machine.gib << 30) * percent / 100),
            gpus: Some(self.machine.gpus).filter(|gpus| *gpus > 0),
        };
        let os_image = if self.pool.os == "windows" { "Windows Server 2019 Datacenter" } else { self.cluster.os_image };
        Snapshot {
            name: self.node_name(),
            created_at: self.requested_at + self.boot * 2 / 3,
            provider_id: self.provider_id(),
            labels: self.labels(),
            capacity: Some(resources(100)),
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
