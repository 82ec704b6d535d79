//! One price, and what it applies to. Feeds and files both give prices in this form.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::prices::instance_type::type_key;

/// The operating system of a price that holds for every system.
pub const ANY_OS: &str = "*";

/// The region of a price that holds everywhere.
pub const ANY_REGION: &str = "*";

/// The cloud of a price for nodes that are in no known cloud.
pub const OTHER_CLOUD: &str = "other";

vocabulary! {
    /// A custom price is what you pay. It outranks any list price, and no discount is taken off it.
    PriceKind {
        List = "list", "List";
        Custom = "custom", "Custom";
    }
}

vocabulary! {
    /// What is priced: a whole machine, or one core, GiB of memory, GPU, GiB of disk, IOPS, MiB/s
    /// or fee.
    PriceComponent {
        Instance = "instance", "instance";
        Core = "core", "core";
        Memory = "memory", "memory";
        Gpu = "gpu", "GPU";
        Disk = "disk", "disk";
        Iops = "iops", "IOPS";
        Throughput = "throughput", "throughput";
        Fee = "fee", "fee";
    }
}

vocabulary! {
    /// The time that a rate is for. A month is 730 hours.
    Unit {
        Hour = "hour", "h";
        Month = "month", "month";
    }
}

impl PriceComponent {
    /// Whether this is the machine itself or a part of it, and not a disk or a fee.
    pub fn is_compute(self) -> bool {
        matches!(self, Self::Instance | Self::Core | Self::Memory | Self::Gpu)
    }

    /// The key by which the prices of an item are looked up, such as `m5.large` or `core:n2`.
    pub fn key(self, item: &str) -> String {
        if self == Self::Instance {
            type_key(item)
        } else {
            format!("{self}:{}", type_key(item))
        }
    }
}

/// What something costs from some time on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Price {
    pub kind: PriceKind,
    /// A cloud's name, or `other`.
    pub cloud: String,
    /// A region, or `*` for any.
    pub region: String,
    pub zone: Option<String>,
    pub component: PriceComponent,
    /// The instance type. For another component than `instance`, it is the family, GPU model,
    /// volume type or fee.
    #[serde(rename = "instance_type")]
    pub item: String,
    /// An operating system, or `*` for any.
    pub os: String,
    pub capacity_type: CapacityType,
    pub rate: Money,
    pub unit: Unit,
    pub currency: String,
    /// The most that a machine costs in a calendar month.
    pub monthly_cap: Option<Money>,
    /// Whether this price only stands in for the true one.
    pub estimate: bool,
    pub valid_from: DateTime<Utc>,
    /// When the price ends. Null means that it holds until a later price takes over.
    pub valid_to: Option<DateTime<Utc>>,
}

impl Price {
    /// The list price of a Linux machine on demand, in USD by the hour. Its rate is yet to be set.
    pub fn listed(cloud: Cloud, region: &str, item: &str, valid_from: Time) -> Self {
        Self {
            kind: PriceKind::List,
            cloud: cloud.to_string(),
            region: region.to_owned(),
            zone: None,
            component: PriceComponent::Instance,
            item: item.to_owned(),
            os: "linux".to_owned(),
            capacity_type: CapacityType::OnDemand,
            rate: Money::default(),
            unit: Unit::Hour,
            currency: "USD".to_owned(),
            monthly_cap: None,
            estimate: false,
            valid_from,
            valid_to: None,
        }
    }

    /// Turns this price into that of a component which costs the same under every operating system.
    pub fn of_part(self, component: PriceComponent, unit: Unit) -> Self {
        Self {
            component,
            unit,
            os: ANY_OS.to_owned(),
            ..self
        }
    }

    /// The key by which this price is looked up. See [`PriceComponent::key`].
    pub fn key(&self) -> String {
        self.component.key(&self.item)
    }

    /// A text that names what this is the price of. A later price with the same text takes over
    /// from this one.
    pub fn series(&self) -> String {
        let place = self.zone.as_ref().unwrap_or(&self.region);
        format!("{} {place} {} {}", self.key(), self.os, self.capacity_type)
    }

    pub fn has_ended_by(&self, at: Time) -> bool {
        self.valid_to.is_some_and(|to| to <= at)
    }

    /// Whether both prices charge the same, whatever they are for and whenever they hold.
    pub fn has_same_terms(&self, other: &Self) -> bool {
        self.rate == other.rate
            && self.unit == other.unit
            && self.currency == other.currency
            && self.monthly_cap == other.monthly_cap
    }
}

/// A stored price.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SourcedPrice {
    pub id: i64,
    /// The name of the import or feed.
    pub source: String,
    /// Whether the price is from a user's file, which outranks a feed's price of the same kind.
    #[serde(rename = "imported")]
    pub is_imported: bool,
    #[serde(flatten)]
    pub price: Price,
}
