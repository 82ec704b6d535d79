//! The clouds that nodeledger can tell apart.

use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// A public cloud.
    Cloud {
        Aws = "aws", "AWS";
        Gcp = "gcp", "Google Cloud";
        Azure = "azure", "Azure";
        DigitalOcean = "digitalocean", "DigitalOcean";
        Oci = "oci", "Oracle Cloud";
    }
}
