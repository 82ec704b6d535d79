//! One id type for each kind of thing, so that two cannot be mixed up.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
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
    /// Identifies a user.
    UserId;
    /// Identifies an API token.
    TokenId;
}

/// An id that nothing has yet.
pub fn fresh<Id: From<Uuid>>() -> Id {
    Uuid::now_v7().into()
}

// What a cluster holds gets ids by hashing, so a replay or another replica arrives at the same ones.
impl ClusterId {
    pub fn object(self, uid: &str) -> ObjectId {
        ObjectId(Uuid::new_v5(&self.0, uid.as_bytes()))
    }

    pub fn event(self, uid: &str) -> EventId {
        EventId(self.object(uid).0)
    }

    pub fn pool(self, provisioner: Provisioner, name: &str) -> PoolId {
        PoolId(Uuid::new_v5(
            &self.0,
            format!("pool/{provisioner}/{name}").as_bytes(),
        ))
    }

    /// The id of the failure that stands for one back-off of cluster-autoscaler.
    pub fn backoff(self, group: &str, since: Option<Time>) -> Uuid {
        self.object(&format!("backoff/{group}/{}", since.unwrap_or_default()))
            .0
    }
}

impl EventId {
    /// One of the occurrences that a combined event stands for.
    pub fn part(self, occurrence: &str) -> Self {
        Self(Uuid::new_v5(&self.0, occurrence.as_bytes()))
    }
}

impl From<ObjectId> for NodeId {
    fn from(first_object: ObjectId) -> Self {
        Self(first_object.0)
    }
}
