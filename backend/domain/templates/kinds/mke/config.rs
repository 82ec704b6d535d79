//! MKE's configuration in TOML, as a kind of template.

use serde_json::Value;

use crate::domain::base::provisioner::Provisioner;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::manifests::shape::*;
use crate::domain::templates::drift::Edit;
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kind::{File, Home, Layout, Starter, TemplateKind};
use crate::domain::templates::kinds::mke::secrets;
use crate::domain::templates::placeholder::Filler;
use crate::domain::templates::setting::{Setting, SettingGroup};
use crate::domain::templates::syntax::Syntax;

pub const CONFIG: TemplateKind = TemplateKind {
    name: "MkeConfig",
    home: Home::File(File {
        provisioner: Provisioner::Mke,
        syntax: Syntax::Toml,
        name: "mke-config.toml",
        layout: Layout::Bare,
        claims,
        claims_revision: None,
        fill_defaults: None,
        filler: |_| Filler::Templating,
        groups: None,
        secret_removal: Some(secrets::REMOVAL),
        show_in_part: None,
        command: UPLOAD_COMMAND,
        effect,
    }),
    starters: &[Starter {
        id: "mke-config",
        title: "MKE's TOML configuration",
        source: include_str!("config.toml"),
    }],
    harmless_fields: include_str!("harmless.txt"),
    schema,
    check,
    form,
    settings,
    drift: |_, nodes| vec![None; nodes.len()],
};

/// Nothing fills in the variables of a TOML file, and MKE would take one's name for the password.
/// So the command prints the lines that still have a variable, and uploads only if there is none.
const UPLOAD_COMMAND: &str = concat!(
    "! grep -n -F '${SECRET_' mke-config.toml && ",
    "curl -X PUT -H \"Authorization: Bearer $MKE_TOKEN\" ",
    "--upload-file mke-config.toml \"https://$MKE_HOST/api/ucp/config-toml\"",
);
/// A TOML file that has one of these tables is MKE's.
const TABLES: [&str; 6] = [
    "cluster_config",
    "scheduling_configuration",
    "auth",
    "registries",
    "logging_configuration",
    "license_configuration",
];
/// A field whose name has one of these words is about the network.
const NETWORK_WORDS: [&str; 5] = [
    "calico",
    "vxlan",
    "cidr",
    "cluster_ip_range",
    "unmanaged_cni",
];
const ORCHESTRATORS: &[&str] = &["swarm", "kubernetes"];

fn claims(content: &Value) -> Option<String> {
    let has_table = TABLES.iter().any(|table| !content[table].is_null());
    has_table.then(|| "mke".to_owned())
}

fn effect(_edit: &Edit, field: &FieldPath) -> String {
    let name = field.to_string();
    let effect = if NETWORK_WORDS.iter().any(|word| name.contains(word)) {
        "Replaces nothing. The network is chosen at installation, so check that it can change"
    } else {
        "Replaces nothing. MKE restarts the components that it bears on"
    };
    effect.to_owned()
}

fn schema(_version: &str) -> Value {
    let quoted_number = matching(r"^\d*$", "a number in quotes");
    let port_range = matching(r"^(\d+-\d+)?$", "a range such as 32768-35535");
    let cluster = open([
        ("calico_ebpf_enabled", flag()),
        ("calico_kdd", flag()),
        ("calico_mtu", quoted_number.clone()),
        ("calico_vxlan", flag()),
        ("calico_vxlan_mtu", quoted_number.clone()),
        ("calico_vxlan_port", quoted_number.clone()),
        ("custom_kubelet_flags", list(text())),
        ("ipip_mtu", quoted_number),
        ("kubelet_max_pods", count()),
        ("kubelet_pods_per_core", count()),
        ("nodeport_range", port_range),
        ("nvidia_device_plugin", flag()),
        ("secure_overlay", flag()),
        ("swarm_only", flag()),
        ("unmanaged_cni", flag()),
        ("vxlan_vni", count()),
    ]);
    let scheduling = open([
        ("default_node_orchestrator", one_of(ORCHESTRATORS)),
        ("enable_admin_ucp_scheduling", flag()),
    ]);

    open([
        ("cluster_config", cluster),
        ("scheduling_configuration", scheduling),
    ])
}

fn check(subject: &Subject, findings: &mut Findings) {
    secrets::warn_of_removed(&subject.root, findings);
}

fn form(_manifest: &Value) -> Vec<Section> {
    let nodes = [
        Entry::number("Most pods", "kubelet_max_pods"),
        Entry::flag("GPU plugin", "nvidia_device_plugin"),
        Entry::flag("VXLAN", "calico_vxlan"),
    ];
    let scheduling = [Entry::choice(
        "Orchestrator of new nodes",
        "default_node_orchestrator",
        ORCHESTRATORS,
    )];

    vec![
        Section::fields("Nodes", "spec.cluster_config", &nodes),
        Section::fields("Scheduling", "spec.scheduling_configuration", &scheduling),
    ]
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let content = Field::root(&manifest["spec"]);
    let keys = [
        "cluster_config.calico_vxlan",
        "cluster_config.cloud_provider",
        "cluster_config.kubelet_max_pods",
        "scheduling_configuration.default_node_orchestrator",
    ];
    keys.iter()
        .map(|key| SettingGroup("MKE").key_or(&content, key, "as installed"))
        .collect()
}
