//! One module block whose source is Typhoon's, and the machines that it makes.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::version::Version;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::manifests::hcl::expression;
use crate::domain::templates::kinds::typhoon::{flag, number};
use crate::domain::templates::machines::MachineGroup;

static GIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|/)(aws|azure|google-cloud|digital-ocean|bare-metal)/(fedora-coreos|flatcar-linux|container-linux)/kubernetes(/workers?)?/?(?:\?(?:.*&)?ref=([^&]*).*|\?.*)?$").expect("a valid pattern")
});
static UPSTREAM_RELEASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)github\.com[/:]poseidon/typhoon(\.git)?//.*[?&]ref=v\d+\.\d+\.\d+(&|$)")
        .expect("a valid pattern")
});
/// Terraform's own arguments.
const META: [&str; 6] = [
    "source",
    "version",
    "count",
    "for_each",
    "providers",
    "depends_on",
];

#[derive(Clone, Copy)]
pub struct Module<'a> {
    pub label: &'a str,
    pub platform: &'a str,
    pub os: &'a str,
    /// Whether it adds workers to a cluster that another module makes.
    pub is_pool: bool,
    pub is_from_registry: bool,
    /// Whether it is a release of Typhoon itself. A fork may have other variables under the same tag.
    pub is_upstream: bool,
    /// `None` for a commit or a branch.
    pub version: Option<Version>,
    pub body: &'a Value,
    /// All modules of its file.
    file: &'a Value,
}

impl<'a> Module<'a> {
    /// Those of a file.
    pub fn all(file: &'a Value) -> Vec<Self> {
        file.as_object()
            .into_iter()
            .flatten()
            .filter_map(|(label, body)| Self::of(file, label, body))
            .collect()
    }

    fn of(file: &'a Value, label: &'a str, body: &'a Value) -> Option<Self> {
        // A source may have a variable for its release.
        let source = expression(&body["source"])
            .map(|code| code.trim_matches('"'))
            .or(body["source"].as_str())?;
        let bare = Self {
            label,
            platform: "",
            os: "flatcar-linux",
            is_pool: false,
            is_from_registry: false,
            is_upstream: UPSTREAM_RELEASE.is_match(source),
            version: None,
            body,
            file,
        };
        if let Some(provider) = source
            .trim_start_matches("registry.terraform.io/")
            .strip_prefix("poseidon/kubernetes/")
        {
            let platforms = [
                ("aws", "aws"),
                ("azure", "azure"),
                ("google", "google-cloud"),
                ("digital", "digital-ocean"),
                ("matchbox", "bare-metal"),
            ];
            let (_, platform) = platforms
                .into_iter()
                .find(|(start, _)| provider.starts_with(start))?;
            let version = body["version"]
                .as_str()
                .and_then(|version| version.trim_start_matches(['=', ' ']).parse().ok());
            return Some(Self {
                platform,
                version,
                is_pool: provider.ends_with("workers"),
                is_from_registry: true,
                is_upstream: true,
                ..bare
            });
        }
        let parts = GIT.captures(source)?;
        Some(Self {
            platform: parts.get(1)?.as_str(),
            os: if &parts[2] == "fedora-coreos" {
                "fedora-coreos"
            } else {
                bare.os
            },
            is_pool: parts.get(3).is_some(),
            version: parts.get(4).and_then(|tag| tag.as_str().parse().ok()),
            ..bare
        })
    }

    /// What it sets of its own variables.
    pub fn arguments(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        self.body
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), value))
            .filter(|(name, _)| !META.contains(name))
    }

    /// What a variable is to the workers, as a pool's module would name it. `None` if it does not reach them.
    pub fn for_workers<'b>(&self, name: &'b str) -> Option<&'b str> {
        let is_early = self
            .version
            .is_some_and(|version| version < Version(1, 30, 3));
        match (name, self.platform) {
            ("instance_type" | "vm_type" | "machine_type" | "worker_type", _) => Some("type"),
            ("worker_count", _) => Some("count"),
            ("spot_price", _) => Some("price"),
            ("associate_public_ipv4_address", _) => Some("public_ipv4"),
            ("location", _) => Some("region"),
            _ if self.is_pool => Some(name),
            ("cluster_name", _) => Some("name"),
            ("disk_type" | "disk_iops", "aws") | ("disk_size", "azure") if is_early => None,
            _ if name.starts_with("controller") => None,
            _ => Some(name.strip_prefix("worker_").unwrap_or(name)),
        }
    }

    /// One of the workers' settings, unless an expression decides it.
    fn of_workers(&self, setting: &str) -> Option<&'a Value> {
        self.arguments()
            .find(|(name, _)| self.for_workers(name) == Some(setting))
            .map(|(_, value)| value)
            .filter(|value| expression(value).is_none())
    }

    pub fn is_expression(&self, name: &str) -> bool {
        expression(&self.body[name]).is_some()
    }

    fn literal(&self, name: &str) -> Option<&'a Value> {
        self.body
            .get(name)
            .filter(|value| expression(value).is_none())
    }

    /// A pool often takes it from its cluster's module.
    fn region(&self) -> Option<String> {
        let of = |body: &'a Value| body.get("location").or(body.get("region"));
        let own = of(self.body)?;
        let named = expression(own)
            .and_then(|code| of(&self.file[code.strip_prefix("module.")?.split('.').next()?]));
        named
            .unwrap_or(own)
            .as_str()
            .filter(|region| !region.starts_with("${"))
            .map(|region| region.to_lowercase().replace(' ', ""))
    }

    /// Its defaults must have been filled in.
    pub fn groups(&self) -> Vec<MachineGroup> {
        let text = |value: Option<&Value>| value?.as_str().map(str::to_owned);
        let whole = |value: Option<&Value>| number(value?).map(|number| number as i64);
        let clouds = [
            ("aws", Cloud::Aws),
            ("azure", Cloud::Azure),
            ("google-cloud", Cloud::Gcp),
            ("digital-ocean", Cloud::DigitalOcean),
        ];
        let cloud = clouds
            .into_iter()
            .find(|(platform, _)| *platform == self.platform)
            .map(|(_, cloud)| cloud);
        let is_spot = match cloud {
            Some(Cloud::Aws) => self
                .of_workers("price")
                .and_then(number)
                .map(|price| price > 0.0),
            Some(Cloud::Azure) => self
                .of_workers("priority")
                .map(|priority| priority == "Spot"),
            Some(Cloud::Gcp) => self.of_workers("preemptible").and_then(flag),
            _ => Some(false),
        };
        let disks = |[size, kind, iops]: [Option<&Value>; 3]| {
            let disk = Disk {
                device: "Root".to_owned(),
                volume_type: text(kind).unwrap_or_else(|| "gp3".to_owned()),
                gib: whole(size),
                iops: whole(iops).unwrap_or(0),
                throughput: 0,
            };
            Vec::from_iter((cloud == Some(Cloud::Aws)).then_some(disk))
        };
        // On bare metal. `None` if an expression gives the list.
        let machines = |list: &str| match &self.body[list] {
            _ if cloud.is_some() => None,
            _ if self.is_pool => Some(std::slice::from_ref(self.body)),
            Value::Null => Some(&[][..]),
            list => list.as_array().map(Vec::as_slice),
        };
        let hosts = |list: &str| {
            machines(list)?
                .iter()
                .map(|machine| {
                    text(
                        machine
                            .get("domain")
                            .filter(|name| expression(name).is_none()),
                    )
                })
                .collect()
        };
        let name = text(if cloud.is_none() {
            self.literal("cluster_name")
        } else {
            self.of_workers("name")
        });
        let shared = MachineGroup {
            module: self.label.to_owned(),
            cloud,
            region: self.region(),
            ..MachineGroup::default()
        };
        let is_repeated = self
            .body
            .get("count")
            .or(self.body.get("for_each"))
            .is_some();
        let workers = MachineGroup {
            pool: name.as_ref().map(|name| format!("{name}-worker")),
            count: machines("workers")
                .map(|machines| machines.len() as i64)
                .or(whole(self.of_workers("count")))
                .filter(|_| !is_repeated),
            instance_type: text(self.of_workers("type")),
            capacity_type: is_spot.map(|is_spot| {
                if is_spot {
                    CapacityType::Spot
                } else {
                    CapacityType::OnDemand
                }
            }),
            gpus: text(self.literal("accelerator_type")).zip(
                whole(self.literal("accelerator_count"))
                    .and_then(|count| count.try_into().ok())
                    .filter(|count| *count > 0),
            ),
            disks: disks(
                ["disk_size", "disk_type", "disk_iops"].map(|setting| self.of_workers(setting)),
            ),
            labels: self
                .of_workers("node_labels")
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .filter(|label| expression(label).is_none())
                .filter_map(|label| text(Some(label)))
                .collect(),
            hosts: hosts("workers"),
            ..shared.clone()
        };
        let controllers = MachineGroup {
            is_controller: true,
            pool: name.map(|name| format!("{name}-controller")),
            count: machines("controllers")
                .map(|machines| machines.len() as i64)
                .or(whole(self.literal("controller_count")))
                .filter(|_| !is_repeated),
            instance_type: text(self.literal("controller_type")),
            capacity_type: Some(CapacityType::OnDemand),
            disks: disks(["disk_size", "disk_type", "disk_iops"].map(|name| {
                self.literal(&format!("controller_{name}"))
                    .or(self.literal(name))
            })),
            hosts: hosts("controllers"),
            ..shared
        };
        [workers]
            .into_iter()
            .chain((!self.is_pool).then_some(controllers))
            .collect()
    }
}
