//! Tests that viewers see the harmless fields of a template, and none of its secrets.
//!
//! Each secret in the texts here has the word `hush`.

use serde_json::{Value, json};

use crate::domain::templates::check::{Target, validate};
use crate::domain::templates::diff;
use crate::domain::templates::document::Source;
use crate::domain::templates::kinds::KINDS;
use crate::domain::templates::kinds::{mke, typhoon};
use crate::domain::templates::visibility::masking::{hide, mask, secrets, unmask};
use crate::domain::templates::visibility::messages::Censor;
use crate::domain::templates::visibility::text::{first_secret, hide_text, is_incomplete};

const CLASS: &str = "# hush-comment
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
  annotations: {note: hush-annotation}
spec:
  role: &hush-anchor nodes
  context: https://example.com/hush-path
  unknown: {deep: [hush-unknown], pin: 471147114711}
  metadataOptions: {httpTokens: required, pin:hush-key}
  tags: {team: core, api-token: hush-tag, run: agent --join hush-argument,
    'https://me:hush-user@host': x}
  userData: \"echo hush-script \\0\"
---
kind: Secret
data: {a: hush-document}
";
const LUNA: &str = "labels: elotl-luna=true
azure: {secretKey: hush1}
gcp: {credentials: hush2, serviceAccountKey: hush3, diskSizeGb: 50}
licenseKey: hush4
env: [{name: AWS_SECRET_ACCESS_KEY, value: hush5}]
proxy: http://me:hush6@proxy:3128
tls: {key: \"-----BEGIN PRIVATE KEY-----\\nhush7\"}
";
const TERRAFORM: &str = r#"variable "do_token" {
  default = "hush1"
}
terraform {
  backend "pg" { conn_str = "postgres://me:hush2@db/state" }
}
module "lab" {
  source       = "git::https://me:hush3@example.com/t//aws/fedora-coreos/kubernetes?ref=v1.30.3"
  cluster_name = "lab"
  worker_count = coalesce(var.count, "hush4")
  worker_type  = var.worker_type
  kernel_args  = ["join=hush5"]
}
module "database" {
  source = "./hush6"
  name   = "hush7"
}
"#;
const LAUNCHPAD: &str = "apiVersion: launchpad.mirantis.com/mke/v1.6
kind: mke
spec:
  hosts: [{role: manager, ssh: {address: 10.0.0.1}, hooks: {apply: {before: [join hush1]}}}]
  mke:
    version: 3.7.15
    installFlags: [--calico-vxlan=false, --san=hush2]
    configData: |
      # hush3
      [cluster_config]
      kubelet_max_pods = 110
      odd = 'hush4'
";
const MKE: &str = "odd = 'hush1'
[cluster_config]
kubelet_max_pods = 110 # hush2
[[registries]]
ca = 'hush3'
";

fn manifest(text: &str) -> Value {
    Source::read_one(text).unwrap().value
}

fn fingerprint(text: &str) -> String {
    format!("{:x}", text.bytes().map(u64::from).sum::<u64>())
}

#[test]
fn viewers_see_the_harmless_fields_of_every_syntax_and_nothing_else() {
    for (text, harmless) in [
        (CLASS, ["team: core", "httpTokens: required"]),
        (LUNA, ["labels: elotl-luna=true", "diskSizeGb: 50"]),
        (
            TERRAFORM,
            [
                "//aws/fedora-coreos/kubernetes?ref=v1.30.3",
                "worker_type = var.worker_type",
            ],
        ),
        (LAUNCHPAD, ["kind: mke\n", "kubelet_max_pods = 110"]),
        (MKE, ["[cluster_config]", "kubelet_max_pods = 110"]),
    ] {
        assert_text_is_hidden(text, &harmless);
        assert_manifest_is_masked(&manifest(text));
    }
}

fn assert_text_is_hidden(text: &str, harmless_parts: &[&str]) {
    let shown = hide_text(text);
    assert!(!shown.contains("hush"), "{shown}");
    assert!(!shown.contains("4711"), "{shown}");
    for part in harmless_parts {
        assert!(shown.contains(part), "{shown}");
    }

    // The copy is still a template of its kind, but it cannot be applied.
    assert_eq!(manifest(&shown)["kind"], manifest(text)["kind"]);
    assert!(is_incomplete(&shown), "{shown}");
    assert!(!validate(&shown, &Target::default()).valid, "{shown}");
    assert_eq!(hide_text(&shown), shown);

    let unreadable = format!("{text}\n]broken");
    assert!(!hide_text(&unreadable).contains("hush"));
}

fn assert_manifest_is_masked(manifest: &Value) {
    let masked = mask(manifest, &fingerprint);
    let json = masked.to_string();
    assert!(!json.contains("hush"), "{json}");
    assert!(!json.contains("u0000"), "{json}");

    assert_eq!(mask(&masked, &fingerprint), masked);
    assert_eq!(hide(&masked), hide(manifest));
}

#[test]
fn what_nodes_and_advisories_go_by_is_still_there() {
    assert_eq!(
        mke::content::uses_vxlan(&manifest(&hide_text(LAUNCHPAD))),
        Some(false)
    );
    let shown = manifest(&hide_text(TERRAFORM));
    assert_eq!(
        typhoon::groups(&shown),
        typhoon::groups(&manifest(TERRAFORM))
    );
}

#[test]
fn a_starter_hides_nothing_but_its_boot_script_and_keys() {
    for starter in KINDS.iter().flat_map(|kind| kind.starters) {
        let defaulted = Source::read_one(starter.source)
            .unwrap()
            .defaulted(&Target::default());
        for secret in secrets(&defaulted) {
            let field = secret.path.to_string();
            assert!(
                field.ends_with("userData") || field.ends_with("_key"),
                "{field} of {}",
                starter.id
            );
        }
    }
}

#[test]
fn a_text_with_nothing_to_hide_is_shown_as_typed_and_one_with_comments_still_works() {
    let plain = "labels:   'elotl-luna=true'\naws: {useSpotAdvisor: true}\n";
    assert_eq!(hide_text(plain), plain);
    let commented = hide_text(&format!("{plain}# hush\n"));
    assert!(
        !commented.contains("hush") && !is_incomplete(&commented),
        "{commented}"
    );

    let module = "module \"lab\" {\n  source = \"poseidon/kubernetes/aws\" # ours\n}\n";
    assert!(!is_incomplete(&hide_text(module)));
    assert!(is_incomplete(&hide_text(&format!(
        "provider \"aws\" {{}}\n{module}"
    ))));
}

#[test]
fn only_ordinary_comments_may_be_stored_without_a_key() {
    assert_eq!(first_secret("labels: a=b # for the batch jobs\n"), None);
    assert!(first_secret("labels: a=b # password: hush\n").is_some());
    assert_eq!(
        first_secret("labels: a=b\nlicenseKey: hush\n").as_deref(),
        Some("licenseKey")
    );
}

#[test]
fn a_diff_says_which_hidden_field_has_changed() {
    let before = manifest(CLASS);
    let after = manifest(&CLASS.replace("hush-script", "hush-other"));
    let shown = diff::of_manifests(Some(&before), Some(&after), true);
    let changed: Vec<_> = shown
        .lines()
        .filter(|line| line.starts_with(['-', '+']))
        .collect();
    assert_eq!(
        changed,
        [
            "-  userData: \"(hidden from viewers)\"",
            "+  userData: \"(hidden from viewers), changed\""
        ]
    );
    assert_eq!(diff::of_manifests(Some(&before), Some(&before), true), "");
}

#[test]
fn a_masked_manifest_gets_back_only_the_secrets_that_another_has_too() {
    let mut masked = mask(&manifest(CLASS), &fingerprint);
    unmask(
        &mut masked,
        &manifest(&CLASS.replace("hush-script", "other")),
        &fingerprint,
    );
    assert_eq!(diff::fields(&masked, &manifest(CLASS)), ["spec.userData"]);
}

#[test]
fn findings_and_sentences_quote_no_secret() {
    let text = CLASS.replace("hush-path", "${HUSH_NAME:-hush}");
    let censor = Censor::new(&text, []);
    let mut warnings = validate(&text, &Target::default()).warnings;
    assert!(json!(warnings).to_string().contains("hush"));
    for warning in &mut warnings {
        censor.finding(warning);
    }
    let shown = json!(warnings).to_string();
    assert!(
        !shown.contains("hush") && shown.contains("is not a field"),
        "{shown}"
    );

    let mut reply = json!({"remarks": ["It sets hush-tag on nodes."], "action": "update"});
    censor.reply(&mut reply);
    assert_eq!(
        reply,
        json!({"remarks": ["It sets (hidden from viewers) on nodes."], "action": "update"})
    );
    assert!(
        !censor
            .cluster_says("The API server answered 422: echo hush-scr")
            .contains("hush")
    );
}

#[test]
fn an_editor_is_warned_of_each_credential_with_its_line() {
    for (text, lines) in [
        (LUNA, vec![2, 3, 3, 4, 5, 6, 7]),
        (TERRAFORM, vec![2, 5, 8]),
    ] {
        let mut warnings = validate(text, &Target::default()).warnings;
        warnings.retain(|warning| warning.message.contains("seems to hold a credential"));
        let warned_lines: Vec<_> = warnings.iter().filter_map(|warning| warning.line).collect();
        assert_eq!(warned_lines, lines);
    }
}
