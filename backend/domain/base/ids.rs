//! Each kind of thing has an id type of its own, so that two kinds cannot be mixed up.
//!
//! What users create gets a [`fresh`] id. What a cluster holds gets an id by hashing, so that a
//! replay or another replica arrives at the same one. Those ids are stored, so the texts that are
//! hashed here must never change.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;

/// Declares a wrapper of [`Uuid`] for each name.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, ToSchema)]
        pub struct $name(pub Uuid);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl From<Uuid> for $name {
            fn from(id: Uuid) -> Self {
                Self(id)
            }
        }
    )+};
}

ids! {
    /// Identifies a cluster.
    ClusterId;
    /// Identifies a pool.
    PoolId;
    /// Identifies one machine's life.
    NodeId;
    /// Identifies a Kubernetes object.
    ObjectId;
    /// Identifies a workload with one set of labels on its pods.
    OwnerId;
    /// Identifies one combination of the values that costs can be grouped by.
    SliceId;
    /// Identifies an event.
    EventId;
    /// Identifies a price import or feed.
    PriceSourceId;
    /// Identifies a discount or a set of rates.
    RuleId;
    /// Identifies a team's own label for spot or on-demand nodes.
    CapacityLabelId;
    /// Identifies an imported bill.
    BillId;
    /// Identifies a cloud account.
    CloudAccountId;
    /// Identifies a node template.
    TemplateId;
    /// Identifies a preview.
    PreviewId;
    /// Identifies one occurrence of a finding.
    FindingId;
    /// Identifies a task.
    TaskId;
    /// Identifies a user.
    UserId;
    /// Identifies an API token.
    TokenId;
}

/// Makes a new id. Such ids sort by the time at which they were made.
pub fn fresh<Id: From<Uuid>>() -> Id {
    Uuid::now_v7().into()
}

impl ClusterId {
    /// The id of this cluster's object with this Kubernetes UID.
    pub fn object(self, uid: &str) -> ObjectId {
        ObjectId(self.derive_id(uid))
    }

    /// The id of this cluster's event with this Kubernetes UID.
    pub fn event(self, uid: &str) -> EventId {
        EventId(self.derive_id(uid))
    }

    /// The id of this cluster's pool of this provisioner and name.
    pub fn pool(self, provisioner: Provisioner, name: &str) -> PoolId {
        PoolId(self.derive_id(&format!("pool/{provisioner}/{name}")))
    }

    /// The id of this cluster's owner of pods with this workload and these labels, as `key=value`.
    pub fn owner(self, workload: &str, labels: &[String]) -> OwnerId {
        OwnerId(self.derive_id(&format!("owner/{workload}/{}", labels.join(","))))
    }

    /// The id of this cluster's pod spec with this JSON.
    pub fn pod_spec(self, json: &str) -> Uuid {
        self.derive_id(&format!("spec/{json}"))
    }

    /// The id of the failure that stands for one back-off of cluster-autoscaler.
    pub fn backoff(self, group: &str, since: Option<Time>) -> Uuid {
        let since = since.unwrap_or_default();
        self.derive_id(&format!("backoff/{group}/{since}"))
    }

    fn derive_id(self, key: &str) -> Uuid {
        Uuid::new_v5(&self.0, key.as_bytes())
    }
}

impl EventId {
    /// The id of one of the occurrences that a combined event stands for.
    pub fn part(self, occurrence: &str) -> Self {
        Self(Uuid::new_v5(&self.0, occurrence.as_bytes()))
    }
}

/// A node takes its id from the first of its objects.
impl From<ObjectId> for NodeId {
    fn from(first_object: ObjectId) -> Self {
        Self(first_object.0)
    }
}
