//! Telling whether the nodes of a cluster can be seen now.

use crate::domain::base::unseen::{Unseen, UnseenCluster};
use crate::domain::clusters::cluster::Cluster;

impl Unseen {
    pub fn of(cluster: &Cluster) -> Option<Self> {
        let unseen = Self {
            last_seen_at: cluster.watched_until,
            archived: cluster.archived_at.is_some(),
        };
        cluster.is_unseen().then_some(unseen)
    }
}

impl UnseenCluster {
    pub fn of(cluster: &Cluster) -> Option<Self> {
        Some(Self {
            id: cluster.id,
            name: cluster.name.clone(),
            unseen: Unseen::of(cluster)?,
        })
    }
}
