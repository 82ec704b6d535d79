//! The systems that launch nodes.

use crate::domain::base::vocabulary::vocabulary;

// The order matters: a node that has the markers of several provisioners belongs to the first.
vocabulary! {
    /// What launched a node. The set may grow.
    Provisioner {
        Luna = "luna", "Luna";
        Typhoon = "typhoon", "Typhoon";
        Mke = "mke", "MKE";
        Fargate = "fargate", "Fargate";
        EksAuto = "eks-auto", "EKS Auto Mode";
        EksHybrid = "eks-hybrid", "EKS hybrid";
        AksNap = "aks-nap", "AKS auto-provisioning";
        Karpenter = "karpenter", "Karpenter";
        EksManaged = "eks-managed", "EKS node group";
        Eksctl = "eksctl", "eksctl";
        GkeAutopilot = "gke-autopilot", "GKE Autopilot";
        Gke = "gke", "GKE";
        VirtualKubelet = "virtual-kubelet", "Virtual kubelet";
        Aks = "aks", "AKS";
        Doks = "doks", "DOKS";
        Oke = "oke", "OKE";
        OpenShift = "openshift", "OpenShift";
        ClusterApi = "cluster-api", "Cluster API";
        Kops = "kops", "kOps";
        K3s = "k3s", "k3s";
        Kind = "kind", "kind";
    }
}
