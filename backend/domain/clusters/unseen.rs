//! Makes the notes that say that a cluster's nodes cannot be seen now. Nodes, pools and costs carry
//! these notes, so that an old figure is not taken for a present one.

use crate::domain::base::unseen::{Unseen, UnseenCluster};
use crate::domain::clusters::cluster::Cluster;

impl Unseen {
    /// Returns `None` while the cluster's nodes can be seen.
    pub fn of(cluster: &Cluster) -> Option<Self> {
        if !cluster.is_unseen() {
            return None;
        }
        Some(Self {
            last_seen_at: cluster.watched_until,
            archived: cluster.archived_at.is_some(),
        })
    }
}

impl UnseenCluster {
    /// Returns `None` while the cluster's nodes can be seen.
    pub fn of(cluster: &Cluster) -> Option<Self> {
        let unseen = Unseen::of(cluster)?;
        Some(Self {
            id: cluster.id,
            name: cluster.name.clone(),
            unseen,
        })
    }
}
