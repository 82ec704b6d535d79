//! What a user chooses for a conversion.

use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// An API version of Karpenter's to convert to.
    ApiVersion {
        V1 = "v1", "v1";
        V1beta1 = "v1beta1", "v1beta1";
    }
}

/// What the newer kinds need and the older ones do not say, so that the user must supply it.
#[derive(Clone, Copy, Default)]
pub struct Supplied<'a> {
    /// The nodes' IAM role, for a template that has no instance profile.
    pub role: Option<&'a str>,
    /// An image's id, for an Ubuntu class that selects none.
    pub ami: Option<&'a str>,
}
