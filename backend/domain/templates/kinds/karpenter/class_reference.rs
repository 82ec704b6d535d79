//! Which class a pool or a claim means, and whether Karpenter will find it.
//!
//! Up to 1.0, Karpenter finds the class by its name alone, among those of its own cloud. From 1.1
//! on, it ignores a pool whose reference does not have exactly the class's group and kind.

use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::karpenter::aks_node_class::AKS_NODE_CLASS;
use crate::domain::templates::kinds::karpenter::auto_mode_class::AUTO_MODE_CLASS;
use crate::domain::templates::kinds::karpenter::aws_node_template::AWS_NODE_TEMPLATE;
use crate::domain::templates::kinds::karpenter::ec2_node_class::EC2_NODE_CLASS;

const REFERENCE: &str = "spec.template.spec.nodeClassRef";
const FIRST_STRICT_RELEASE: Version = Version(1, 1, 0);

/// The class that a NodePool or a Provisioner names.
pub fn class_of(pool: &Value) -> Option<Reference> {
    let root = Field::root(pool);
    let reference = root.get(REFERENCE);
    if !reference.exists() {
        let name = root.get("spec.providerRef.name").text()?;
        return Some(Reference::new(AWS_NODE_TEMPLATE.name, name));
    }

    let kind = reference.get("kind").shown();
    let name = reference.get("name").text()?;
    Some(meant_by_node_pool(Reference::new(&kind, name)))
}

/// The class that a reference of a NodePool, or of one of its claims, leads to.
pub fn meant_by_node_pool(written: Reference) -> Reference {
    match kind_meant(&written.kind) {
        Some(kind) => Reference::new(kind.name, &written.name),
        None => written,
    }
}

/// A reference of a Provisioner always leads to an AWSNodeTemplate, whatever kind it has.
pub fn meant_by_provisioner(written: Reference) -> Reference {
    Reference::new(AWS_NODE_TEMPLATE.name, &written.name)
}

/// It is `None` for the class of a provider that we do not know, such as `KWOKNodeClass`.
fn kind_meant(written: &str) -> Option<&'static TemplateKind> {
    let written = written.to_lowercase();
    let is_of_azure = written.starts_with("aks") || written.starts_with("azure");
    let is_of_aws = written.starts_with("ec2") || written.starts_with("aws");

    if is_of_azure {
        Some(&AKS_NODE_CLASS)
    } else if written == "nodeclass" {
        Some(&AUTO_MODE_CLASS)
    } else if written.ends_with("nodeclass") && !is_of_aws {
        None
    } else {
        Some(&EC2_NODE_CLASS)
    }
}

/// A part of a pool's reference that is not exactly that of the class which it means.
pub struct Mismatch<'a> {
    /// The reference's `kind` or `group`.
    pub field: Field<'a>,
    expected: &'static str,
}

impl<'a> Mismatch<'a> {
    pub fn of_pool(pool: &'a Value) -> Option<Self> {
        let reference = Field::root(pool).get(REFERENCE);
        let kind = reference.get("kind");
        let group = reference.get("group");
        let meant = kind_meant(kind.text()?)?;

        // Other providers call their class NodeClass too.
        if meant.name == AUTO_MODE_CLASS.name && group.text() != Some(meant.group()) {
            return None;
        }
        Self::of_field(kind, meant.name).or(Self::of_field(group, meant.group()))
    }

    fn of_field(field: Field<'a>, expected: &'static str) -> Option<Self> {
        if field.text()? == expected {
            return None;
        }
        Some(Self { field, expected })
    }

    /// What follows from it, as the rest of a sentence that begins with the field.
    pub fn consequence(&self) -> String {
        format!(
            "should be {}. Karpenter 1.1 and later ignore this pool: they launch nothing in it, \
             and replace none of its nodes. Earlier releases find its class by the name alone",
            self.expected
        )
    }
}

/// Whether Karpenter acts on a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Managed,
    Ignored,
    /// It depends on Karpenter's release, which is not known.
    Doubtful,
}

impl Standing {
    pub fn of_pool(pool: &Value, karpenter: Option<Version>) -> Self {
        // No strict release serves the beta API.
        if Mismatch::of_pool(pool).is_none() || manifest::version(pool) != "v1" {
            return Self::Managed;
        }

        match karpenter {
            Some(release) if release >= FIRST_STRICT_RELEASE => Self::Ignored,
            Some(_) => Self::Managed,
            None => Self::Doubtful,
        }
    }
}
