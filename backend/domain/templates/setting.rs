//! The effective values of a template.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::manifests::field::Field;

/// Something that a node gets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Setting {
    #[schema(example = "Instance tags")]
    pub group: String,
    pub name: String,
    pub value: String,
    /// Whether it comes from the provisioner, and not from the template.
    pub default: bool,
}

impl Setting {
    pub fn new(group: &str, name: &str, value: impl Into<String>, default: bool) -> Self {
        Self {
            group: group.to_owned(),
            name: name.to_owned(),
            value: value.into(),
            default,
        }
    }

    /// A field's value, or else `fallback`.
    pub fn of(group: &str, name: &str, field: &Field, fallback: &str) -> Self {
        Self::new(
            group,
            name,
            if field.exists() {
                field.shown()
            } else {
                fallback.to_owned()
            },
            !field.exists(),
        )
    }
}
