//! A class's selectors in one form, whatever its generation, for asking AWS what they select.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::templates::conversion::class;
use crate::domain::templates::conversion::draft::Draft;
use crate::domain::templates::conversion::options::Supplied;
use crate::domain::templates::document::Document;
use crate::domain::templates::kinds::karpenter::selectors::{GROUPS, IMAGES, SUBNETS};

const ARCHITECTURES: [&str; 2] = ["x86_64", "arm64"];

/// The terms of each of a class's selectors. A selector selects what any of its terms does.
#[derive(Debug, Default)]
pub struct Selectors {
    pub subnets: Vec<Term>,
    /// The terms for security groups.
    pub groups: Vec<Term>,
    pub images: Vec<Term>,
}

/// A term selects what matches all of the fields that it has.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Term {
    pub id: Option<String>,
    pub name: Option<String>,
    pub owner: Option<String>,
    pub tags: BTreeMap<String, String>,
    /// The SSM parameters that hold its images, from `ssm_parameter` or from `alias`.
    #[serde(skip)]
    pub parameters: Vec<String>,
    ssm_parameter: Option<String>,
    alias: Option<String>,
}

impl Selectors {
    /// Reads the selectors of a class. `kubernetes` is the cluster's version, which an alias needs.
    ///
    /// If one term for images cannot be looked up, all of them are left out.
    pub fn of(document: &Document, kubernetes: Option<Version>) -> Self {
        let mut draft = Draft::new(document);
        if draft.is("AWSNodeTemplate", "v1alpha1") {
            class::to_beta(&mut draft, Supplied::default());
        }

        let spec = draft.get("spec");
        let images = with_parameters(read_terms(&spec[IMAGES]), kubernetes);
        Self {
            subnets: read_terms(&spec[SUBNETS]),
            groups: read_terms(&spec[GROUPS]),
            images: images.unwrap_or_default(),
        }
    }
}

fn read_terms(selector: &Value) -> Vec<Term> {
    Vec::deserialize(selector).unwrap_or_default()
}

fn with_parameters(mut terms: Vec<Term>, kubernetes: Option<Version>) -> Option<Vec<Term>> {
    for term in &mut terms {
        if let Some(alias) = &term.alias {
            term.parameters = parameters_of_alias(alias, kubernetes?)?;
        } else if let Some(parameter) = &term.ssm_parameter {
            term.parameters = vec![parameter.clone()];
        }
    }
    Some(terms)
}

/// The parameters for each variant of an alias such as `al2023@latest`. Not all of them exist.
fn parameters_of_alias(alias: &str, kubernetes: Version) -> Option<Vec<String>> {
    let (family, release) = alias.split_once('@')?;
    let Version(major, minor, _) = kubernetes;
    let images = PublishedImages {
        kubernetes: format!("{major}.{minor}"),
        release,
    };

    match family {
        "al2023" => Some(images.amazon_linux_2023()),
        "al2" => Some(images.amazon_linux_2()),
        "bottlerocket" => Some(images.bottlerocket()),
        _ => {
            let year = family.strip_prefix("windows")?;
            Some(vec![images.windows(year)])
        }
    }
}

/// Names the parameters under which AWS publishes the images of one release.
struct PublishedImages<'a> {
    /// The minor version of Kubernetes, such as `1.31`.
    kubernetes: String,
    /// The release of the images, such as `v20250101` or `latest`.
    release: &'a str,
}

impl PublishedImages<'_> {
    fn amazon_linux_2023(&self) -> Vec<String> {
        let mut parameters = Vec::new();
        for architecture in ARCHITECTURES {
            for variant in ["standard", "nvidia", "neuron"] {
                let folder = format!("amazon-linux-2023/{architecture}/{variant}");
                let image = format!("node-al2023-{architecture}-{variant}");
                parameters.push(self.eks_optimized(&folder, &image));
            }
        }
        parameters
    }

    fn amazon_linux_2(&self) -> Vec<String> {
        vec![
            self.eks_optimized("amazon-linux-2", "node"),
            self.eks_optimized("amazon-linux-2-arm64", "arm64-node"),
            self.eks_optimized("amazon-linux-2-gpu", "gpu-node"),
        ]
    }

    fn eks_optimized(&self, folder: &str, image: &str) -> String {
        let kubernetes = &self.kubernetes;
        let name = match self.release {
            "latest" => "recommended".to_owned(),
            release => format!("amazon-eks-{image}-{kubernetes}-{release}"),
        };
        format!("/aws/service/eks/optimized-ami/{kubernetes}/{folder}/{name}/image_id")
    }

    fn bottlerocket(&self) -> Vec<String> {
        let release = self.release.trim_start_matches('v');

        let mut parameters = Vec::new();
        for architecture in ARCHITECTURES {
            for suffix in ["", "-nvidia"] {
                let variant = format!("aws-k8s-{}{suffix}", self.kubernetes);
                parameters.push(format!(
                    "/aws/service/bottlerocket/{variant}/{architecture}/{release}/image_id"
                ));
            }
        }
        parameters
    }

    fn windows(&self, year: &str) -> String {
        let image = format!(
            "Windows_Server-{year}-English-Core-EKS_Optimized-{}",
            self.kubernetes
        );
        format!("/aws/service/ami-windows-latest/{image}/image_id")
    }
}
