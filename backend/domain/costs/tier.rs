//! Lists the tiers of managed clusters. A cloud account reports a cluster's tier, and
//! [`super::fees`] prices it.

use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// What decides the fee for a managed cluster's control plane.
    ClusterTier {
        AksFree = "aks-free", "AKS Free";
        AksStandard = "aks-standard", "AKS Standard";
        AksPremium = "aks-premium", "AKS Premium";
        GkeZonal = "gke-zonal", "GKE zonal";
        GkeRegional = "gke-regional", "GKE regional";
        GkeAutopilot = "gke-autopilot", "GKE Autopilot";
        /// Any GKE cluster in the release channel Extended.
        GkeExtended = "gke-extended", "GKE Extended";
    }
}
