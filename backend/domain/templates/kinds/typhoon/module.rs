//! Finds the `module` blocks whose source is Typhoon, and reads what their source says.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::manifests::hcl;
use crate::domain::templates::kinds::typhoon::values;
use crate::domain::templates::pattern::pattern;

/// The `kind` of the manifest that holds a file's modules.
pub const KIND_NAME: &str = "TyphoonModules";

const FEDORA_COREOS: &str = "fedora-coreos";
const FLATCAR_LINUX: &str = "flatcar-linux";
/// The arguments that are Terraform's own, and no variables of the module.
const META_ARGUMENTS: [&str; 6] = [
    "source",
    "version",
    "count",
    "for_each",
    "providers",
    "depends_on",
];
/// How the name of a module in Terraform's registry starts, and the platform that it is for.
const REGISTRY_PLATFORMS: [(&str, &str); 5] = [
    ("aws", "aws"),
    ("azure", "azure"),
    ("google", "google-cloud"),
    ("digital", "digital-ocean"),
    ("matchbox", "bare-metal"),
];
/// From this release on, workers and controllers have separate variables for their disks.
const SEPARATE_DISKS_SINCE: Version = Version(1, 30, 3);

/// Matches the end of a source such as `…//aws/flatcar-linux/kubernetes/workers?ref=v1.30.3`.
static GIT_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:^|/)(?<platform>aws|azure|google-cloud|digital-ocean|bare-metal)",
        r"/(?<os>fedora-coreos|flatcar-linux|container-linux)",
        r"/kubernetes(?<pool>/workers?)?/?",
        r"(?:\?(?:.*&)?ref=(?<tag>[^&]*).*|\?.*)?$",
    ))
});
static UPSTREAM_RELEASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)github\.com[/:]poseidon/typhoon(\.git)?//.*[?&]ref=v\d+\.\d+\.\d+(&|$)")
});

/// One `module` block whose source is Typhoon, or a fork of it.
#[derive(Clone, Copy)]
pub struct Module<'a> {
    /// The name after the keyword `module`.
    pub label: &'a str,
    /// Typhoon's name for the cloud, such as `google-cloud`, or `bare-metal`.
    pub platform: &'a str,
    /// It is `fedora-coreos` or `flatcar-linux`.
    pub os: &'a str,
    /// Whether it adds workers to a cluster that another module makes.
    pub is_pool: bool,
    /// Whether it comes from Terraform's registry, and not from Git.
    pub is_from_registry: bool,
    /// Whether it is a release of Typhoon itself. A fork may differ, even under the same tag.
    pub is_upstream: bool,
    /// Typhoon's release. It is `None` for a commit or a branch.
    pub version: Option<Version>,
    /// The block's arguments, as a map.
    pub body: &'a Value,
}

impl<'a> Module<'a> {
    /// Finds Typhoon's modules in a file, which is a map from labels to bodies.
    pub fn all(file: &'a Value) -> Vec<Self> {
        let blocks = file.as_object().into_iter().flatten();
        blocks
            .filter_map(|(label, body)| Self::read(label, body))
            .collect()
    }

    /// Reads one block. It gives `None` for a module that is not Typhoon's.
    pub fn read(label: &'a str, body: &'a Value) -> Option<Self> {
        // A source is an expression if it has a variable for its release.
        let source = match hcl::expression(&body["source"]) {
            Some(code) => code.trim_matches('"'),
            None => body["source"].as_str()?,
        };

        let address = source.trim_start_matches("registry.terraform.io/");
        match address.strip_prefix("poseidon/kubernetes/") {
            Some(name) => Self::from_registry(label, body, name),
            None => Self::from_git(label, body, source),
        }
    }

    fn from_registry(label: &'a str, body: &'a Value, name: &str) -> Option<Self> {
        let (_, platform) = REGISTRY_PLATFORMS
            .into_iter()
            .find(|(start, _)| name.starts_with(start))?;
        let constraint = body["version"].as_str().unwrap_or_default();

        Some(Self {
            label,
            platform,
            os: FLATCAR_LINUX,
            is_pool: name.ends_with("workers"),
            is_from_registry: true,
            is_upstream: true,
            version: constraint.trim_start_matches(['=', ' ']).parse().ok(),
            body,
        })
    }

    fn from_git(label: &'a str, body: &'a Value, source: &'a str) -> Option<Self> {
        let parts = GIT_SOURCE.captures(source)?;
        // Flatcar Linux is the successor of Container Linux, and has the same variables.
        let os = if &parts["os"] == FEDORA_COREOS {
            FEDORA_COREOS
        } else {
            FLATCAR_LINUX
        };

        Some(Self {
            label,
            platform: parts.name("platform")?.as_str(),
            os,
            is_pool: parts.name("pool").is_some(),
            is_from_registry: false,
            is_upstream: UPSTREAM_RELEASE.is_match(source),
            version: parts.name("tag").and_then(|tag| tag.as_str().parse().ok()),
            body,
        })
    }

    /// The names and values of the variables that the block sets.
    pub fn arguments(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let all = self.body.as_object().into_iter().flatten();
        all.map(|(name, value)| (name.as_str(), value))
            .filter(|(name, _)| !META_ARGUMENTS.contains(name))
    }

    /// Whether the argument of this name is an expression.
    pub fn is_expression(&self, name: &str) -> bool {
        values::is_expression(&self.body[name])
    }

    /// The *worker setting* that a variable decides, or `None` if it does not reach the workers.
    ///
    /// A setting has one name on all platforms and in all modules. For example, both `worker_type`
    /// and `vm_type` decide the setting `type`.
    pub fn for_workers<'b>(&self, variable: &'b str) -> Option<&'b str> {
        match variable {
            "instance_type" | "vm_type" | "machine_type" | "worker_type" => Some("type"),
            "worker_count" => Some("count"),
            "spot_price" => Some("price"),
            "associate_public_ipv4_address" => Some("public_ipv4"),
            "location" => Some("region"),
            _ if self.is_pool => Some(variable),
            "cluster_name" => Some("name"),
            _ if self.is_only_for_controllers(variable) => None,
            _ => Some(variable.strip_prefix("worker_").unwrap_or(variable)),
        }
    }

    fn is_only_for_controllers(&self, variable: &str) -> bool {
        let is_early = self
            .version
            .is_some_and(|version| version < SEPARATE_DISKS_SINCE);
        match (self.platform, variable) {
            // The early modules do not pass these on to their workers.
            ("aws", "disk_type" | "disk_iops") | ("azure", "disk_size") => is_early,
            _ => variable.starts_with("controller"),
        }
    }
}
