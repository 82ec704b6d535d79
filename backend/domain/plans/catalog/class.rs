//! Finds a pool's node class, and reads what the two say about the size and the place of nodes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::version::Version;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::kubernetes::resource_list;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::plans::catalog::hardware::{GB, GIB};
use crate::domain::scheduling::requirement::{Requirement, node_spec};
use crate::domain::templates::kinds;
use crate::domain::templates::kinds::karpenter::aks_node_class::AKS_NODE_CLASS;
use crate::domain::templates::kinds::karpenter::auto_mode_class::AUTO_MODE_CLASS;
use crate::domain::templates::kinds::karpenter::class_reference::{self, Standing};
use crate::domain::templates::kinds::karpenter::{disks, image_family};
use crate::domain::templates::live::image_architectures;

const CAPACITY_TYPE_LABEL: &str = "karpenter.sh/capacity-type";
/// From this release on, `evictionSoft` takes nothing from what a node can allocate.
const IGNORES_SOFT_EVICTION: Version = Version(1, 9, 0);
const DEFAULT_DISK: i64 = 20 * GIB;
const DEFAULT_AUTO_MODE_DISK: i64 = 80 * GIB;
const DEFAULT_AZURE_DISK: i64 = 128 * GB;

/// The part of Karpenter that knows a cloud.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Provider {
    Aws,
    AutoMode,
    Azure,
}

impl Provider {
    pub fn cloud(self) -> Cloud {
        match self {
            Self::Aws | Self::AutoMode => Cloud::Aws,
            Self::Azure => Cloud::Azure,
        }
    }
}

/// All that a pool and its class say about the size of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeSettings {
    pub provider: Provider,
    /// On AWS, such as `AL2023` or `Windows2022`.
    pub image_family: String,
    /// The size of the disk that pods write to, in bytes.
    pub disk: i64,
    /// Whether pods write to the instance store instead, on types that have one.
    pub uses_instance_store: bool,
    pub kubelet: Kubelet,
}

/// The kubelet's settings, as far as they were written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kubelet {
    pub max_pods: Option<i64>,
    pub pods_per_core: Option<i64>,
    pub kube_reserved: BTreeMap<String, i64>,
    pub system_reserved: BTreeMap<String, i64>,
    /// By signal, such as `memory.available`. Each is a quantity or a percentage.
    pub eviction_hard: BTreeMap<String, String>,
    /// It is empty if the release of Karpenter does not count it.
    pub eviction_soft: BTreeMap<String, String>,
}

impl NodeSettings {
    /// The settings of a class that says nothing.
    pub fn defaults(provider: Provider) -> Self {
        Self::of_class(provider, &Field::root(&Value::Null), Kubelet::default())
    }

    fn of_class(provider: Provider, spec: &Field, mut kubelet: Kubelet) -> Self {
        let image_family = match provider {
            Provider::Aws => image_family::of_spec(spec),
            Provider::AutoMode => "Bottlerocket",
            Provider::Azure => "",
        };
        let disk = match provider {
            Provider::Aws => pod_disk(spec, image_family),
            Provider::AutoMode => {
                bytes(&spec.get("ephemeralStorage.size")).unwrap_or(DEFAULT_AUTO_MODE_DISK)
            }
            Provider::Azure => match spec.get("osDiskSizeGB").int() {
                Some(size) => size.saturating_mul(GB),
                None => DEFAULT_AZURE_DISK,
            },
        };
        if provider == Provider::Azure {
            kubelet.max_pods = spec.get("maxPods").int().or(kubelet.max_pods);
        }
        Self {
            provider,
            image_family: image_family.to_owned(),
            disk,
            uses_instance_store: spec.get("instanceStorePolicy").text() == Some("RAID0"),
            kubelet,
        }
    }

    pub fn is_windows(&self) -> bool {
        self.image_family.starts_with("Windows")
    }

    pub fn is_bottlerocket(&self) -> bool {
        self.image_family == "Bottlerocket"
    }

    pub fn os(&self) -> &'static str {
        if self.is_windows() {
            "windows"
        } else {
            "linux"
        }
    }
}

impl Kubelet {
    fn read(field: &Field, counts_soft_eviction: bool) -> Self {
        let mut kubelet = Self {
            max_pods: field.get("maxPods").int(),
            pods_per_core: field.get("podsPerCore").int().filter(|pods| *pods > 0),
            kube_reserved: amounts(&field.get("kubeReserved")),
            system_reserved: amounts(&field.get("systemReserved")),
            eviction_hard: thresholds(&field.get("evictionHard")),
            eviction_soft: BTreeMap::new(),
        };
        if counts_soft_eviction {
            kubelet.eviction_soft = thresholds(&field.get("evictionSoft"));
        }
        kubelet
    }
}

/// A pool with its class.
pub struct PoolClass<'a> {
    pub pool: &'a Value,
    /// The class that the pool names. A Provisioner may have its settings in itself instead.
    pub reference: Option<Reference>,
    /// That class, if it is among the templates.
    class: Option<&'a Value>,
}

impl<'a> PoolClass<'a> {
    /// The NodePools and Provisioners among some manifests, each with its class among them.
    pub fn all_in(templates: &'a [Value]) -> Vec<Self> {
        let mut pools = Vec::new();
        for pool in templates {
            if pool["kind"] != "NodePool" && pool["kind"] != "Provisioner" {
                continue;
            }
            let reference = class_reference::class_of(pool);
            let class = reference.as_ref().and_then(|reference| {
                templates.iter().rfind(|class| {
                    class["kind"] == reference.kind && class["metadata"]["name"] == reference.name
                })
            });
            pools.push(Self {
                pool,
                reference,
                class,
            });
        }
        pools
    }

    pub fn name(&self) -> &'a str {
        self.pool["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// The class that the pool names, if it is of a kind that we read and yet is not there.
    pub fn missing_class(&self) -> Option<&Reference> {
        let reference = self.reference.as_ref()?;
        let is_read = kinds::named(&reference.kind).is_some();
        (is_read && self.class.is_none()).then_some(reference)
    }

    pub fn allows_spot(&self) -> bool {
        let spot = Some(CapacityType::Spot.as_str());
        Requirement::of_pool(self.pool)
            .iter()
            .all(|requirement| requirement.key != CAPACITY_TYPE_LABEL || requirement.admits(spot))
    }

    pub fn provider(&self) -> Provider {
        let kind = self.reference.as_ref().map(|class| class.kind.as_str());
        if kind == Some(AKS_NODE_CLASS.name) {
            Provider::Azure
        } else if kind == Some(AUTO_MODE_CLASS.name) {
            Provider::AutoMode
        } else {
            Provider::Aws
        }
    }

    pub fn settings(&self, release: Option<Version>) -> NodeSettings {
        let spec = match self.class {
            Some(class) => Field::root(class).get("spec"),
            None => Field::root(self.pool).get("spec.provider"),
        };

        // Before the v1 API, the kubelet's settings were the pool's.
        let of_pool = node_spec(self.pool);
        let places = [of_pool.get("kubelet"), of_pool.get("kubeletConfiguration")];
        let written = places.into_iter().find(Field::is_set);
        let written = written.unwrap_or_else(|| spec.get("kubelet"));

        let is_old_release = match release {
            Some(release) => release < IGNORES_SOFT_EVICTION,
            None => manifest::version(self.pool) != "v1",
        };
        let kubelet = Kubelet::read(&written, is_old_release);
        NodeSettings::of_class(self.provider(), &spec, kubelet)
    }

    /// The zones of the subnets that the class has found. There are none if its status is unknown.
    pub fn zones(&self) -> BTreeSet<String> {
        let mut zones = BTreeSet::new();
        for subnet in self.class_status().get("subnets").items() {
            zones.extend(subnet.get("zone").text().map(str::to_owned));
        }
        zones
    }

    /// The architectures that the class has images for. `None` if its status does not say.
    pub fn architectures(&self) -> Option<Vec<String>> {
        image_architectures(self.class_status().value)
    }

    /// Why Karpenter passes the pool over, apart from a class that is missing.
    pub fn unready_because(&self, release: Option<Version>) -> Option<String> {
        if is_deleting(self.pool) {
            return Some("it is being deleted".to_owned());
        }
        if Standing::of_pool(self.pool, release) == Standing::Ignored {
            return Some("its `nodeClassRef` lacks the exact group and kind of its class".into());
        }

        let Reference { kind, name } = self.reference.as_ref()?;
        if is_deleting(self.class?) {
            return Some(format!("its {kind} `{name}` is being deleted"));
        }
        // The condition's message is left out, since it can quote a secret.
        for condition in self.class_status().get("conditions").items() {
            if condition.value["type"] == "Ready" && condition.value["status"] == "False" {
                return Some(format!("its {kind} `{name}` is not ready"));
            }
        }
        None
    }

    fn class_status(&self) -> Field<'a> {
        Field::root(self.class.unwrap_or(&Value::Null)).get("status")
    }
}

fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// The size of the volume that holds the pods' ephemeral storage, on a node of an EC2 class.
fn pod_disk(spec: &Field, family: &str) -> i64 {
    let defaults = disks::default_mappings(family);
    let default_mapping = Field::root(&defaults).items().pop();
    let size_of = |mapping: &Field| bytes(&mapping.get("ebs.volumeSize"));

    let mappings = spec.get("blockDeviceMappings").items();
    let root = mappings.iter().find(|one| one.value["rootVolume"] == true);
    let of_pods = match &default_mapping {
        Some(default) => {
            let device = &default.value["deviceName"];
            mappings
                .iter()
                .find(|one| one.value["deviceName"] == *device)
        }
        None => mappings.last(),
    };

    let candidates = [root, of_pods, default_mapping.as_ref()];
    let size = candidates.into_iter().flatten().find_map(size_of);
    size.unwrap_or(DEFAULT_DISK)
}

fn bytes(size: &Field) -> Option<i64> {
    resource_list::amount(resource_list::STORAGE, &size.shown())
}

fn amounts(field: &Field) -> BTreeMap<String, i64> {
    let mut amounts = BTreeMap::new();
    for (resource, quantity) in field.entries() {
        if let Some(amount) = resource_list::amount(resource, &quantity.shown()) {
            amounts.insert(resource.to_owned(), amount);
        }
    }
    amounts
}

fn thresholds(field: &Field) -> BTreeMap<String, String> {
    let entries = field.entries().into_iter();
    entries
        .map(|(signal, threshold)| (signal.to_owned(), threshold.shown()))
        .collect()
}
