//! The components whose versions advisories go by.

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
