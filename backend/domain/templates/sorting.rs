//! Telling templates from misspelt ones, and from the other files of a folder.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::spelling;
use crate::domain::base::text::clean;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::{self, KINDS};

/// Karpenter's own API groups, each with its kinds that are no templates.
const KARPENTER_GROUPS: [(&str, &[&str]); 3] = [
    ("karpenter.sh", &["NodeClaim", "Machine", "NodeOverlay"]),
    ("karpenter.k8s.aws", &[]),
    ("karpenter.azure.com", &[]),
];

/// In a heredoc, in `yamlencode`, or as the object of a `kubernetes_manifest`.
static EMBEDDED_MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*"?apiVersion"?\s*[:=]\s*["']?karpenter\.(sh|k8s\.aws|azure\.com)/"#)
        .expect("a valid pattern")
});

/// `None` for a document that is another tool's.
pub fn kind_of(value: &Value) -> Result<Option<&'static TemplateKind>, Invalid> {
    let written = value["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = written.split_once('/').unwrap_or((written, ""));
    let name = value["kind"].as_str().unwrap_or_default();
    let Some((kind, api)) = kinds::named(name).and_then(|kind| Some((kind, kind.api()?))) else {
        return require_known_to_group(name, group).map(|()| None);
    };
    if group == api.group && api.versions.contains(&version) {
        return Ok(Some(kind));
    }
    // Other projects have NodePools and Provisioners too.
    let is_meant =
        group.starts_with("karpenter.") || spelling::near_miss(group, [api.group]).is_some();
    if group.contains('.') && !is_meant {
        return Ok(None);
    }
    let known: Vec<_> = api
        .versions
        .iter()
        .map(|version| format!("{}/{version}", api.group))
        .collect();
    Err(Invalid::field(
        "apiVersion",
        format!("must be {} for the kind {}", known.join(" or "), kind.name),
    ))
}

/// A misspelt kind must not be skipped as if it were a Deployment.
fn require_known_to_group(name: &str, group: &str) -> Result<(), Invalid> {
    let templates: Vec<_> = KINDS
        .iter()
        .filter(|kind| kind.api().is_some_and(|api| api.group == group))
        .map(|kind| kind.name)
        .collect();
    if let Some(meant) = spelling::near_miss(name, templates.iter().copied()) {
        return Err(Invalid::field(
            "kind",
            format!("is not a kind of {group}. Did you mean {meant}?"),
        ));
    }
    match KARPENTER_GROUPS.iter().find(|(own, _)| *own == group) {
        Some((_, others)) if !others.contains(&name) => {
            let known = [templates.as_slice(), *others].concat().join(", ");
            Err(Invalid::field(
                "kind",
                format!("must be a kind of {group}: {known}"),
            ))
        }
        _ => Ok(()),
    }
}

/// Why a YAML document is no template.
pub fn other_yaml(value: &Value) -> Invalid {
    let Some(kind) = value["kind"].as_str() else {
        return Invalid::new(
            "The document is not a template: it has no kind, and no key that only Luna's values have, \
             such as labels: elotl-luna=true.",
        );
    };
    let manifests: Vec<_> = KINDS
        .iter()
        .filter(|kind| kind.api().is_some())
        .map(|kind| kind.name)
        .collect();
    let message = format!(
        "{:?} is not a kind of node template; those are {}, and each by itself Typhoon's modules, Luna's values and \
         MKE's files",
        clean(kind, 100),
        manifests.join(", "),
    );
    Invalid::field("kind", message)
}

/// Why Terraform without Typhoon's modules is no template. If it holds one, skipping it would pass that unchecked.
pub fn other_terraform(text: &str) -> Result<Invalid, Invalid> {
    match text
        .lines()
        .position(|line| EMBEDDED_MANIFEST.is_match(line))
    {
        Some(index) => {
            let advice = "Karpenter's manifests are not read from within Terraform. Move this one to a YAML file, load \
                          it with templatefile(), and give nodeledger that file; its ${...} may stay.";
            Err(Invalid::new(advice).on_line(index as u64 + 1))
        }
        None => Ok(Invalid::new("The text has no module whose source is Typhoon's.").on_line(1)),
    }
}

pub fn other_toml() -> Invalid {
    Invalid::new(
        "The TOML has none of the tables of MKE's configuration, such as [cluster_config].",
    )
    .on_line(1)
}

#[cfg(test)]
mod tests {
    use crate::domain::templates::check::{Target, Validation, validate, validate_together};
    use crate::domain::templates::document::Source;

    const POOL: &str = include_str!("kinds/karpenter/starters/general.yaml");
    const OTHERS: [&str; 9] = [
        "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [pool.yaml]",
        "# Helm values of cluster-autoscaler
autoDiscovery: {clusterName: lab}\nawsRegion: eu-west-1\nazureVMType: vmss",
        "aws: {region: eu-west-1}\nscaleDown: {enabled: true}\nlabels: ''",
        "apiVersion: karpenter.sh/v1alpha1\nkind: NodeOverlay",
        "apiVersion: eks.amazonaws.com/v1\nkind: IngressClassParams",
        "# nothing yet\n",
        "- hosts: all\n",
        "resource \"aws_vpc\" \"main\" {\n}\n",
        "[package]\nname = \"x\"\n",
    ];

    fn together(texts: &[&str]) -> Vec<Validation> {
        validate_together(
            texts.iter().map(|text| Ok((*text).to_owned())),
            &Target::default(),
        )
    }

    fn first_error(text: &str) -> String {
        together(&[POOL, text])[1]
            .errors
            .first()
            .map(ToString::to_string)
            .unwrap_or_default()
    }

    #[test]
    fn the_files_of_other_tools_are_skipped_as_long_as_the_run_has_a_template() {
        for other in OTHERS {
            let results = together(&[other, POOL]);
            assert!(results.iter().all(|result| result.valid), "{results:?}");
            assert!(
                results[0].documents.is_empty()
                    && results[0].notes[0].message.starts_with("Skipped. ")
            );
            assert!(!validate(other, &Target::default()).valid, "{other}");
        }
        assert!(together(&OTHERS).iter().all(|result| !result.valid));
    }

    #[test]
    fn a_kind_that_its_group_lacks_is_an_error_at_its_line() {
        let error = |version: &str, kind: &str| {
            first_error(&format!("apiVersion: {version}\nkind: {kind}\n---\n{POOL}"))
        };
        assert_eq!(
            error("karpenter.sh/v1", "NodePools"),
            "line 2, kind: is not a kind of karpenter.sh. Did you mean NodePool?"
        );
        assert!(
            error("karpenter.k8s.aws/v1", "LaunchTemplate")
                .starts_with("line 2, kind: must be a kind of")
        );
        assert!(error("eks.amazonaws.com/v1", "NodeClas").ends_with("Did you mean NodeClass?"));
        assert!(
            error("karpneter.sh/v1", "NodePool")
                .starts_with("line 1, apiVersion: must be karpenter.sh/v1")
        );
        assert_eq!(error("hypershift.openshift.io/v1beta1", "NodePool"), "");
    }

    #[test]
    fn a_manifest_within_terraform_is_refused_with_what_to_do() {
        let heredoc = "resource \"kubectl_manifest\" \"pool\" {\n  yaml_body = <<-Y\n    apiVersion: karpenter.sh/v1
    kind: NodePool\n  Y\n}\n";
        assert!(
            first_error(heredoc)
                .starts_with("line 3: Karpenter's manifests are not read from within Terraform")
        );
    }

    #[test]
    fn only_its_own_keys_make_a_file_lunas() {
        for own in [
            "labels: elotl-luna=true",
            "binPackingNodeCpu: 2",
            "aws: {useSpotAdvisor: true}",
        ] {
            assert_eq!(
                Source::read(own).unwrap().documents[0].kind.name,
                "LunaValues"
            );
        }
        let stored = "aws: {tags: {team: core}}\n";
        assert!(Source::read(stored).is_err());
        assert_eq!(Source::read_one(stored).unwrap().export(), stored);
    }
}
