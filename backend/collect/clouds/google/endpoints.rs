//! The services of Google Cloud that nodeledger contacts.

use crate::collect::clouds::endpoint::Endpoint;

pub const ALL: &[Endpoint] = &[BILLING, COMPUTE, CONTAINER];

pub const BILLING: Endpoint = Endpoint {
    flag: "gcp-billing-url",
    variable: "NODELEDGER_GCP_BILLING_URL",
    help: "Google's billing catalog",
    default_url: Some("https://cloudbilling.googleapis.com"),
};

pub const COMPUTE: Endpoint = Endpoint {
    flag: "gcp-compute-url",
    variable: "NODELEDGER_GCP_COMPUTE_URL",
    help: "Google Compute Engine",
    default_url: Some("https://compute.googleapis.com"),
};

pub const CONTAINER: Endpoint = Endpoint {
    flag: "gcp-container-url",
    variable: "NODELEDGER_GCP_CONTAINER_URL",
    help: "Google Kubernetes Engine",
    default_url: Some("https://container.googleapis.com"),
};
