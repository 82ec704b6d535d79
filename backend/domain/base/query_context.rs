//! What a question about the fleet is about.

use crate::domain::base::directory::{ClustersAndPools, Directory};
use crate::domain::base::sight::Sight;

/// The clusters and pools that a question has chosen, what they are called, and when they were watched.
#[derive(Debug, Default)]
pub struct QueryContext {
    pub places: ClustersAndPools,
    pub directory: Directory,
    /// Of the chosen clusters, within the question's range.
    pub sight: Sight,
}
