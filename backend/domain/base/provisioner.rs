//! The systems that launch nodes.

use crate::domain::base::vocabulary::vocabulary;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::records::classify::membership::Membership;
use crate::domain::records::classify::{aws, azure, google, karpenter, luna, mke, others, typhoon};

/// Declares the provisioners with their detectors. Markers stack, so the first match wins.
macro_rules! provisioners {
    ($($variant:ident = $word:tt, $label:literal, $detect:path;)+) => {
        vocabulary! {
            /// What launched a node. The set may grow.
            Provisioner { $($variant = $word, $label;)+ }
        }

        pub const DETECTORS: &[(Provisioner, fn(&Snapshot) -> Option<Membership>)] = &[$((Provisioner::$variant, $detect)),+];
    };
}

provisioners! {
    Luna = "luna", "Luna", luna::detect;
    Typhoon = "typhoon", "Typhoon", typhoon::detect;
    Mke = "mke", "MKE", mke::detect;
    Fargate = "fargate", "Fargate", aws::fargate;
    EksAuto = "eks-auto", "EKS Auto Mode", aws::auto_mode;
    EksHybrid = "eks-hybrid", "EKS hybrid", aws::hybrid;
    AksNap = "aks-nap", "AKS auto-provisioning", azure::auto_provisioning;
    Karpenter = "karpenter", "Karpenter", karpenter::detect;
    EksManaged = "eks-managed", "EKS node group", aws::managed_group;
    Eksctl = "eksctl", "eksctl", aws::eksctl;
    GkeAutopilot = "gke-autopilot", "GKE Autopilot", google::autopilot;
    Gke = "gke", "GKE", google::gke;
    VirtualKubelet = "virtual-kubelet", "Virtual kubelet", others::virtual_kubelet;
    Aks = "aks", "AKS", azure::aks;
    Doks = "doks", "DOKS", others::doks;
    Oke = "oke", "OKE", others::oke;
    OpenShift = "openshift", "OpenShift", others::openshift;
    ClusterApi = "cluster-api", "Cluster API", others::cluster_api;
    Kops = "kops", "kOps", others::kops;
    K3s = "k3s", "k3s", others::k3s;
    Kind = "kind", "kind", others::kind;
}
