//! The addresses of the clouds' services, which a flag can change and `--offline` takes away.

use std::collections::HashMap;

use anyhow::{Context, Result};
use url::Url;

/// A service of a cloud, with the flag that says where it is.
pub struct Endpoint {
    /// The flag's name without its dashes, such as `azure-url`.
    pub flag: &'static str,
    /// The environment variable that can stand for the flag.
    pub variable: &'static str,
    pub help: &'static str,
    /// `None` for a service whose own address differs from region to region.
    pub default_url: Option<&'static str>,
}

/// The base URLs that may be contacted.
#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    urls_by_flag: HashMap<&'static str, Url>,
    /// Whether services that have no flag may be contacted, such as a machine's metadata service.
    pub is_online: bool,
}

impl Endpoints {
    /// Starts with no URLs.
    pub fn new(is_online: bool) -> Self {
        Self {
            urls_by_flag: HashMap::new(),
            is_online,
        }
    }

    /// Adds the URL that an endpoint's flag gives. Without one it adds the default, if online.
    pub fn add(&mut self, endpoint: &Endpoint, given: Option<Url>) {
        let url = match given {
            Some(url) => Some(url),
            None if self.is_online => endpoint.default_url.and_then(|url| url.parse().ok()),
            None => None,
        };
        if let Some(url) = url {
            self.urls_by_flag.insert(endpoint.flag, url);
        }
    }

    /// Returns `None` for a service that must not be contacted.
    pub fn get(&self, endpoint: &Endpoint) -> Option<&Url> {
        self.urls_by_flag.get(endpoint.flag)
    }

    /// Like [`Self::get`], with an error that names the flag to set.
    pub fn require(&self, endpoint: &Endpoint) -> Result<&Url> {
        let flag = endpoint.flag;
        self.get(endpoint)
            .with_context(|| format!("nodeledger runs with --offline, and --{flag} is not set"))
    }
}
