//! Tests of both of MKE's files: what is stored of them, and how their errors are reported.

use crate::domain::templates::check::{Target, validate};
use crate::domain::templates::file::storable;

/// Each secret in these tests has the word `hush`.
const LAUNCHPAD: &str = r#"apiVersion: launchpad.mirantis.com/mke/v1.6
kind: mke
spec:
  hosts:
  - {role: manager, ssh: {address: 10.0.0.1, keyPath: ~/.ssh/id}}
  - {role: worker, winRM: {address: 10.0.0.2, password: hush1}}
  mke:
    version: 3.3.0 # ours
    adminPassword: hush2
    # adminPassword: hush3
    keyData: |
      hush4
    installFlags: [--admin-password=hush5, --admin-password, hush6, --san=x]
    cloud: {provider: azure, configData: hush7}
    configData: |
      [auth.ldap]
      reader_password = "hush8"
"#;

const CONFIG: &str = r#"# ours
[[registries]]
service_secret = 'hush1' # why
[cluster_config]
http_proxy = "http://me:hush2@proxy"
"#;

fn first_error(text: &str) -> String {
    let errors = validate(text, &Target::default()).errors;
    errors.first().map(ToString::to_string).unwrap_or_default()
}

#[test]
fn passwords_and_keys_are_gone_from_what_is_stored_and_the_rest_stays() {
    let broken_launchpad = format!("{LAUNCHPAD}  broken: [");
    let broken_config = format!("{CONFIG}broken");
    for text in [LAUNCHPAD, CONFIG, &broken_launchpad, &broken_config] {
        let stored = storable(text);
        assert!(!stored.contains("hush"), "{stored}");
    }

    let stored = storable(LAUNCHPAD);
    for kept in ["# ours", "keyPath: ~/.ssh/id", "--san=x", "kind: mke\n"] {
        assert!(stored.contains(kept), "{stored}");
    }
    assert_eq!(storable(&stored), stored);
}

#[test]
fn a_variable_takes_the_place_of_each_secret() {
    let with_variables = CONFIG
        .replace("'hush1'", "\"${SECRET_SERVICE_SECRET}\"")
        .replace("hush2", "${SECRET_ME}");
    assert_eq!(storable(CONFIG), with_variables);
    assert_eq!(storable(&with_variables), with_variables);

    let from_earlier_release = LAUNCHPAD.replace("hush2", "\"(removed)\"");
    for text in [LAUNCHPAD, &from_earlier_release] {
        let stored = storable(text);
        assert!(
            stored.contains("adminPassword: \"${SECRET_ADMIN_PASSWORD}\""),
            "{stored}"
        );
        assert!(
            stored.contains("--admin-password=${SECRET_ADMIN_PASSWORD_3}"),
            "{stored}"
        );
        assert!(!stored.contains("(removed)"), "{stored}");
    }
}

#[test]
fn secrets_are_found_in_flags_and_commands() {
    for flag in [
        "--admin-password=a hush b",
        "--dtr-key hush",
        "docker login -u a -p hush",
        "curl -u a:hush b",
        "DB_PWD=hush",
        "--proxy=me:p@hush@p:1",
    ] {
        let stored = storable(&LAUNCHPAD.replace("--san=x", flag));
        assert!(!stored.contains("hush"), "{flag}");
    }
}

#[test]
fn secrets_are_found_in_comments_and_anchors() {
    let comment = "# -----BEGIN RSA PRIVATE KEY-----\n# hush\n# -----END RSA PRIVATE KEY-----\n";
    let anchor = "x-pw: &pw hush\n";
    for start in [comment, anchor] {
        let stored = storable(&format!("{start}{LAUNCHPAD}"));
        assert!(!stored.contains("hush"), "{stored}");
        assert!(stored.contains("--san=x"), "{stored}");
    }
}

#[test]
fn each_file_is_checked_with_its_lines() {
    assert_eq!(first_error(LAUNCHPAD), "");

    let without_vxlan = LAUNCHPAD.replace("--san=x", "--calico-vxlan=false");
    assert!(first_error(&without_vxlan).contains("Windows hosts need it"));

    assert_eq!(
        first_error("[cluster_config]\nodd = 1\ncalico_mtu = 1480"),
        "line 3, cluster_config.calico_mtu: must be text; put it in quotes"
    );
    let not_toml = first_error("[cluster_config]\n\nodd = ");
    assert!(not_toml.starts_with("line 3: This is not valid TOML"));
    assert_eq!(
        first_error("odd: {a: 1}\naws:\n  maxSpotInterruptBucket: 5"),
        "line 3, aws.maxSpotInterruptBucket: must be from 0 to 4"
    );
}
