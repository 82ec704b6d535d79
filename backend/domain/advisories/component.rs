//! Names the pieces of software that nodeledger detects in a cluster. Most have an advisor. Istio
//! has none, and is detected because one of MKE's rules asks about it.

use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// A component of a cluster. The set may grow.
    Component {
        Kubernetes = "kubernetes", "Kubernetes";
        Karpenter = "karpenter", "Karpenter";
        Luna = "luna", "Luna";
        Typhoon = "typhoon", "Typhoon";
        Mke = "mke", "MKE";
        Istio = "istio", "Istio";
    }
}
