//! Turning a cluster's control plane into the cost lines of its fees.
//!
//! A cluster does not say where its control plane runs, so its nodes tell the cloud and region.

use serde_json::Map;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::fees::{ClusterBilling, Since};
use crate::domain::costs::ledger::{Entries, Owner};
use crate::domain::costs::line_size::LineSize;
use crate::domain::costs::tier::ClusterTier;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::shape::Shape;

/// What has been seen of a cluster's control plane.
pub struct ControlPlane {
    /// When the cluster first answered. Nothing is billed before that.
    pub first_contact_at: Time,
    /// The API server's versions, oldest first.
    pub versions: Vec<Since<String>>,
    /// The pricing tiers that the cluster's cloud account has told, oldest first.
    pub tiers: Vec<Since<ClusterTier>>,
}

/// Where a node runs or ran. It may stand for several alike nodes, and then has the latest start.
pub struct NodeSite {
    pub cloud: Option<Cloud>,
    pub region: Option<String>,
    pub provisioner: Option<Provisioner>,
    /// Whether the node has registered with the cluster.
    pub has_joined: bool,
    pub started_at: Time,
}

impl ClusterBilling {
    /// Works out how a cluster with this control plane and these nodes is billed.
    pub fn locate(cluster: ClusterId, control_plane: ControlPlane, sites: &[NodeSite]) -> Self {
        // One AKS node is enough, since the others beside it may be Luna's.
        let has_aks_nodes = sites.iter().any(|site| {
            matches!(
                site.provisioner,
                Some(Provisioner::Aks | Provisioner::AksNap)
            )
        });
        Self {
            cluster,
            place: place_of_fees(&control_plane, sites),
            has_aks_nodes,
            first_contact_at: control_plane.first_contact_at,
            versions: control_plane.versions,
            tiers: control_plane.tiers,
        }
    }

    /// The cost lines of the cluster's fees, with their slices and the market that they need.
    pub fn entries(&self, book: &PriceBook) -> Entries {
        let owner = Owner {
            cluster: self.cluster,
            node: None,
            pool_id: None,
            pool: None,
            is_live: true,
            size: LineSize::default(),
            attributes: Map::new(),
        };
        let mut entries = Entries::default();
        entries.add(&owner, self.stretches(book));
        entries.markets.extend(self.market());
        entries
    }
}

/// The cloud and region of the newest node that has joined and tells both. Without such a node,
/// the API server's version may still give away the cloud.
fn place_of_fees(control_plane: &ControlPlane, sites: &[NodeSite]) -> Shape {
    let newest = sites
        .iter()
        .filter(|site| site.has_joined && site.cloud.is_some() && site.region.is_some())
        .max_by_key(|site| site.started_at);
    if let Some(site) = newest {
        return Shape {
            cloud: site.cloud,
            region: site.region.clone(),
            ..Shape::default()
        };
    }

    let latest_version = control_plane.versions.last();
    Shape {
        cloud: latest_version.and_then(|version| ClusterBilling::cloud_of(&version.value)),
        ..Shape::default()
    }
}
