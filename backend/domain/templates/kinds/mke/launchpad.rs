//! The rules of `launchpad.yaml`. Launchpad migrates every earlier `apiVersion`, so each is checked by its own.

use serde_json::{Value, json};

use crate::domain::base::version::Version;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::manifests::{manifest, toml};
use crate::domain::templates::check::{Findings, Subject};
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kinds::mke::content::{
    CONNECTIONS, Format, GROUP, address, engine, uses_vxlan,
};

/// A version that is not known has none, since a schema can only refuse.
pub fn schema(version: &str) -> Value {
    let Some(format) = Format::known(version) else {
        return anything();
    };
    let address = if format.has_address_on_host() {
        "address"
    } else {
        "address!"
    };
    let remote = || open([(address, filled()), ("port", within(1..=65_535))]);
    let host = open([
        ("role!", text()),
        ("address", filled()),
        ("ssh", remote()),
        ("winRM", remote()),
    ]);
    let engine = || {
        open([
            // Launchpad reads a number as its digits.
            (
                if format == Format::Current {
                    "version!"
                } else {
                    "version"
                },
                json!({}),
            ),
            ("installFlags", list(text())),
            ("upgradeFlags", list(text())),
            ("configData", text()),
        ])
    };
    let hosts = ("hosts!", list(host).sized(1..=10_000));
    match format {
        Format::Ucp => open([hosts, ("ucp", engine())]),
        Format::AddressOnHost | Format::AddressInConnection => open([hosts, ("mke", engine())]),
        Format::Current => open([hosts, ("mke!", engine())]),
    }
}

pub fn form(manifest: &Value) -> Vec<Section> {
    use Control::*;
    let format = Format::likely(manifest::version(manifest));
    let mut host = vec![("Role", "role", Choice(format.roles()))];
    if format.has_address_on_host() {
        host.push(("Address", "address", Text));
    } else {
        host.extend([
            ("SSH address", "ssh.address", Text),
            ("WinRM address", "winRM.address", Text),
        ]);
    }
    vec![
        Section::fields(
            "MKE",
            &engine(manifest).path.to_string(),
            &[("Version", "version", Text)],
        ),
        Section::list("Hosts", "spec.hosts", &host),
    ]
}

pub fn check(subject: &Subject, findings: &mut Findings) {
    let Some(format) = Format::known(subject.version) else {
        let message =
            format!("is not among {GROUP}/v1beta1 to mke/v1.6, so the file was not checked");
        return findings.warn(&subject.root.get("apiVersion"), message);
    };
    let hosts = subject.root.get("spec.hosts");
    for host in hosts.items() {
        check_role(&host, format, findings);
        check_connection(&host, format, findings);
    }
    check_managers(&hosts, findings);

    let engine = engine(subject.root.value);
    let version = engine.get("version");
    // The migration to v1.4 fills in an empty one.
    let has_default = format < Format::Current && version.shown().is_empty();
    let is_version = version.shown().parse::<Version>().is_ok();
    findings.require(
        is_version || has_default || !version.exists(),
        &version,
        "must be a version such as 3.7.15",
    );

    let has_windows = hosts.items().iter().any(|host| host.get("winRM").exists());
    if has_windows && uses_vxlan(subject.root.value) == Some(false) {
        findings.error(
            &engine.get("installFlags"),
            "switches VXLAN off, and Windows hosts need it",
        );
    }
    let configuration = engine.get("configData");
    if let Some(Err(fault)) = configuration.text().map(toml::read) {
        findings.error(&configuration, fault.to_string());
    }
}

fn check_role(host: &Field, format: Format, findings: &mut Findings) {
    let role = host.get("role");
    match role.text() {
        Some("msr2" | "msr3") if format == Format::Current => findings.warn(
            &role,
            "is known only to some releases of Launchpad; the others have msr",
        ),
        Some(written) if !format.roles().contains(&written) => findings.error(
            &role,
            format!("must be one of {}", format.roles().join(", ")),
        ),
        Some(written) if written != "worker" && host.get("winRM").exists() => {
            findings.error(&role, "must be worker on Windows")
        }
        _ => {}
    }
}

fn check_connection(host: &Field, format: Format, findings: &mut Findings) {
    if format.has_address_on_host() {
        // An address alone means SSH.
        let is_reachable = address(host).is_some() || host.value["localhost"] == true;
        return findings.require(is_reachable, &host.get("address"), "is required");
    }
    if host.get("address").exists() {
        findings.reject(
            &host.get("address"),
            "belongs under ssh or winRM, from v1.3 on",
        );
    }
    let connections = CONNECTIONS
        .iter()
        .filter(|name| host.name(name).exists())
        .count();
    findings.require(
        connections == 1,
        host,
        "needs one of ssh, winRM, localhost and openSSH",
    );
}

fn check_managers(hosts: &Field, findings: &mut Findings) {
    let roles: Vec<_> = hosts.items().iter().map(|host| host.get("role")).collect();
    if roles.is_empty() || roles.iter().any(|role| findings.is_unknown(role)) {
        return;
    }
    let managers = roles
        .iter()
        .filter(|role| role.text() == Some("manager"))
        .count();
    if managers == 0 {
        findings.error(hosts, "needs a manager");
    } else if managers % 2 == 0 {
        findings.warn(
            hosts,
            "has an even number of managers, which bears no more faults than one fewer",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::templates::check::{Target, validate};
    use crate::domain::templates::document::Source;
    use crate::domain::templates::kinds::mke::content::version;

    const OLD_HOST: &str = "{role: manager, address: 192.0.2.1, ssh: {port: 22}}";
    const HOST: &str = "{role: manager, ssh: {address: 192.0.2.1}}";

    fn file(version: &str, hosts: &str, rest: &str) -> String {
        format!("apiVersion: {GROUP}/{version}\nkind: mke\nspec:\n  hosts: [{hosts}]\n  {rest}\n")
    }

    /// The errors, then the warnings.
    fn findings(text: &str) -> String {
        let validation = validate(text, &Target::default());
        let errors = validation
            .errors
            .iter()
            .map(|error| format!("error: {error}\n"));
        errors
            .chain(
                validation
                    .warnings
                    .iter()
                    .map(|warning| format!("warning: {warning}\n")),
            )
            .collect()
    }

    #[test]
    fn a_file_is_valid_by_the_rules_of_its_own_version() {
        for text in [
            file(
                "v1beta1",
                "{role: manager, address: 192.0.2.1, sshPort: 22, user: root}",
                "ucp: {version: 3.3.1}",
            ),
            file(
                "v1",
                &format!("{OLD_HOST}, {{role: dtr, address: 192.0.2.2}}"),
                "ucp: {}",
            ),
            file("mke/v1.1", "{role: manager, localhost: true}", ""),
            file(
                "mke/v1.2",
                &format!("{OLD_HOST}, {{role: worker, address: w, winRM: {{port: 5986}}}}"),
                "",
            ),
            file("mke/v1.3", HOST, "mcr: {channel: stable}"),
            file("mke/v1.6", HOST, "mke: {version: 3.7.15}"),
        ] {
            assert_eq!(findings(&text), "", "{text}");
        }
    }

    #[test]
    fn what_its_own_version_refuses_is_an_error() {
        for (text, error) in [
            (
                file("mke/v1.3", OLD_HOST, ""),
                "spec.hosts[0].address: belongs under ssh",
            ),
            (
                file("mke/v1.2", "{role: manager, ssh: {port: 22}}", ""),
                "spec.hosts[0].address: is required",
            ),
            (
                file("mke/v1.2", &OLD_HOST.replace("manager", "dtr"), ""),
                "must be one of manager, worker, msr",
            ),
            (
                file("mke/v1.4", HOST, "mke: {}"),
                "spec.mke.version: is required",
            ),
            (
                file("mke/v1.4", HOST, "mke: {version: 3.7.1, instalFlags: []}"),
                "Did you mean installFlags?",
            ),
            (
                file("v1", OLD_HOST, "ucp: {version: latest}"),
                "spec.ucp.version: must be a version",
            ),
            (
                file("mke/v1.4", HOST, "mke: {version: $$VERSION}"),
                "spec.mke.version: must be a version",
            ),
        ] {
            assert!(
                findings(&text).starts_with("error") && findings(&text).contains(error),
                "{}",
                findings(&text)
            );
        }
    }

    #[test]
    fn a_version_that_is_not_known_gets_only_a_warning() {
        let found = findings(&file("mke/v2.0", "{roles: [manager]}", ""));
        assert!(
            found.starts_with("warning: line 1, apiVersion: is not among"),
            "{found}"
        );
    }

    #[test]
    fn launchpad_fills_in_variables_anywhere() {
        let hosts = "{role: $ROLE, ssh: {address: 10.0.$net.1, port: '${PORT:-22}'}}, {role: worker, winRM: {address: w}}";
        let engine = "mke: {version: $MKE_VERSION, installFlags: ['--calico-vxlan=${VXLAN:-false}'], configData: '${TOML}'}";
        assert_eq!(findings(&file("mke/v1.4", hosts, engine)), "");

        let early = findings(&file("v1", OLD_HOST, "ucp: {version: $MKE_VERSION}"));
        assert!(
            early.starts_with("warning: line 5, spec.ucp.version: has the placeholder"),
            "{early}"
        );
    }

    #[test]
    fn an_early_file_gives_its_hosts_and_version_and_is_edited_in_its_own_format() {
        let text = file("v1", OLD_HOST, "ucp: {version: 3.3.1}");
        let document = Source::read_one(&text).unwrap();
        assert_eq!(version(&document.value), Some(Version(3, 3, 1)));
        assert!(
            document
                .settings()
                .iter()
                .any(|setting| setting.name == "192.0.2.1")
        );

        let typed = [
            ("spec.ucp.version", "3.3.2"),
            ("spec.hosts[0].address", "192.0.2.9"),
        ];
        let typed = typed.map(|(name, value)| (name.to_owned(), value.to_owned()));
        assert_eq!(
            document.with_form(&typed.into()),
            text.replace("3.3.1", "3.3.2").replace("2.1", "2.9")
        );
    }
}
