//! Prices, and the facts about instance types that come with them.

pub mod file;
mod list;
mod shape;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::{
    list::PriceList,
    shape::{Market, Shape},
};
use super::{classify::CapacityType, ids::PriceSourceId, money::Money, vocabulary};

/// The region of a price that holds everywhere.
pub const ANY_REGION: &str = "*";
/// The cloud of a price for nodes that are in none that we know.
pub const OTHER_CLOUD: &str = "other";

vocabulary! {
    /// A custom price outranks any list price.
    PriceKind {
        List = "list", "List";
        Custom = "custom", "Custom";
    }
}

/// What an instance costs by the hour from some time on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Price {
    pub kind: PriceKind,
    /// A cloud's name, or `other`.
    pub cloud: String,
    /// `*` is any region.
    pub region: String,
    pub zone: Option<String>,
    pub instance_type: String,
    pub os: String,
    pub capacity_type: CapacityType,
    pub price_per_hour: Money,
    pub currency: String,
    pub valid_from: DateTime<Utc>,
    /// Null: until a later price takes over.
    pub valid_to: Option<DateTime<Utc>>,
}

/// A stored price.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SourcedPrice {
    pub id: i64,
    /// The name of the import or feed.
    pub source: String,
    #[serde(flatten)]
    pub price: Price,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PriceFilter {
    pub cloud: Option<String>,
    pub region: Option<String>,
    pub instance_type: Option<String>,
    /// The id of an import or feed.
    pub source: Option<PriceSourceId>,
}

/// An imported file, or a cloud's feed.
#[derive(Debug, Serialize, ToSchema)]
pub struct PriceSource {
    pub id: PriceSourceId,
    pub name: String,
    /// Null for a feed.
    pub imported_by: Option<String>,
    /// How many prices it holds.
    pub prices: i64,
    pub created_at: DateTime<Utc>,
}

/// The nominal size of an instance type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct InstanceType {
    pub cloud: String,
    #[serde(rename = "instance_type")]
    pub name: String,
    /// Shared-core types have fractions.
    #[schema(value_type = Option<String>, example = "2")]
    pub vcpus: Option<Decimal>,
    pub memory_mib: Option<i64>,
    pub arch: Option<String>,
    pub gpus: Option<i32>,
}

/// An instance type as it is matched. Azure varies the case, and writes some underscores as spaces.
pub fn type_key(instance_type: &str) -> String {
    instance_type.to_lowercase().replace(' ', "_")
}
