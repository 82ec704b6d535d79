//! Which prices apply to a machine.

use serde::{Deserialize, Serialize};

use super::{ANY_REGION, OTHER_CLOUD, Price, PriceKind, type_key};
use crate::domain::classify::{CapacityType, Class, Cloud, Provisioner};

/// All that a machine's price depends on. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    pub os: String,
}

/// How well a price fits. The fields are in order of weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    pub kind: PriceKind,
    /// False where the on-demand price stands in for an unknown or reserved capacity type.
    pub certain: bool,
    zonal: bool,
    regional: bool,
}

impl From<Class> for Shape {
    fn from(class: Class) -> Self {
        let Class { cloud, provisioner, region, zone, instance_type, os, capacity_type, capacity_block, .. } = class;
        Self { cloud, provisioner, region, zone, instance_type, os, capacity_type, capacity_block }
    }
}

impl Shape {
    /// Whether the machine changed. A label that merely arrived late was true all along.
    pub fn gave_way_to(&self, next: &Self) -> bool {
        fn differs<T: PartialEq>(before: &Option<T>, after: &Option<T>) -> bool {
            before.is_some() && after.is_some() && before != after
        }
        differs(&self.capacity_type, &next.capacity_type) || differs(&self.instance_type, &next.instance_type)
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
        known(self).into_iter().zip(known(next)).any(|(before, after)| before && !after)
    }

    pub fn type_key(&self) -> Option<String> {
        self.instance_type.as_deref().map(type_key)
    }

    pub fn market(&self) -> Option<Market> {
        self.instance_type.as_ref()?;
        Some(Market { cloud: self.cloud?, region: self.price_region()?, os: self.os.clone()? })
    }

    /// The region in price lists. AWS's Local and Wavelength Zones have lists of their own.
    fn price_region(&self) -> Option<String> {
        let region = self.region.as_deref()?.to_lowercase();
        let edge = self
            .zone
            .as_deref()
            .filter(|zone| self.cloud == Some(Cloud::Aws) && zone.starts_with(&format!("{region}-")));
        Some(match edge {
            Some(zone) if zone.contains("-wlz-") => zone.replace("-wlz-", ""),
            Some(zone) => zone.trim_end_matches(|c: char| c.is_ascii_lowercase()).to_owned(),
            None => region,
        })
    }

    /// How well a price of this machine's type fits it, if at all.
    pub fn fit(&self, price: &Price) -> Option<Fit> {
        use CapacityType::{OnDemand, Preemptible, Reserved, Spot};
        if self.is_beyond_lists()
            || price.cloud != self.cloud.map_or(OTHER_CLOUD, Cloud::as_str)
            || self.os.as_ref() != Some(&price.os)
        {
            return None;
        }
        let certain = match (self.capacity_type, price.capacity_type) {
            (Some(wanted), offered) if wanted == offered => true,
            // Google bills both under one SKU.
            (Some(Preemptible), Spot) if self.cloud == Some(Cloud::Gcp) => true,
            (None | Some(Reserved), OnDemand) => false,
            _ => return None,
        };
        let is = |own: &Option<String>, other: &str| own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(other));
        let in_zone = price.zone.as_ref().map(|zone| is(&self.zone, zone));
        let regional =
            is(&self.price_region(), &price.region) || in_zone == Some(true) && is(&self.region, &price.region);
        (in_zone != Some(false) && (regional || price.region == ANY_REGION)).then_some(Fit {
            kind: price.kind,
            certain,
            zonal: in_zone.is_some(),
            regional,
        })
    }

    fn is_beyond_lists(&self) -> bool {
        self.capacity_block || matches!(self.provisioner, Some(Provisioner::VirtualKubelet | Provisioner::Fargate))
    }

    /// Why the machine has no price, given that none fits.
    pub fn unpriced_reason(&self) -> String {
        let reason = match (self.provisioner, &self.instance_type, &self.os) {
            _ if self.capacity_block => "A capacity block is paid for up front, at a price that no list has",
            (Some(Provisioner::VirtualKubelet), ..) => "A virtual node is no machine: its pods are billed",
            (Some(Provisioner::Fargate), ..) => "Fargate bills the size of the pod, which the Node does not show",
            (_, None, _) => "The node has no node.kubernetes.io/instance-type label",
            (_, _, None) => "The node does not say which operating system it runs",
            (_, Some(instance_type), Some(os)) => {
                let capacity_type = self.capacity_type.filter(|kind| *kind != CapacityType::Reserved);
                return format!(
                    "No {} {os} price for {instance_type} in {} ({})",
                    capacity_type.unwrap_or(CapacityType::OnDemand),
                    self.price_region().unwrap_or_else(|| "an unknown region".to_owned()),
                    self.cloud.map_or("cloud \"other\"", Cloud::label),
                );
            }
        };
        reason.to_owned()
    }
}
