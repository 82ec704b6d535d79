//! The subnets, security groups and images that the selectors of a class come to.
//!
//! They are read from a live object's status, or asked of the cloud for a preview.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a class's selectors select. Null is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Resolved {
    pub subnets: Option<Vec<Selected>>,
    pub security_groups: Option<Vec<Selected>>,
    pub images: Option<Vec<Selected>>,
    /// The architectures of those images, such as `amd64`. Only a status has them.
    pub architectures: Option<Vec<String>>,
}

/// A subnet, security group or image.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
pub struct Selected {
    pub id: String,
    pub name: Option<String>,
    /// Only a subnet has one.
    pub zone: Option<String>,
}

/// The subnets, the security groups or the images that are selected.
pub struct SelectedGroup<'a> {
    pub title: &'static str,
    pub selected: &'a [Selected],
}

impl Resolved {
    /// The lists that are known.
    pub fn groups(&self) -> Vec<SelectedGroup<'_>> {
        let mut groups = Vec::new();
        if let Some(subnets) = self.subnets.as_deref() {
            groups.push(SelectedGroup {
                title: "Subnets",
                selected: subnets,
            });
        }
        if let Some(security_groups) = self.security_groups.as_deref() {
            groups.push(SelectedGroup {
                title: "Security groups",
                selected: security_groups,
            });
        }
        if let Some(images) = self.images.as_deref() {
            groups.push(SelectedGroup {
                title: "Images",
                selected: images,
            });
        }
        groups
    }
}
