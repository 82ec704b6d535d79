//! The schema and the rules of `launchpad.yaml`.
//!
//! Launchpad migrates every earlier `apiVersion`, so each file is checked by those of its own.

use serde_json::{Value, json};

use crate::domain::base::version::Version;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::manifests::toml;
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::kinds::mke::content::{self, CONNECTIONS, Format, GROUP};
use crate::domain::templates::kinds::mke::secrets;

/// A version that we do not know gets a schema that refuses nothing.
pub fn schema(version: &str) -> Value {
    let Some(format) = Format::known(version) else {
        return anything();
    };

    let address_key = if format.has_address_on_host() {
        "address"
    } else {
        "address!"
    };
    let connection = open([(address_key, filled()), ("port", within(1..=65_535))]);
    let host = open([
        ("role!", text()),
        ("address", filled()),
        ("ssh", connection.clone()),
        ("winRM", connection),
    ]);

    let version_key = if format == Format::Current {
        "version!"
    } else {
        "version"
    };
    let engine = open([
        // It may have any type, since Launchpad reads a number as its digits.
        (version_key, json!({})),
        ("installFlags", list(text())),
        ("upgradeFlags", list(text())),
        ("configData", text()),
    ]);

    let engine_key = match format {
        Format::Ucp => "ucp",
        Format::AddressOnHost | Format::AddressInConnection => "mke",
        Format::Current => "mke!",
    };
    open([
        ("hosts!", list(host).sized(1..=10_000)),
        (engine_key, engine),
    ])
}

pub fn check(subject: &Subject, findings: &mut Findings) {
    secrets::warn_of_removed(&subject.root.get("spec"), findings);

    let Some(format) = Format::known(subject.version) else {
        let message =
            format!("is not among {GROUP}/v1beta1 to mke/v1.6, so the file was not checked");
        findings.warn(&subject.root.get("apiVersion"), message);
        return;
    };

    let hosts = subject.root.get("spec.hosts");
    for host in hosts.items() {
        check_role(&host, format, findings);
        check_connection(&host, format, findings);
    }
    check_managers(&hosts, findings);

    let manifest = subject.root.value;
    let engine = content::engine(manifest);
    check_version(&engine.get("version"), format, findings);

    let has_windows = hosts.items().iter().any(content::is_windows);
    if has_windows && content::uses_vxlan(manifest) == Some(false) {
        let message = "switches VXLAN off, and Windows hosts need it";
        findings.error(&engine.get("installFlags"), message);
    }

    let config = engine.get("configData");
    if let Some(Err(error)) = config.text().map(toml::read) {
        findings.error(&config, error.to_string());
    }
}

fn check_version(version: &Field, format: Format, findings: &mut Findings) {
    let written = version.shown();
    // The migration to v1.4 fills in an empty version.
    let gets_default = format < Format::Current && written.is_empty();
    if version.exists() && !gets_default && written.parse::<Version>().is_err() {
        findings.error(version, "must be a version such as 3.7.15");
    }
}

fn check_role(host: &Field, format: Format, findings: &mut Findings) {
    let role = host.get("role");
    let Some(written) = role.text() else {
        return;
    };

    if format == Format::Current && matches!(written, "msr2" | "msr3") {
        findings.warn(
            &role,
            "is known only to some releases of Launchpad; the others have msr",
        );
    } else if !format.roles().contains(&written) {
        findings.error(
            &role,
            format!("must be one of {}", format.roles().join(", ")),
        );
    } else if content::is_windows(host) && written != "worker" {
        findings.error(&role, "must be worker on Windows");
    }
}

fn check_connection(host: &Field, format: Format, findings: &mut Findings) {
    let address_on_host = host.get("address");

    if format.has_address_on_host() {
        // An address alone means SSH.
        let is_reachable = content::address(host).is_some() || host.value["localhost"] == true;
        if !is_reachable {
            findings.error(&address_on_host, "is required");
        }
        return;
    }

    if address_on_host.exists() {
        findings.error_at_key(&address_on_host, "belongs under ssh or winRM, from v1.3 on");
    }
    let connections = CONNECTIONS
        .iter()
        .filter(|name| host.name(name).exists())
        .count();
    if connections != 1 {
        findings.error(host, "needs one of ssh, winRM, localhost and openSSH");
    }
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
        let message = "has an even number of managers, which bears no more faults than one fewer";
        findings.warn(hosts, message);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::domain::templates::check::{Target, validate};
    use crate::domain::templates::document::Source;

    const OLD_HOST: &str = "{role: manager, address: 192.0.2.1, ssh: {port: 22}}";
    const HOST: &str = "{role: manager, ssh: {address: 192.0.2.1}}";

    fn file(version: &str, hosts: &str, rest: &str) -> String {
        format!("apiVersion: {GROUP}/{version}\nkind: mke\nspec:\n  hosts: [{hosts}]\n  {rest}\n")
    }

    /// The errors and then the warnings, one on each line.
    fn findings(text: &str) -> String {
        let validation = validate(text, &Target::default());

        let mut lines = String::new();
        for error in &validation.errors {
            lines += &format!("error: {error}\n");
        }
        for warning in &validation.warnings {
            lines += &format!("warning: {warning}\n");
        }
        lines
    }

    #[test]
    fn a_file_is_valid_by_the_rules_of_its_own_version() {
        let oldest_host = "{role: manager, address: 192.0.2.1, sshPort: 22, user: root}";
        let registry = "{role: dtr, address: 192.0.2.2}";
        let windows = "{role: worker, address: w, winRM: {port: 5986}}";

        for text in [
            file("v1beta1", oldest_host, "ucp: {version: 3.3.1}"),
            file("v1", &format!("{OLD_HOST}, {registry}"), "ucp: {}"),
            file("mke/v1.1", "{role: manager, localhost: true}", ""),
            file("mke/v1.2", &format!("{OLD_HOST}, {windows}"), ""),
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
            let found = findings(&text);
            assert!(found.starts_with("error"), "{found}");
            assert!(found.contains(error), "{found}");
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
        let hosts = "{role: $ROLE, ssh: {address: 10.0.$net.1, port: '${PORT:-22}'}}, \
            {role: worker, winRM: {address: w}}";
        let engine = "mke: {version: $MKE_VERSION, \
            installFlags: ['--calico-vxlan=${VXLAN:-false}'], configData: '${TOML}'}";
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
        assert_eq!(content::version(&document.value), Some(Version(3, 3, 1)));
        let settings = document.settings();
        assert!(settings.iter().any(|setting| setting.name == "192.0.2.1"));

        let typed = HashMap::from([
            ("spec.ucp.version".to_owned(), "3.3.2".to_owned()),
            ("spec.hosts[0].address".to_owned(), "192.0.2.9".to_owned()),
        ]);
        let expected = text.replace("3.3.1", "3.3.2").replace("2.1", "2.9");
        assert_eq!(document.with_form(&typed), expected);
    }
}
