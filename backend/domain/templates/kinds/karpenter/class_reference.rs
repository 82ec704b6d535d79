//! Which class a pool or claim means.
//!
//! Up to 1.0 Karpenter finds the class by its name alone, among those of its own cloud. From 1.1 it ignores a pool
//! whose reference does not have exactly the class's group and kind.

use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::templates::check::Findings;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::karpenter::aks_node_class::AKS_NODE_CLASS;
use crate::domain::templates::kinds::karpenter::auto_mode_class::AUTO_MODE_CLASS;
use crate::domain::templates::kinds::karpenter::aws_node_template::AWS_NODE_TEMPLATE;
use crate::domain::templates::kinds::karpenter::ec2_node_class::EC2_NODE_CLASS;

const REFERENCE: &str = "spec.template.spec.nodeClassRef";
const FIRST_STRICT_RELEASE: Version = Version(1, 1, 0);

/// The class that a pool names.
pub fn class_of(pool: &Value) -> Option<Reference> {
    let root = Field::root(pool);
    let class = root.get(REFERENCE);
    if !class.exists() {
        return Some(Reference::new(
            AWS_NODE_TEMPLATE.name,
            root.get("spec.providerRef.name").text()?,
        ));
    }
    let written = Reference::new(&class.get("kind").shown(), class.get("name").text()?);
    Some(class_meant("NodePool", written))
}

/// The class that a reference leads to, for a pool of the given kind or for one of its claims.
pub fn class_meant(pool_kind: &str, written: Reference) -> Reference {
    let kind = if pool_kind == "Provisioner" {
        Some(&AWS_NODE_TEMPLATE)
    } else {
        kind_meant(&written.kind)
    };
    match kind {
        Some(kind) => Reference::new(kind.name, &written.name),
        None => written,
    }
}

/// `None` for the class of a provider that nodeledger does not know, such as `KWOKNodeClass`.
fn kind_meant(written: &str) -> Option<&'static TemplateKind> {
    let written = written.to_lowercase();
    if written.starts_with("aks") || written.starts_with("azure") {
        Some(&AKS_NODE_CLASS)
    } else if written == "nodeclass" {
        Some(&AUTO_MODE_CLASS)
    } else if written.starts_with("ec2")
        || written.starts_with("aws")
        || !written.ends_with("nodeclass")
    {
        Some(&EC2_NODE_CLASS)
    } else {
        None
    }
}

/// A part of a pool's reference that is not exactly that of the class which it means.
pub struct Mismatch<'a> {
    pub field: Field<'a>,
    expected: &'static str,
}

impl<'a> Mismatch<'a> {
    pub fn of_pool(pool: &'a Value) -> Option<Self> {
        let class = Field::root(pool).get(REFERENCE);
        let meant = kind_meant(class.get("kind").text()?)?;
        let parts = [
            Self {
                field: class.get("kind"),
                expected: meant.name,
            },
            Self {
                field: class.get("group"),
                expected: meant.group(),
            },
        ];
        // Other providers call their class NodeClass too.
        let is_foreign =
            meant.name == AUTO_MODE_CLASS.name && class.get("group").text() != Some(meant.group());
        if is_foreign {
            return None;
        }
        parts.into_iter().find(|part| {
            part.field
                .text()
                .is_some_and(|written| written != part.expected)
        })
    }

    /// What follows from it, as the rest of a sentence that begins with the field.
    pub fn consequence(&self) -> String {
        format!(
            "should be {}. Karpenter 1.1 and later ignore this pool: they launch nothing in it, and replace none of \
             its nodes. Earlier releases find its class by the name alone",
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

pub fn check(pool: &Value, findings: &mut Findings) {
    if let Some(mismatch) = Mismatch::of_pool(pool) {
        findings.warn(&mismatch.field, mismatch.consequence());
    }
}
