//! One price, and what it applies to.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::prices::instance_type::type_key;

/// The operating system of a price that holds for all.
pub const ANY_OS: &str = "*";

/// The region of a price that holds everywhere.
pub const ANY_REGION: &str = "*";

/// The cloud of a price for nodes that are in none that we know.
pub const OTHER_CLOUD: &str = "other";

vocabulary! {
    /// A custom price is what you pay: it outranks any list price, and no discount is taken off it.
    PriceKind {
        List = "list", "List";
        Custom = "custom", "Custom";
    }
}

vocabulary! {
    /// What is priced: a whole machine, or one core, GiB of memory, GPU, GiB of disk, IOPS, MiB/s or fee.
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
    /// What a rate is for. A month is 730 hours.
    Unit {
        Hour = "hour", "h";
        Month = "month", "month";
    }
}

impl PriceComponent {
    /// Whether it is the machine itself or a part of it, and not a disk or a fee.
    pub fn is_compute(self) -> bool {
        matches!(self, Self::Instance | Self::Core | Self::Memory | Self::Gpu)
    }

    /// What prices are looked up by.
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
    /// `*` is any region.
    pub region: String,
    pub zone: Option<String>,
    pub component: PriceComponent,
    /// For other components than `instance`: the family, GPU model, volume type or fee.
    #[serde(rename = "instance_type")]
    pub item: String,
    /// `*` is any.
    pub os: String,
    pub capacity_type: CapacityType,
    pub rate: Money,
    pub unit: Unit,
    pub currency: String,
    /// The most that a machine costs in a calendar month.
    pub monthly_cap: Option<Money>,
    /// Whether it only stands in for the true price.
    pub estimate: bool,
    pub valid_from: DateTime<Utc>,
    /// Null: until a later price takes over.
    pub valid_to: Option<DateTime<Utc>>,
}

impl Price {
    /// A Linux machine on demand, in USD by the hour, with no rate yet.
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

    /// The same for something that costs alike under every system.
    pub fn of_part(self, component: PriceComponent, unit: Unit) -> Self {
        Self {
            component,
            unit,
            os: ANY_OS.to_owned(),
            ..self
        }
    }

    pub fn key(&self) -> String {
        self.component.key(&self.item)
    }

    /// Names what it is the price of. A later price of the same series takes over from it.
    pub fn series(&self) -> String {
        format!(
            "{} {} {} {}",
            self.key(),
            self.zone.as_ref().unwrap_or(&self.region),
            self.os,
            self.capacity_type
        )
    }

    pub fn has_ended_by(&self, at: Time) -> bool {
        self.valid_to.is_some_and(|to| to <= at)
    }

    pub fn terms(&self) -> (Money, Unit, &str, Option<Money>) {
        (self.rate, self.unit, &self.currency, self.monthly_cap)
    }
}

/// A stored price.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SourcedPrice {
    pub id: i64,
    /// The name of the import or feed.
    pub source: String,
    /// Whether it is from a user's file, which outranks a feed's price of the same kind.
    #[serde(rename = "imported")]
    pub is_imported: bool,
    #[serde(flatten)]
    pub price: Price,
}
