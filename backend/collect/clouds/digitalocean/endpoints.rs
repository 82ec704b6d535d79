//! The services of DigitalOcean that nodeledger contacts.

use crate::collect::clouds::endpoint::Endpoint;

pub const ALL: &[Endpoint] = &[API];

pub const API: Endpoint = Endpoint {
    flag: "digitalocean-url",
    variable: "NODELEDGER_DIGITALOCEAN_URL",
    help: "DigitalOcean's API",
    default_url: Some("https://api.digitalocean.com"),
};
