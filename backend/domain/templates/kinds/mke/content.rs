//! Reads facts from MKE's files, in whichever version of their format they are written.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::{manifest, toml};
use crate::domain::templates::pattern::pattern;

/// The `apiVersion` of every `launchpad.yaml` starts with this.
pub const GROUP: &str = "launchpad.mirantis.com";
/// The keys under which a host says how Launchpad reaches it.
pub const CONNECTIONS: [&str; 4] = ["ssh", "winRM", "localhost", "openSSH"];

static VARIABLE_OR_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\$|\$\{[^}]*\}|\$\w+"));

/// The versions of `launchpad.yaml` that are written alike, oldest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// In v1beta1 to v1, MKE is `ucp`, a registry has the role `dtr`, and there are no variables.
    Ucp,
    /// In v1.1 and v1.2, as before, a host's `address` stands beside `ssh` or `winRM`.
    AddressOnHost,
    /// In v1.3, the address has moved into the connection.
    AddressInConnection,
    /// In v1.4 to v1.6, MKE's version has no default any more.
    Current,
}

impl Format {
    /// The format of an API version, or `None` for a version that we do not know.
    pub fn known(version: &str) -> Option<Self> {
        match version {
            "v1beta1" | "v1beta2" | "v1beta3" | "v1" => Some(Self::Ucp),
            "v1.1" | "v1.2" => Some(Self::AddressOnHost),
            "v1.3" => Some(Self::AddressInConnection),
            "v1.4" | "v1.5" | "v1.6" => Some(Self::Current),
            _ => None,
        }
    }

    /// Like [`known`](Self::known), but takes an unknown version for a newer one.
    pub fn likely(version: &str) -> Self {
        Self::known(version).unwrap_or(Self::Current)
    }

    pub fn has_address_on_host(self) -> bool {
        self <= Self::AddressOnHost
    }

    /// The roles that a host can have.
    pub fn roles(self) -> &'static [&'static str] {
        if self == Self::Ucp {
            &["manager", "worker", "dtr"]
        } else {
            &["manager", "worker", "msr"]
        }
    }
}

/// Finds the first variable that Launchpad fills in from its environment.
pub fn find_variable(text: &str) -> Option<&str> {
    // `$$` is Launchpad's way to write a dollar sign.
    VARIABLE_OR_ESCAPE
        .find_iter(text)
        .map(|found| found.as_str())
        .find(|found| *found != "$$")
}

/// The section of `launchpad.yaml` on MKE itself, under the name that the file has for it.
pub fn engine(manifest: &Value) -> Field<'_> {
    let spec = Field::root(manifest).get("spec");
    let is_early = Format::likely(manifest::version(manifest)) == Format::Ucp;
    if is_early && !spec.get("mke").exists() {
        spec.get("ucp")
    } else {
        spec.get("mke")
    }
}

/// The release of MKE that a `launchpad.yaml` asks for.
pub fn version(manifest: &Value) -> Option<Version> {
    engine(manifest).get("version").text()?.parse().ok()
}

/// A host's address, which is on the host or in its connection.
pub fn address<'a>(host: &Field<'a>) -> Option<&'a str> {
    if let Some(address) = host.get("address").text() {
        return Some(address);
    }
    CONNECTIONS
        .iter()
        .find_map(|connection| host.name(connection).get("address").text())
}

pub fn is_windows(host: &Field) -> bool {
    host.get("winRM").exists()
}

/// Whether the data plane is VXLAN, by either of the two files. It is `None` if that does not say.
pub fn uses_vxlan(manifest: &Value) -> Option<bool> {
    let flags = engine(manifest).get("installFlags").items();
    for flag in flags.iter().filter_map(Field::text) {
        let Some(value) = flag.strip_prefix("--calico-vxlan") else {
            continue;
        };
        // This is another flag, such as `--calico-vxlan-mtu`.
        if value.starts_with('-') {
            continue;
        }
        if find_variable(value).is_some() {
            return None;
        }
        return Some(!value.contains("false"));
    }
    configuration(manifest)["cluster_config"]["calico_vxlan"].as_bool()
}

/// The TOML configuration that one of the two files is, or embeds.
pub fn configuration(manifest: &Value) -> Value {
    if let Some(embedded) = engine(manifest).get("configData").text()
        && let Ok((content, _)) = toml::read(embedded)
    {
        return content;
    }
    manifest["spec"].clone()
}
