//! Karpenter's kinds, in every generation, on AWS and Azure.

mod advice;
mod aks_node_class;
mod auto_mode_class;
mod aws_node_template;
pub mod budgets;
pub mod convert;
mod drift;
mod ec2_node_class;
mod equality;
mod kubelet;
mod machine;
pub mod names;
mod node_pool;
mod provisioner;
pub mod requirements;
mod schedule;
mod selectors;
pub mod terms;

use serde_json::Value;

pub use self::machine::disks;
pub(super) use self::{
    aks_node_class::AKS_NODE_CLASS, auto_mode_class::AUTO_MODE_CLASS, aws_node_template::AWS_NODE_TEMPLATE,
    ec2_node_class::EC2_NODE_CLASS, node_pool::NODE_POOL, provisioner::PROVISIONER,
};
use super::{
    Kind,
    check::{Findings, Subject},
    field::Field,
    lineage::Reference,
    shape,
};
use crate::domain::version::Version;

/// The class that a pool names.
pub fn class_of(pool: &Value) -> Option<Reference> {
    let spec = Field::root(&pool["spec"]);
    match spec.get("template.spec.nodeClassRef") {
        class if class.exists() => {
            Some(Reference::new(class.get("kind").text().unwrap_or(EC2_NODE_CLASS.name), class.get("name").text()?))
        }
        _ => Some(Reference::new(AWS_NODE_TEMPLATE.name, spec.get("providerRef.name").text()?)),
    }
}

/// Refuses an API version that the chosen release does not serve. Azure's and Auto Mode's classes have their own.
pub(super) fn check_release(kind: &Kind, subject: &Subject, findings: &mut Findings) {
    let (served, words) = match subject.version {
        _ if !kind.is_karpenters() => return,
        "v1" => (Version(1, 0, 0)..Version(u32::MAX, 0, 0), "from 1.0 on"),
        "v1beta1" => (Version(0, 32, 0)..Version(1, 1, 0), "from 0.32 to 1.0"),
        _ => (Version(0, 0, 0)..Version(0, 33, 0), "up to 0.32"),
    };
    if let Some(release) = subject.karpenter.filter(|release| !served.contains(release)) {
        findings
            .error(&subject.root.get("apiVersion"), format!("is served by Karpenter {words}, and not by {release}"));
    }
}

impl Subject<'_> {
    /// Whether the chosen release has a rule that came in `0.minor`.
    fn since(&self, minor: u32) -> bool {
        self.karpenter.is_none_or(|release| release >= Version(0, minor, 0))
    }
}
