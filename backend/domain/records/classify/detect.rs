//! Finds the provisioner that launched a node, from the markers that each leaves on its nodes.

use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;
use crate::domain::records::classify::{aws, azure, google, karpenter, luna, mke, others, typhoon};

/// What a node's markers say about it.
#[derive(Default)]
pub struct Detected {
    /// `None` if the node has no marker that nodeledger knows.
    pub provisioner: Option<Provisioner>,
    pub membership: Membership,
}

/// Finds a node's provisioner. A node can have the markers of several, as one of Luna on GKE does,
/// so the first in [`Provisioner::ALL`] that matches wins.
pub fn detect(node: &Snapshot) -> Detected {
    for &provisioner in Provisioner::ALL {
        if let Some(membership) = membership_in(provisioner, node) {
            return Detected {
                provisioner: Some(provisioner),
                membership,
            };
        }
    }
    Detected::default()
}

fn membership_in(provisioner: Provisioner, node: &Snapshot) -> Option<Membership> {
    match provisioner {
        Provisioner::Luna => luna::detect(node),
        Provisioner::Typhoon => typhoon::detect(node),
        Provisioner::Mke => mke::detect(node),
        Provisioner::Fargate => aws::fargate(node),
        Provisioner::EksAuto => aws::auto_mode(node),
        Provisioner::EksHybrid => aws::hybrid(node),
        Provisioner::AksNap => azure::auto_provisioning(node),
        Provisioner::Karpenter => karpenter::detect(node),
        Provisioner::EksManaged => aws::managed_group(node),
        Provisioner::Eksctl => aws::eksctl(node),
        Provisioner::GkeAutopilot => google::autopilot(node),
        Provisioner::Gke => google::gke(node),
        Provisioner::VirtualKubelet => others::virtual_kubelet(node),
        Provisioner::Aks => azure::aks(node),
        Provisioner::Doks => others::doks(node),
        Provisioner::Oke => others::oke(node),
        Provisioner::OpenShift => others::openshift(node),
        Provisioner::ClusterApi => others::cluster_api(node),
        Provisioner::Kops => others::kops(node),
        Provisioner::K3s => others::k3s(node),
        Provisioner::Kind => others::kind(node),
    }
}
