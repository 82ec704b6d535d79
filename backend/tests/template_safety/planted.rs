//! Plants secrets all over every kind of template, and starts a cluster that takes them all. Each
//! secret starts with [`SECRET`](super::setup::SECRET).

use serde_json::{Value, json};

use super::setup::class;
use crate::support::{Rig, id_of, until};

/// A kind that clusters have.
pub struct Crd {
    pub kind: &'static str,
    group: &'static str,
    plural: &'static str,
    /// The first version is the stored one.
    versions: &'static [&'static str],
}

pub const CRDS: [Crd; 7] = [
    Crd {
        kind: "NodePool",
        group: "karpenter.sh",
        plural: "nodepools",
        versions: &["v1", "v1beta1"],
    },
    Crd {
        kind: "NodeClaim",
        group: "karpenter.sh",
        plural: "nodeclaims",
        versions: &["v1"],
    },
    Crd {
        kind: "Provisioner",
        group: "karpenter.sh",
        plural: "provisioners",
        versions: &["v1alpha5"],
    },
    Crd {
        kind: "EC2NodeClass",
        group: "karpenter.k8s.aws",
        plural: "ec2nodeclasses",
        versions: &["v1", "v1beta1"],
    },
    Crd {
        kind: "AWSNodeTemplate",
        group: "karpenter.k8s.aws",
        plural: "awsnodetemplates",
        versions: &["v1alpha1"],
    },
    Crd {
        kind: "AKSNodeClass",
        group: "karpenter.azure.com",
        plural: "aksnodeclasses",
        versions: &["v1beta1", "v1alpha2"],
    },
    Crd {
        kind: "NodeClass",
        group: "eks.amazonaws.com",
        plural: "nodeclasses",
        versions: &["v1"],
    },
];

const IN_METADATA: &str = "metadata:\n  annotations: {example.com/note: hush-annotation}\n";
const IN_SPEC: &str = "
spec:
  # hush-comment
  unknown: {deep: [hush-unknown]}
  endpoint: https://me:hush-url@example.com/hush-path?sig=hush-query
  args: [--join, hush-argument]
  context: https://example.com/${hush-placeholder}
  userData: echo hush-script
  tags: {team: core, api-token: hush-tag, start: agent --join hush-flag, \
    'https://me:hush-key@example.com': x}
";
const IN_LUNA: &str = "# hush-comment
azure: {secretKey: hush-azure}
gcp: {credentials: hush-google, serviceAccountKey: hush-account}
licenseKey: hush-license
env: [{name: AWS_SECRET_ACCESS_KEY, value: hush-env}]
proxy: http://me:hush-url@proxy:3128
extraArgs: [--join=hush-argument]
aws: {nodeInstanceProfile: 'https://example.com/hush-setting'}
tls: {key: \"-----BEGIN PRIVATE KEY-----\\nhush-pem\"}
";
const IN_TERRAFORM: &str = r#"# hush-comment
variable "do_token" {
  default = "hush-variable"
}
terraform {
  backend "pg" { conn_str = "postgres://me:hush-url@db/state" }
}
module "other" {
  source = "./other"
  name   = "hush-unknown"
}
"#;
const IN_MODULE: &str = r#"  worker_snippets = ["agent --join hush-argument"]
  controller_type = "https://example.com/hush-setting"
  worker_disk_type = coalesce(var.disk, "hush-expression")
  worker_count"#;
const IN_LAUNCHPAD: &str = "    # hush-comment
    unknown: hush-unknown
    imageRepo: https://example.com/hush-path
    installFlags: [--san=hush-argument]
    configData: \"[cluster_config]\\nunknown = 'hush-toml'\"
";
const IN_TOML: &str = "# hush-comment
unknown = 'hush-unknown'
cloud_provider = 'https://example.com/hush-setting'
custom_kubelet_flags = ['--join=hush-argument']
";

/// Returns a starter's text with secrets, once for each API version. A new kind fails here until it
/// has its secrets.
pub fn planted(starter: &Value) -> Vec<String> {
    let source = starter["source"].as_str().unwrap();
    match id_of(starter) {
        "luna" => vec![format!("{source}{IN_LUNA}")],
        "launchpad" => vec![format!("{source}{IN_LAUNCHPAD}")],
        "mke-config" => vec![format!("{source}{IN_TOML}")],
        "typhoon" => {
            let module = source
                .replace("https://", "https://me:hush-source@")
                .replace("  worker_count", IN_MODULE);
            vec![format!("{IN_TERRAFORM}{module}")]
        }
        other => {
            let crd = CRDS
                .iter()
                .find(|crd| source.contains(&format!("\nkind: {}\n", crd.kind)));
            let Some(crd) = crd else {
                panic!("{other} has no secrets to plant");
            };
            planted_manifests(crd, source)
        }
    }
}

fn planted_manifests(crd: &Crd, source: &str) -> Vec<String> {
    let (_api_version, body) = source.split_once('\n').unwrap();
    let body = body
        .replacen("metadata:\n", IN_METADATA, 1)
        .replacen("\nspec:\n", IN_SPEC, 1);
    let body = body.replace(
        "values: [amd64",
        "values: ['https://example.com/hush-value', amd64",
    );

    crd.versions
        .iter()
        .map(|version| format!("apiVersion: {}/{version}\n{body}", crd.group))
        .collect()
}

/// Installs a CRD that takes any field.
async fn install(rig: &Rig, crd: &Crd) {
    let Crd {
        kind,
        group,
        plural,
        versions,
    } = crd;
    let schema = json!({
        "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    });
    let mut served_versions = Vec::new();
    for name in *versions {
        served_versions.push(json!({
            "name": name,
            "served": true,
            "storage": *name == versions[0],
            "schema": schema,
            "subresources": {"status": {}},
        }));
    }

    rig.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": served_versions,
        },
    }))
    .await;
    rig.await_served(&format!("/apis/{group}/{}/{plural}", versions[0]))
        .await;
}

/// Starts a cluster whose CRDs take any field, and in which a policy quotes the script of every
/// object that it is asked to refuse.
pub async fn talkative_cluster() -> Rig {
    let rig = Rig::start().await;
    for crd in &CRDS {
        install(&rig, crd).await;
    }

    rig.apply(include_str!("quoting_policy.yaml"));
    let mut refused = class("echo");
    refused["spec"]["role"] = "refused".into();
    until(
        async || rig.try_create(&refused).await.is_err(),
        |is_refused| *is_refused,
    )
    .await;
    rig
}
