//! The names under which the clouds' fees for a cluster's control plane are priced.
//!
//! A name that ends in `-extended` is for a Kubernetes release in extended support.

use crate::domain::base::cloud::Cloud;

pub const EKS: &str = "eks";
pub const EKS_EXTENDED: &str = "eks-extended";
pub const GKE: &str = "gke";
pub const GKE_EXTENDED: &str = "gke-extended";
/// The fee of an AKS cluster whose tier is not known. Only a user's file can have a price for it.
pub const AKS: &str = "aks";
pub const AKS_STANDARD: &str = "aks-standard";
pub const AKS_PREMIUM: &str = "aks-premium";

/// A fee that a cloud charges for each cluster.
pub struct ClusterFee {
    pub cloud: Cloud,
    pub name: &'static str,
}

/// Every fee that a cloud charges for a cluster.
pub const OF_CLUSTERS: [ClusterFee; 7] = [
    ClusterFee {
        cloud: Cloud::Aws,
        name: EKS,
    },
    ClusterFee {
        cloud: Cloud::Aws,
        name: EKS_EXTENDED,
    },
    ClusterFee {
        cloud: Cloud::Gcp,
        name: GKE,
    },
    ClusterFee {
        cloud: Cloud::Gcp,
        name: GKE_EXTENDED,
    },
    ClusterFee {
        cloud: Cloud::Azure,
        name: AKS,
    },
    ClusterFee {
        cloud: Cloud::Azure,
        name: AKS_STANDARD,
    },
    ClusterFee {
        cloud: Cloud::Azure,
        name: AKS_PREMIUM,
    },
];
