//! Tells which kind a document is of, and explains why one is no template.
//!
//! A folder holds the files of many tools, which are skipped. A misspelt template must not be
//! skipped with them, since it would then pass unchecked.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::spelling;
use crate::domain::base::text::clean;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::{self, KINDS};
use crate::domain::templates::pattern::pattern;
use crate::domain::templates::syntax::Syntax;

/// Matches a manifest in a heredoc, in `yamlencode`, or as the object of a `kubernetes_manifest`.
static EMBEDDED_MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\s*"?apiVersion"?\s*[:=]\s*["']?karpenter\.(sh|k8s\.aws|azure\.com)/"#)
});

/// The kind that has recognized a file, and the name that it gives the template.
pub struct ClaimedFile {
    pub kind: &'static TemplateKind,
    pub name: String,
}

/// Asks each kind of file with this syntax whether the content is its own.
pub fn kind_of_file(syntax: Syntax, content: &Value) -> Option<ClaimedFile> {
    for &kind in KINDS {
        if let Some(file) = kind.file()
            && file.syntax == syntax
            && let Some(name) = (file.claims)(content)
        {
            return Some(ClaimedFile { kind, name });
        }
    }
    None
}

/// Asks each kind of file whether the content could be one of its stored revisions.
pub fn kind_of_revision(content: &Value) -> Option<ClaimedFile> {
    for &kind in KINDS {
        if let Some(file) = kind.file()
            && let Some(claims) = file.claims_revision
            && let Some(name) = claims(content)
        {
            return Some(ClaimedFile { kind, name });
        }
    }
    None
}

/// The kind of a YAML document, or `None` if it is another tool's. A near miss is an error.
pub fn kind_of_manifest(manifest: &Value) -> Result<Option<&'static TemplateKind>, Invalid> {
    let api_version = manifest["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = api_version.split_once('/').unwrap_or((api_version, ""));
    let name = manifest["kind"].as_str().unwrap_or_default();

    let kind = kinds::named(name);
    let Some(api) = kind.and_then(TemplateKind::api) else {
        refuse_misspelt_kind(name, group)?;
        return Ok(None);
    };
    if group == api.group && api.versions.contains(&version) {
        return Ok(kind);
    }

    // Other projects have NodePools and Provisioners too.
    let resembles_our_group =
        group.starts_with("karpenter.") || spelling::near_miss(group, [api.group]).is_some();
    if group.contains('.') && !resembles_our_group {
        return Ok(None);
    }

    let served: Vec<_> = api
        .versions
        .iter()
        .map(|version| format!("{}/{version}", api.group))
        .collect();
    let message = format!("must be {} for the kind {name}", served.join(" or "));
    Err(Invalid::field("apiVersion", message))
}

/// Refuses a kind that is close to one of its group's templates, or that its group does not have.
fn refuse_misspelt_kind(name: &str, group: &str) -> Result<(), Invalid> {
    let template_kinds: Vec<_> = KINDS
        .iter()
        .filter(|kind| kind.api().is_some_and(|api| api.group == group))
        .map(|kind| kind.name)
        .collect();

    if let Some(meant) = spelling::near_miss(name, template_kinds.iter().copied()) {
        let message = format!("is not a kind of {group}. Did you mean {meant}?");
        return Err(Invalid::field("kind", message));
    }

    if let Some(other_kinds) = other_kinds_of_group(group)
        && !other_kinds.contains(&name)
    {
        let all_kinds = [template_kinds.as_slice(), other_kinds].concat().join(", ");
        let message = format!("must be a kind of {group}: {all_kinds}");
        return Err(Invalid::field("kind", message));
    }
    Ok(())
}

/// The kinds of an API group that are no templates, or `None` if we do not know them all.
fn other_kinds_of_group(group: &str) -> Option<&'static [&'static str]> {
    match group {
        "karpenter.sh" => Some(&["NodeClaim", "Machine", "NodeOverlay"]),
        "karpenter.k8s.aws" | "karpenter.azure.com" => Some(&[]),
        _ => None,
    }
}

/// Refuses Terraform that holds a template's manifest, which skipping would pass unchecked.
pub fn refuse_embedded_manifests(terraform: &str) -> Result<(), Invalid> {
    let Some(index) = terraform
        .lines()
        .position(|line| EMBEDDED_MANIFEST.is_match(line))
    else {
        return Ok(());
    };
    let advice = "Karpenter's manifests are not read from within Terraform. \
        Move this one to a YAML file, load it with templatefile(), \
        and give nodeledger that file; its ${...} may stay.";
    Err(Invalid::new(advice).on_line(index as u64 + 1))
}

pub fn why_yaml_is_skipped(document: &Value) -> Invalid {
    let Some(written_kind) = document["kind"].as_str() else {
        return Invalid::new(
            "The document is not a template: it has no kind, \
             and no key that only Luna's values have, such as labels: elotl-luna=true.",
        );
    };

    let manifest_kinds: Vec<_> = KINDS
        .iter()
        .filter(|kind| kind.api().is_some())
        .map(|kind| kind.name)
        .collect();
    let message = format!(
        "{:?} is not a kind of node template; those are {}, \
         and each by itself Typhoon's modules, Luna's values and MKE's files",
        clean(written_kind, 100),
        manifest_kinds.join(", "),
    );
    Invalid::field("kind", message)
}

pub fn why_terraform_is_skipped() -> Invalid {
    Invalid::new("The text has no module whose source is Typhoon's.").on_line(1)
}

pub fn why_toml_is_skipped() -> Invalid {
    let message =
        "The TOML has none of the tables of MKE's configuration, such as [cluster_config].";
    Invalid::new(message).on_line(1)
}

#[cfg(test)]
mod tests {
    use crate::domain::templates::check::{Target, Validation, validate, validate_together};
    use crate::domain::templates::document::Source;

    const POOL: &str = include_str!("kinds/karpenter/starters/general.yaml");
    const OTHERS: [&str; 9] = [
        "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [pool.yaml]",
        "# Helm values of cluster-autoscaler\n\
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
        let files = texts.iter().map(|text| Ok(text.to_string()));
        validate_together(files, &Target::default())
    }

    /// The first error of a file that is validated beside a valid one.
    fn first_error(text: &str) -> String {
        let errors = &together(&[POOL, text])[1].errors;
        errors.first().map(ToString::to_string).unwrap_or_default()
    }

    fn error_of_kind(api_version: &str, kind: &str) -> String {
        first_error(&format!(
            "apiVersion: {api_version}\nkind: {kind}\n---\n{POOL}"
        ))
    }

    #[test]
    fn the_files_of_other_tools_are_skipped_as_long_as_the_run_has_a_template() {
        for other in OTHERS {
            let results = together(&[other, POOL]);
            assert!(results.iter().all(|result| result.valid), "{results:?}");
            assert!(results[0].documents.is_empty());
            assert!(results[0].notes[0].message.starts_with("Skipped. "));

            assert!(!validate(other, &Target::default()).valid, "{other}");
        }
        assert!(together(&OTHERS).iter().all(|result| !result.valid));
    }

    #[test]
    fn a_kind_that_its_group_lacks_is_an_error_at_its_line() {
        assert_eq!(
            error_of_kind("karpenter.sh/v1", "NodePools"),
            "line 2, kind: is not a kind of karpenter.sh. Did you mean NodePool?"
        );

        let unknown_kind = error_of_kind("karpenter.k8s.aws/v1", "LaunchTemplate");
        assert!(unknown_kind.starts_with("line 2, kind: must be a kind of"));

        let misspelt_kind = error_of_kind("eks.amazonaws.com/v1", "NodeClas");
        assert!(misspelt_kind.ends_with("Did you mean NodeClass?"));

        let misspelt_group = error_of_kind("karpneter.sh/v1", "NodePool");
        assert!(misspelt_group.starts_with("line 1, apiVersion: must be karpenter.sh/v1"));

        let other_project = error_of_kind("hypershift.openshift.io/v1beta1", "NodePool");
        assert_eq!(other_project, "");
    }

    #[test]
    fn a_manifest_within_terraform_is_refused_with_what_to_do() {
        let terraform = r#"resource "kubectl_manifest" "pool" {
  yaml_body = <<-Y
    apiVersion: karpenter.sh/v1
    kind: NodePool
  Y
}
"#;
        let expected = "line 3: Karpenter's manifests are not read from within Terraform";
        assert!(first_error(terraform).starts_with(expected));
    }

    #[test]
    fn only_its_own_keys_make_a_file_lunas() {
        for values in [
            "labels: elotl-luna=true",
            "binPackingNodeCpu: 2",
            "aws: {useSpotAdvisor: true}",
        ] {
            let source = Source::read(values).unwrap();
            assert_eq!(source.documents[0].kind.name, "LunaValues");
        }

        let stored = "aws: {tags: {team: core}}\n";
        assert!(Source::read(stored).is_err());
        assert_eq!(Source::read_one(stored).unwrap().export(), stored);
    }
}
