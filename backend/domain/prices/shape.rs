//! Describes a machine for pricing.
//!
//! Its [`Shape`] says which prices apply, and its [`Size`] says how much there is to pay for where
//! prices are by the core or GiB. A [`Market`] names a price list that must be fetched for it.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::classification::Classification;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::part::Part;
use crate::domain::prices::price::{ANY_REGION, PriceComponent};

/// The facts about a machine that decide which prices apply to it. A shape is stored as JSON, so a
/// new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    pub cloud: Option<Cloud>,
    pub provisioner: Option<Provisioner>,
    pub region: Option<String>,
    pub zone: Option<String>,
    pub instance_type: Option<String>,
    pub os: Option<String>,
    pub capacity_type: Option<CapacityType>,
    /// Whether the machine is in a capacity block, which is paid for up front.
    pub capacity_block: bool,
}

impl From<Classification> for Shape {
    fn from(classification: Classification) -> Self {
        Self {
            cloud: classification.cloud,
            provisioner: classification.provisioner,
            region: classification.region,
            zone: classification.zone,
            instance_type: classification.instance_type,
            os: classification.os,
            capacity_type: classification.capacity_type,
            capacity_block: classification.capacity_block,
        }
    }
}

impl Shape {
    /// Whether the machine really changed between this shape and the next. A label that merely
    /// arrived late was true all along, and is no change.
    pub fn gave_way_to(&self, next: &Self) -> bool {
        has_changed(&self.capacity_type, &next.capacity_type)
            || has_changed(&self.instance_type, &next.instance_type)
            || has_changed(&self.region, &next.region)
            || has_changed(&self.zone, &next.zone)
            || has_changed(&self.os, &next.os)
    }

    /// Whether the next shape is the first to tell where the machine is, or what.
    pub fn is_completed_by(&self, next: &Self) -> bool {
        is_lost(&next.cloud, &self.cloud) || next.knows_more_than(self)
    }

    /// Whether the next shape lacks a fact that this one has, and that the price depends on.
    pub fn knows_more_than(&self, next: &Self) -> bool {
        is_lost(&self.region, &next.region)
            || is_lost(&self.zone, &next.zone)
            || is_lost(&self.instance_type, &next.instance_type)
            || is_lost(&self.os, &next.os)
            || is_lost(&self.capacity_type, &next.capacity_type)
    }

    /// The key by which the prices of the machine's instance type are looked up.
    pub fn type_key(&self) -> Option<String> {
        self.instance_type.as_deref().map(type_key)
    }

    /// Whether the cloud can take the machine back, as it can a spot or preemptible one.
    pub fn is_spot(&self) -> bool {
        matches!(
            self.capacity_type,
            Some(CapacityType::Spot | CapacityType::Preemptible)
        )
    }

    /// The price list of this name in the machine's cloud and region, if both are known.
    pub fn market(&self, list: &str) -> Option<Market> {
        let cloud = self.cloud?;
        let region = if cloud.facts().has_one_price_list {
            ANY_REGION.to_owned()
        } else {
            self.price_region()?
        };
        Some(Market {
            cloud,
            region,
            list: list.to_owned(),
        })
    }

    /// The machine's region as price lists name it.
    ///
    /// AWS's Local Zones, such as `us-west-2-lax-1a`, and its Wavelength Zones, such as
    /// `us-east-1-wl1-bos-wlz-1`, have lists of their own, and so count as regions.
    pub(super) fn price_region(&self) -> Option<String> {
        let region = self.region.as_deref()?.to_lowercase();
        let zone = self.zone.as_deref().unwrap_or_default();

        let has_own_list =
            self.cloud == Some(Cloud::Aws) && zone.starts_with(&format!("{region}-"));
        if !has_own_list {
            Some(region)
        } else if zone.contains("-wlz-") {
            Some(zone.replace("-wlz-", ""))
        } else {
            let without_letter = zone.trim_end_matches(|c: char| c.is_ascii_lowercase());
            Some(without_letter.to_owned())
        }
    }

    /// The regions, in lower case, whose prices may fit the machine.
    pub fn price_regions(&self) -> impl Iterator<Item = String> {
        let mut regions = Vec::new();
        regions.extend(self.region.as_deref().map(str::to_lowercase));
        regions.extend(self.price_region());
        regions.push(ANY_REGION.to_owned());
        regions.into_iter()
    }

    /// The machine as one priced part, if it has an instance type that it is billed by.
    pub(super) fn whole_machine(&self) -> Option<Part> {
        // Fargate bills a pod, whatever type its Node has.
        if self.provisioner == Some(Provisioner::Fargate) {
            return None;
        }
        let instance_type = self.instance_type.as_ref()?;
        Some(Part::new(PriceComponent::Instance, instance_type, 1))
    }

    /// The machine's type, if the machine is on Google Cloud.
    pub fn google_type(&self) -> Option<&str> {
        match self.cloud {
            Some(Cloud::Gcp) => self.instance_type.as_deref(),
            _ => None,
        }
    }

    /// The reason why no price could ever fit the machine, if there is one.
    pub(super) fn why_no_price_fits(&self) -> Option<&'static str> {
        if self.capacity_block {
            return Some("A capacity block is paid for up front, at a price that no list has");
        }
        match self.provisioner? {
            Provisioner::VirtualKubelet => {
                Some("A virtual node is no machine: its pods are billed")
            }
            Provisioner::GkeAutopilot => Some(
                "GKE Autopilot bills the requests of pods, or the machine with a premium, \
                 and not its list price",
            ),
            _ => None,
        }
    }

    /// Says why the machine is unpriced, given that none of the known prices fits it.
    pub fn unpriced_reason(&self) -> String {
        let Some(instance_type) = &self.instance_type else {
            return "The node has no node.kubernetes.io/instance-type label".to_owned();
        };
        if self.os.is_none() {
            return "The node does not say which operating system it runs".to_owned();
        }
        self.missing(&Part::new(PriceComponent::Instance, instance_type, 1))
    }

    /// Says which price is missing for a part of the machine.
    pub fn missing(&self, part: &Part) -> String {
        let wanted = self.wanted_price(part.component);
        let item = &part.item;
        let region = self.price_region();
        let region = region.as_deref().unwrap_or("an unknown region");
        let cloud = self.cloud.map_or("cloud \"other\"", Cloud::label);
        format!("No {wanted} price for {item} in {region} ({cloud})")
    }

    /// Words the kind of price that a component needs, such as `spot linux` or `on-demand GPU`.
    fn wanted_price(&self, component: PriceComponent) -> String {
        use PriceComponent::{Core, Gpu, Instance, Memory};

        let capacity_type = match self.capacity_type {
            None | Some(CapacityType::Reserved) => CapacityType::OnDemand,
            Some(capacity_type) => capacity_type,
        };
        let os = self.os.as_deref().unwrap_or_default();
        let label = component.label();
        match component {
            Instance => format!("{capacity_type} {os}"),
            Core | Memory if os == "windows" => format!("{capacity_type} {os} {label}"),
            Core | Memory | Gpu => format!("{capacity_type} {label}"),
            _ => label.to_owned(),
        }
    }
}

fn has_changed<T: PartialEq>(before: &Option<T>, after: &Option<T>) -> bool {
    before.is_some() && after.is_some() && before != after
}

fn is_lost<T>(before: &Option<T>, after: &Option<T>) -> bool {
    before.is_some() && after.is_none()
}

/// One price list of one region of a cloud. Each market is fetched on its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Market {
    pub cloud: Cloud,
    pub region: String,
    /// An operating system, or else [`Self::SPOT`], [`Self::DISKS`] or [`Self::FEES`].
    pub list: String,
}

impl Market {
    pub const SPOT: &str = "spot";
    pub const DISKS: &str = "disks";
    pub const FEES: &str = "fees";

    /// The lists from which a pool in a region chooses its machines, the on-demand one first.
    pub fn of_pools(cloud: Cloud, region: &str) -> [Self; 2] {
        ["linux", Self::SPOT].map(|list| Self {
            cloud,
            region: region.to_owned(),
            list: list.to_owned(),
        })
    }
}

/// How much a machine has of what is priced by the core, GiB or GPU. A size is stored as JSON, so
/// a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Size {
    pub cpu_millis: Option<i64>,
    pub memory_bytes: Option<i64>,
    pub gpus: Option<i32>,
    pub gpu_model: Option<String>,
    /// What Fargate bills, as `(vCPUs, GB of memory)`. It is stored as such a pair.
    pub provisioned: Option<(Decimal, Decimal)>,
}

impl Size {
    /// The nominal size of a machine of this type.
    pub fn of(facts: &InstanceType) -> Self {
        let cpu_millis = facts
            .vcpus
            .and_then(|vcpus| vcpus.checked_mul(Decimal::ONE_THOUSAND));
        Self {
            cpu_millis: cpu_millis.and_then(|millis| millis.try_into().ok()),
            memory_bytes: facts.memory_mib.and_then(|mib| mib.checked_mul(1 << 20)),
            gpus: facts.gpus,
            gpu_model: facts.gpu_model.clone(),
            provisioned: None,
        }
    }

    pub fn cores(&self) -> Option<Decimal> {
        self.cpu_millis.map(|millis| Decimal::new(millis, 3))
    }

    /// The memory in GiB.
    pub fn gib(&self) -> Option<Decimal> {
        self.memory_bytes
            .map(|bytes| Decimal::from(bytes) / Decimal::from(1 << 30))
    }

    /// Reads [`Self::provisioned`] from a Fargate pod's annotation, such as `0.25vCPU 0.5GB`.
    pub fn parse_provisioned(text: &str) -> Option<(Decimal, Decimal)> {
        let (cores, gigabytes) = text.strip_suffix("GB")?.split_once("vCPU ")?;
        Some((cores.parse().ok()?, gigabytes.parse().ok()?))
    }
}
