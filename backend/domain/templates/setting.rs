//! The effective values of a template: what its nodes get, whether it says so or not.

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

/// Makes the settings that are shown under one heading.
#[derive(Clone, Copy)]
pub struct SettingGroup<'a>(pub &'a str);

impl SettingGroup<'_> {
    /// A value that the template gives.
    pub fn written(self, name: &str, value: impl Into<String>) -> Setting {
        let Self(heading) = self;
        Setting {
            group: heading.to_owned(),
            name: name.to_owned(),
            value: value.into(),
            default: false,
        }
    }

    /// A value that the provisioner gives, since the template does not.
    pub fn by_default(self, name: &str, value: impl Into<String>) -> Setting {
        Setting {
            default: true,
            ..self.written(name, value)
        }
    }

    /// A field's value, or `default` if the field is absent.
    pub fn field_or(self, name: &str, field: &Field, default: &str) -> Setting {
        if field.exists() {
            self.written(name, field.shown())
        } else {
            self.by_default(name, default)
        }
    }

    /// Like [`field_or`](Self::field_or) for a field below `parent`, which is named by its key.
    pub fn key_or(self, parent: &Field, key: &str, default: &str) -> Setting {
        self.field_or(key, &parent.get(key), default)
    }

    /// One setting for each entry of a map.
    pub fn entries(self, map: &Field) -> Vec<Setting> {
        let entries = map.entries();
        entries
            .iter()
            .map(|(key, value)| self.field_or(key, value, ""))
            .collect()
    }
}
