//! The tiers of managed clusters.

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
