//! The facts about clusters and pools that a query for figures needs beside its own parameters.

use crate::domain::base::directory::{ClustersAndPools, Directory};
use crate::domain::base::sight::Sight;

/// The clusters and pools that a query has chosen, their names, and when they were watched.
#[derive(Debug, Default)]
pub struct QueryContext {
    /// The query's filters `cluster` and `pool`, as ids.
    pub places: ClustersAndPools,
    /// The names of all clusters and pools.
    pub directory: Directory,
    /// When the chosen clusters were not watched, within the query's range.
    pub sight: Sight,
}
