//! The API's types for prices and their sources: the filter that users send, and what they get.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::base::ids::PriceSourceId;
use crate::domain::prices::usability::UnusableRows;

/// Narrows the list of prices.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PriceFilter {
    /// A cloud, such as `aws`.
    pub cloud: Option<String>,
    /// A region, such as `us-east-1`.
    pub region: Option<String>,
    /// An instance type, such as `m5.large`.
    pub instance_type: Option<String>,
    /// The id of an import or feed.
    pub source: Option<PriceSourceId>,
}

/// An imported file, or a cloud's feed.
#[derive(Debug, Serialize, ToSchema)]
pub struct PriceSource {
    pub id: PriceSourceId,
    pub name: String,
    /// Who imported the file. Null for a feed.
    pub imported_by: Option<String>,
    /// How many prices the source holds.
    pub prices: i64,
    /// The file's columns that were not read. Null for a feed, and where that was not recorded.
    pub ignored_columns: Option<Vec<String>>,
    /// The file's rows that no node or cluster could be priced by. Null for a feed, and where that
    /// was not recorded.
    pub unusable_rows: Option<UnusableRows>,
    /// The later imports that give some of this source's prices again. Deleting one of them brings
    /// this source's prices back.
    pub replaced_by: Vec<PriceOverlap>,
    pub created_at: DateTime<Utc>,
}

/// Another import, and how many prices both imports give for the same thing and start. The prices
/// of the later import are the ones that are used.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PriceOverlap {
    pub id: PriceSourceId,
    pub name: String,
    pub prices: i64,
}

/// What came of sending a price file.
#[derive(Debug, Serialize, ToSchema)]
pub struct PriceImport {
    #[serde(flatten)]
    pub source: PriceSource,
    /// Whether the same prices were there already. If so, nothing has changed, and this is the
    /// earlier import.
    pub already_imported: bool,
    /// The earlier imports of which this one gives some prices again.
    pub replaces: Vec<PriceOverlap>,
    /// How many live nodes now have a price from this import, for the machine, a part, a disk or a
    /// fee.
    pub live_nodes_priced: usize,
}
