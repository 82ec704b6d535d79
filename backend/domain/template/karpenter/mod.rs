//! Karpenter's kinds, in every generation, on AWS and Azure.

mod advice;
mod aks_node_class;
mod auto_mode_class;
mod aws_node_template;
pub mod budgets;
pub mod class_reference;
pub mod convert;
pub mod disruption;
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

pub(super) use self::{
    aks_node_class::AKS_NODE_CLASS, auto_mode_class::AUTO_MODE_CLASS,
    aws_node_template::AWS_NODE_TEMPLATE, ec2_node_class::EC2_NODE_CLASS, node_pool::NODE_POOL,
    provisioner::PROVISIONER,
};
pub use self::{class_reference::class_of, machine::disks};
use super::{
    Kind,
    check::{Findings, Subject},
    shape,
};
use crate::domain::version::Version;

/// Refuses an API version that the chosen release does not serve. Azure's and Auto Mode's classes have their own.
pub(super) fn check_release(kind: &Kind, subject: &Subject, findings: &mut Findings) {
    let (served, words) = match subject.version {
        _ if !kind.is_karpenters() => return,
        "v1" => (Version(1, 0, 0)..Version(u32::MAX, 0, 0), "from 1.0 on"),
        "v1beta1" => (Version(0, 32, 0)..Version(1, 1, 0), "from 0.32 to 1.0"),
        _ => (Version(0, 0, 0)..Version(0, 33, 0), "up to 0.32"),
    };
    if let Some(release) = subject
        .karpenter
        .filter(|release| !served.contains(release))
    {
        findings.error(
            &subject.root.get("apiVersion"),
            format!("is served by Karpenter {words}, and not by {release}"),
        );
    }
}

impl Subject<'_> {
    /// Whether the chosen release has a rule that came in `0.minor`.
    fn since(&self, minor: u32) -> bool {
        self.karpenter
            .is_none_or(|release| release >= Version(0, minor, 0))
    }
}
