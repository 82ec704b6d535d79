//! What MKE's files say, in whichever version of their format.

use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::{manifest, toml};
use crate::domain::templates::placeholder::Filler;

pub const GROUP: &str = "launchpad.mirantis.com";
pub const CONNECTIONS: [&str; 4] = ["ssh", "winRM", "localhost", "openSSH"];

/// The versions that are written alike, oldest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// v1beta1 to v1. MKE is `ucp`, a registry has the role `dtr`, and variables are not filled in.
    Ucp,
    /// v1.1 and v1.2. As before, a host's `address` stands beside `ssh` or `winRM`.
    AddressOnHost,
    /// v1.3. The address has moved into the connection.
    AddressInConnection,
    /// v1.4 to v1.6. MKE's version has no default any more.
    Current,
}

impl Format {
    pub fn known(version: &str) -> Option<Self> {
        match version {
            "v1beta1" | "v1beta2" | "v1beta3" | "v1" => Some(Self::Ucp),
            "v1.1" | "v1.2" => Some(Self::AddressOnHost),
            "v1.3" => Some(Self::AddressInConnection),
            "v1.4" | "v1.5" | "v1.6" => Some(Self::Current),
            _ => None,
        }
    }

    pub fn likely(version: &str) -> Self {
        Self::known(version).unwrap_or(Self::Current)
    }

    pub fn has_address_on_host(self) -> bool {
        self <= Self::AddressOnHost
    }

    pub fn roles(self) -> &'static [&'static str] {
        if self == Self::Ucp {
            &["manager", "worker", "dtr"]
        } else {
            &["manager", "worker", "msr"]
        }
    }
}

/// Launchpad fills in nothing in an early file, so its placeholders are for another tool.
pub fn filler(version: &str) -> Filler {
    if Format::likely(version) == Format::Ucp {
        Filler::Templating
    } else {
        Filler::Launchpad
    }
}

/// The section on MKE, under the name that the file has for it.
pub fn engine(manifest: &Value) -> Field<'_> {
    let spec = Field::root(manifest).get("spec");
    let is_early = Format::likely(manifest::version(manifest)) == Format::Ucp;
    spec.get(if is_early && !spec.get("mke").exists() {
        "ucp"
    } else {
        "mke"
    })
}

/// The release of MKE that a file asks for.
pub fn version(manifest: &Value) -> Option<Version> {
    engine(manifest).get("version").text()?.parse().ok()
}

pub fn address(host: &Field) -> Option<String> {
    let of_connection = || {
        CONNECTIONS
            .iter()
            .find_map(|name| host.name(name).get("address").text())
    };
    host.get("address")
        .text()
        .or_else(of_connection)
        .map(str::to_owned)
}

/// Whether one of the two files says that the data plane is VXLAN.
pub fn uses_vxlan(manifest: &Value) -> Option<bool> {
    for flag in engine(manifest).get("installFlags").items() {
        match flag
            .text()
            .and_then(|flag| flag.strip_prefix("--calico-vxlan"))
        {
            Some(rest) if rest.starts_with('-') => {}
            Some(rest) if Filler::Launchpad.find(rest).is_some() => return None,
            Some(rest) => return Some(!rest.contains("false")),
            None => {}
        }
    }
    configuration(manifest)["cluster_config"]["calico_vxlan"].as_bool()
}

/// The TOML that one of the two files is or holds.
pub fn configuration(manifest: &Value) -> Value {
    let embedded = engine(manifest)
        .get("configData")
        .text()
        .and_then(|text| toml::read(text).ok());
    embedded.map_or_else(|| manifest["spec"].clone(), |(content, _)| content)
}
