//! Which prices apply to a machine.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::classification::Classification;
use crate::domain::prices::google;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::part::Part;
use crate::domain::prices::price::{
    ANY_OS, ANY_REGION, OTHER_CLOUD, Price, PriceComponent, PriceKind, SourcedPrice,
};

/// All that a machine's price depends on. Stored as JSON, so a new field needs a default.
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
    pub capacity_block: bool,
}

/// One price list of a cloud.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Market {
    pub cloud: Cloud,
    pub region: String,
    /// An operating system, or one of the constants.
    pub list: String,
}

impl Market {
    pub const SPOT: &str = "spot";
    pub const DISKS: &str = "disks";
    pub const FEES: &str = "fees";
}

/// What a machine is priced by where its type is not. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Size {
    pub cpu_millis: Option<i64>,
    pub memory_bytes: Option<i64>,
    pub gpus: Option<i32>,
    pub gpu_model: Option<String>,
    /// The vCPUs and GB that Fargate bills.
    pub provisioned: Option<(Decimal, Decimal)>,
}

impl Size {
    pub fn of(facts: &InstanceType) -> Self {
        Self {
            cpu_millis: facts
                .vcpus
                .and_then(|vcpus| vcpus.checked_mul(Decimal::ONE_THOUSAND)?.try_into().ok()),
            memory_bytes: facts.memory_mib.and_then(|mib| mib.checked_mul(1 << 20)),
            gpus: facts.gpus,
            gpu_model: facts.gpu_model.clone(),
            ..Self::default()
        }
    }

    pub fn cores(&self) -> Option<Decimal> {
        self.cpu_millis.map(|millis| Decimal::new(millis, 3))
    }

    pub fn gib(&self) -> Option<Decimal> {
        self.memory_bytes
            .map(|bytes| Decimal::from(bytes) / Decimal::from(1 << 30))
    }

    /// Reads a pod's annotation such as `0.25vCPU 0.5GB`.
    pub fn parse_provisioned(text: &str) -> Option<(Decimal, Decimal)> {
        let (cores, gb) = text.strip_suffix("GB")?.split_once("vCPU ")?;
        Some((cores.parse().ok()?, gb.parse().ok()?))
    }
}

/// How well a price fits. The fields are in order of weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    pub kind: PriceKind,
    /// False where the on-demand price stands in for an unknown or reserved capacity type.
    pub certain: bool,
    imported: bool,
    exact: bool,
    zonal: bool,
    regional: bool,
}

impl From<Classification> for Shape {
    fn from(class: Classification) -> Self {
        let Classification {
            cloud,
            provisioner,
            region,
            zone,
            instance_type,
            os,
            capacity_type,
            capacity_block,
            ..
        } = class;
        Self {
            cloud,
            provisioner,
            region,
            zone,
            instance_type,
            os,
            capacity_type,
            capacity_block,
        }
    }
}

impl Shape {
    /// Whether the machine changed. A label that merely arrived late was true all along.
    pub fn gave_way_to(&self, next: &Self) -> bool {
        fn differs<T: PartialEq>(before: &Option<T>, after: &Option<T>) -> bool {
            before.is_some() && after.is_some() && before != after
        }
        differs(&self.capacity_type, &next.capacity_type)
            || differs(&self.instance_type, &next.instance_type)
    }

    /// Whether `next` no longer says something that the price depends on.
    pub fn knows_more_than(&self, next: &Self) -> bool {
        let known = |shape: &Self| {
            [
                shape.region.is_some(),
                shape.zone.is_some(),
                shape.instance_type.is_some(),
                shape.os.is_some(),
                shape.capacity_type.is_some(),
            ]
        };
        known(self)
            .into_iter()
            .zip(known(next))
            .any(|(before, after)| before && !after)
    }

    pub fn type_key(&self) -> Option<String> {
        self.instance_type.as_deref().map(type_key)
    }

    pub fn is_spot(&self) -> bool {
        matches!(
            self.capacity_type,
            Some(CapacityType::Spot | CapacityType::Preemptible)
        )
    }

    pub fn market(&self, list: &str) -> Option<Market> {
        let region = if self.cloud == Some(Cloud::DigitalOcean) {
            ANY_REGION.to_owned()
        } else {
            self.price_region()?
        };
        Some(Market {
            cloud: self.cloud?,
            region,
            list: list.to_owned(),
        })
    }

    /// The region in price lists. AWS's Local and Wavelength Zones have lists of their own.
    fn price_region(&self) -> Option<String> {
        let region = self.region.as_deref()?.to_lowercase();
        let edge = self.zone.as_deref().filter(|zone| {
            self.cloud == Some(Cloud::Aws) && zone.starts_with(&format!("{region}-"))
        });
        Some(match edge {
            Some(zone) if zone.contains("-wlz-") => zone.replace("-wlz-", ""),
            Some(zone) => zone
                .trim_end_matches(|c: char| c.is_ascii_lowercase())
                .to_owned(),
            None => region,
        })
    }

    /// The regions, in lower case, whose prices may fit it.
    pub fn price_regions(&self) -> impl Iterator<Item = String> {
        let own = self.region.as_deref().map(str::to_lowercase);
        [own, self.price_region(), Some(ANY_REGION.to_owned())]
            .into_iter()
            .flatten()
    }

    /// The machine as one priced thing. Fargate bills a pod, whatever type its Node has.
    pub(super) fn whole_machine(&self) -> Option<Part> {
        let name = self
            .instance_type
            .as_ref()
            .filter(|_| self.provisioner != Some(Provisioner::Fargate))?;
        Some(Part::new(PriceComponent::Instance, name, 1))
    }

    /// Its type, if it is on Google Cloud.
    pub fn google_type(&self) -> Option<&str> {
        self.instance_type
            .as_deref()
            .filter(|_| self.cloud == Some(Cloud::Gcp))
    }

    /// How well a price of this machine's type fits it, if at all.
    pub fn fit(&self, sourced: &SourcedPrice) -> Option<Fit> {
        let price = &sourced.price;
        // A cluster has no operating system, and its fee needs none.
        let needs_os =
            price.os != ANY_OS && (price.component != PriceComponent::Fee || self.os.is_some());
        if price.cloud != self.cloud.map_or(OTHER_CLOUD, Cloud::as_str) {
            return None;
        }
        if needs_os && self.os.as_ref() != Some(&price.os) {
            return None;
        }
        let certain = self.fits_capacity_type(price)?;

        let is = |own: &Option<String>, other: &str| {
            own.as_ref()
                .is_some_and(|own| own.eq_ignore_ascii_case(other))
        };
        let zonal = price.zone.is_some();
        if price
            .zone
            .as_ref()
            .is_some_and(|zone| !is(&self.zone, zone))
        {
            return None;
        }
        let regional =
            is(&self.price_region(), &price.region) || zonal && is(&self.region, &price.region);
        if !regional && price.region != ANY_REGION {
            return None;
        }
        Some(Fit {
            kind: price.kind,
            certain,
            imported: sourced.is_imported,
            exact: !price.estimate,
            zonal,
            regional,
        })
    }

    /// `None` if the price is for another capacity type, and false if it only stands in for the right one.
    fn fits_capacity_type(&self, price: &Price) -> Option<bool> {
        use CapacityType::{OnDemand, Preemptible, Reserved, Spot};
        // A volume or fee costs the same however the machine was bought, but a local SSD is part of the machine.
        let is_machine = price.component.is_compute();
        let is_local_ssd = price.item.ends_with(google::LOCAL_SSD);
        if !is_machine && (price.os == ANY_OS || price.capacity_type == OnDemand && !is_local_ssd) {
            return Some(true);
        }
        match (self.capacity_type, price.capacity_type) {
            (Some(wanted), offered) if wanted == offered => Some(true),
            // Google bills both under one SKU.
            (Some(Preemptible), Spot) if self.cloud == Some(Cloud::Gcp) => Some(true),
            (None | Some(Reserved), OnDemand) => Some(false),
            _ => None,
        }
    }

    /// Why no price can fit it, if that is so.
    pub fn beyond_lists(&self) -> Option<&'static str> {
        match self.provisioner {
            _ if self.capacity_block => {
                Some("A capacity block is paid for up front, at a price that no list has")
            }
            Some(Provisioner::VirtualKubelet) => {
                Some("A virtual node is no machine: its pods are billed")
            }
            Some(Provisioner::GkeAutopilot) => Some(
                "GKE Autopilot bills the requests of pods, or the machine with a premium, and not its list price",
            ),
            _ => None,
        }
    }

    /// Why the machine has no price, given that none fits.
    pub fn unpriced_reason(&self) -> String {
        match (&self.instance_type, &self.os) {
            (None, _) => "The node has no node.kubernetes.io/instance-type label".to_owned(),
            (_, None) => "The node does not say which operating system it runs".to_owned(),
            (Some(name), _) => self.missing(&Part::new(PriceComponent::Instance, name, 1)),
        }
    }

    /// Says that a part of it has no price.
    pub fn missing(&self, part: &Part) -> String {
        let bought = self
            .capacity_type
            .filter(|kind| *kind != CapacityType::Reserved)
            .unwrap_or(CapacityType::OnDemand);
        let (os, component) = (
            self.os.as_deref().unwrap_or_default(),
            part.component.label(),
        );
        let what = match part.component {
            PriceComponent::Instance => format!("{bought} {os}"),
            PriceComponent::Core | PriceComponent::Memory if os == "windows" => {
                format!("{bought} {os} {component}")
            }
            PriceComponent::Core | PriceComponent::Memory | PriceComponent::Gpu => {
                format!("{bought} {component}")
            }
            _ => component.to_owned(),
        };
        let region = self
            .price_region()
            .unwrap_or_else(|| "an unknown region".to_owned());
        format!(
            "No {what} price for {} in {region} ({})",
            part.item,
            self.cloud.map_or("cloud \"other\"", Cloud::label)
        )
    }
}
