//! Finding the path at which a cluster serves a resource.

use std::time::Duration;

use kube::Client;

use super::{
    fault::{Fault, within},
    session::PROBE_LIMIT,
};

/// How often a missing CRD is looked for again.
pub const INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub enum Address {
    /// A path that every cluster has.
    Core(&'static str),
    /// A CRD, with the versions that we can read, best first.
    Custom { group: &'static str, versions: &'static [&'static str], plural: &'static str },
}

impl Address {
    /// `None` if the CRD is not installed. Asking for the objects would not do: 403 comes before 404.
    pub async fn path(self, client: &Client) -> Result<Option<String>, Fault> {
        let (group, versions, plural) = match self {
            Self::Core(path) => return Ok(Some(path.to_owned())),
            Self::Custom { group, versions, plural } => (group, versions, plural),
        };
        for version in versions {
            match within(PROBE_LIMIT, client.list_api_group_resources(&format!("{group}/{version}"))).await {
                Ok(served) if served.resources.iter().any(|resource| resource.name == plural) => {
                    return Ok(Some(format!("/apis/{group}/{version}/{plural}")));
                }
                Ok(_) | Err(Fault::NotFound) => {}
                Err(fault) => return Err(fault),
            }
        }
        Ok(None)
    }
}
