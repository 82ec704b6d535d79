//! A class's selectors in one form, whatever its generation, for asking AWS what they select.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::templates::conversion;
use crate::domain::templates::document::Document;
use crate::domain::templates::kinds::karpenter::selectors;

#[derive(Debug, Default)]
pub struct Selectors {
    pub subnets: Vec<Term>,
    pub groups: Vec<Term>,
    pub images: Vec<Term>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Term {
    pub id: Option<String>,
    pub name: Option<String>,
    pub owner: Option<String>,
    pub tags: BTreeMap<String, String>,
    /// The SSM parameters that hold its images.
    #[serde(skip)]
    pub parameters: Vec<String>,
    ssm_parameter: Option<String>,
    alias: Option<String>,
}

impl Selectors {
    /// `kubernetes` is the cluster's version, on which an alias depends. Images that cannot be looked up are left out.
    pub fn of(document: &Document, kubernetes: Option<Version>) -> Self {
        let spec: Value = conversion::class_terms(document);
        let terms = |field: &str| Vec::<Term>::deserialize(&spec[field]).unwrap_or_default();
        let looked_up = terms(selectors::IMAGES).into_iter().map(|term| {
            let parameters = match &term.alias {
                Some(alias) => parameters_of(alias, kubernetes?)?,
                None => Vec::from_iter(term.ssm_parameter.clone()),
            };
            Some(Term { parameters, ..term })
        });
        Self {
            subnets: terms(selectors::SUBNETS),
            groups: terms(selectors::GROUPS),
            images: looked_up.collect::<Option<_>>().unwrap_or_default(),
        }
    }
}

/// One for each variant of a family. Not all of them exist.
fn parameters_of(alias: &str, Version(major, minor, _): Version) -> Option<Vec<String>> {
    let ((family, release), kubernetes) = (alias.split_once('@')?, format!("{major}.{minor}"));
    let eks = |folder: String, image: String| {
        let image = if release == "latest" {
            "recommended".to_owned()
        } else {
            format!("amazon-eks-{image}-{kubernetes}-{release}")
        };
        format!("/aws/service/eks/optimized-ami/{kubernetes}/{folder}/{image}/image_id")
    };
    let pairs = |variants: &'static [&str]| {
        ["x86_64", "arm64"]
            .into_iter()
            .flat_map(move |arch| variants.iter().map(move |variant| (arch, *variant)))
    };
    Some(match family {
        "al2023" => pairs(&["standard", "nvidia", "neuron"])
            .map(|(arch, variant)| {
                eks(
                    format!("amazon-linux-2023/{arch}/{variant}"),
                    format!("node-al2023-{arch}-{variant}"),
                )
            })
            .collect(),
        "al2" => [("", "node"), ("-arm64", "arm64-node"), ("-gpu", "gpu-node")]
            .map(|(variant, image)| eks(format!("amazon-linux-2{variant}"), image.to_owned()))
            .to_vec(),
        "bottlerocket" => pairs(&["", "-nvidia"])
            .map(|(arch, variant)| {
                format!(
                    "/aws/service/bottlerocket/aws-k8s-{kubernetes}{variant}/{arch}/{}/image_id",
                    release.trim_start_matches('v')
                )
            })
            .collect(),
        _ => vec![format!(
            "/aws/service/ami-windows-latest/Windows_Server-{}-English-Core-EKS_Optimized-{kubernetes}/image_id",
            family.strip_prefix("windows")?
        )],
    })
}
