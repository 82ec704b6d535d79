//! `launchpad.yaml`, from which Launchpad installs MKE, as a kind of template.

use serde_json::Value;

use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::text::clean;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::templates::form::section::{Entry, Section};
use crate::domain::templates::kind::{File, Home, Layout, Starter, TemplateKind};
use crate::domain::templates::kinds::mke::content::{self, Format, GROUP};
use crate::domain::templates::kinds::mke::{rollout, rules, secrets, visibility};
use crate::domain::templates::placeholder::Filler;
use crate::domain::templates::setting::{Setting, SettingGroup};
use crate::domain::templates::syntax::Syntax;

pub const LAUNCHPAD: TemplateKind = TemplateKind {
    name: "MkeLaunchpad",
    home: Home::File(File {
        provisioner: Provisioner::Mke,
        syntax: Syntax::Yaml,
        name: "launchpad.yaml",
        layout: Layout::Manifest {
            tool_kinds: &["mke", "mke+msr", "DockerEnterprise", "UCP"],
        },
        claims,
        claims_revision: None,
        fill_defaults: None,
        filler,
        groups: None,
        secret_removal: Some(secrets::REMOVAL),
        show_in_part: Some(visibility::show_in_part),
        command: "launchpad apply --config launchpad.yaml",
        effect: rollout::effect,
    }),
    starters: &[Starter {
        id: "launchpad",
        title: "MKE's launchpad.yaml",
        source: include_str!("launchpad.yaml"),
    }],
    harmless_fields: include_str!("harmless.txt"),
    schema: rules::schema,
    check: rules::check,
    form,
    settings,
    drift: |edit, nodes| {
        nodes
            .iter()
            .map(|node| rollout::drift(edit, node))
            .collect()
    },
};

const LONGEST_NAME: usize = 253;

fn claims(content: &Value) -> Option<String> {
    if !content["apiVersion"].as_str()?.starts_with(GROUP) {
        return None;
    }
    let name = content["metadata"]["name"].as_str().unwrap_or("launchpad");
    Some(clean(name, LONGEST_NAME))
}

/// Launchpad fills in nothing in an early file, so the placeholders there are for another tool.
fn filler(version: &str) -> Filler {
    if Format::likely(version) == Format::Ucp {
        Filler::Templating
    } else {
        Filler::Reader(content::find_variable)
    }
}

fn form(manifest: &Value) -> Vec<Section> {
    let format = Format::likely(manifest::version(manifest));
    let engine_path = content::engine(manifest).path.to_string();

    let mut host = vec![Entry::choice("Role", "role", format.roles())];
    if format.has_address_on_host() {
        host.push(Entry::text("Address", "address"));
    } else {
        host.push(Entry::text("SSH address", "ssh.address"));
        host.push(Entry::text("WinRM address", "winRM.address"));
    }

    vec![
        Section::fields("MKE", &engine_path, &[Entry::text("Version", "version")]),
        Section::list("Hosts", "spec.hosts", &host),
    ]
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let spec = Field::root(&manifest["spec"]);
    let mke = SettingGroup("MKE");
    let mut settings = vec![
        mke.field_or(
            "Version",
            &content::engine(manifest).get("version"),
            "not given",
        ),
        mke.field_or("Prunes hosts", &spec.get("cluster.prune"), "false"),
    ];

    for host in spec.get("hosts").items() {
        let address = content::address(&host).unwrap_or("localhost");
        let mut description = host.get("role").shown();
        if content::is_windows(&host) {
            description += ", Windows";
        }
        settings.push(SettingGroup("Hosts").written(address, description));
    }
    settings
}
