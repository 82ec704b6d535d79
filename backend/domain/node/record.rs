//! One machine's life, as a pure function of its objects.

use super::{Object, Snapshot};
use crate::domain::{
    classify::{Class, classify},
    cost::Billing,
    ids::NodeId,
    time::Time,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub id: NodeId,
    pub name: String,
    pub claim_name: Option<String>,
    pub class: Class,
    /// The latest look at the machine.
    pub snapshot: Snapshot,
    pub ready: bool,
    pub started_at: Time,
    pub ready_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub ended_after: Option<Time>,
    /// `None` if no machine was launched.
    pub billing: Option<Billing>,
}

impl Record {
    pub fn of(node: &Object) -> Self {
        let class = classify(&node.latest);
        let started_at = node.latest.created_at;
        // A cluster's clock can be ahead of ours.
        let last_seen_at = node.gone.map(|gone| gone.last_seen_at.max(started_at));
        let ended_at = node.gone.map(|gone| gone.at.max(started_at));
        Self {
            id: node.id.into(),
            name: node.latest.name.clone(),
            claim_name: None,
            ready: ended_at.is_none() && node.latest.holding("Ready").is_some(),
            started_at,
            ready_at: node.ready_at,
            ended_at,
            ended_after: last_seen_at.filter(|_| last_seen_at < ended_at),
            billing: Some(Billing {
                from: started_at,
                to: last_seen_at,
                earlier_shapes: node.earlier_shapes.clone(),
                shape: class.clone().into(),
            }),
            class,
            snapshot: node.latest.clone(),
        }
    }

    pub fn image(&self) -> Option<&str> {
        let image_labels = ["eks.amazonaws.com/nodegroup-image", "kubernetes.azure.com/node-image-version"];
        self.snapshot.first_label(&image_labels).or(self.snapshot.system.os_image.as_deref())
    }
}
