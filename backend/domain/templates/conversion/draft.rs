//! A manifest that is being converted, with the notes and refusals about it.
//!
//! The methods take fields as names with dots between them, such as `spec.weight`.

use std::fmt::Display;

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::field::{FieldPath, is_blank};
use crate::domain::manifests::manifest;
use crate::domain::templates::document::Document;

pub struct Draft<'a> {
    /// The template that the user gave. Notes and refusals point at its fields and lines.
    pub input: &'a Document,
    pub manifest: Value,
    /// What was changed.
    pub notes: Vec<Invalid>,
    /// Why the template cannot be converted.
    pub refusals: Vec<Invalid>,
}

impl<'a> Draft<'a> {
    /// Begins with a template as it is, without its status and bookkeeping.
    pub fn new(input: &'a Document) -> Self {
        Self::derived_from(input, manifest::clean(&input.value))
    }

    /// Begins a further manifest that a template gives rise to.
    pub fn derived_from(input: &'a Document, manifest: Value) -> Self {
        Self {
            input,
            manifest,
            notes: Vec::new(),
            refusals: Vec::new(),
        }
    }

    /// Whether the manifest has this kind and API version by now.
    pub fn is(&self, kind: &str, version: &str) -> bool {
        self.manifest["kind"] == kind && manifest::version(&self.manifest) == version
    }

    pub fn is_beta_pool(&self) -> bool {
        self.is("NodePool", "v1beta1")
    }

    /// Whether the user gave a Provisioner, whose fields the notes must then name.
    pub fn was_provisioner(&self) -> bool {
        self.input.kind.name == "Provisioner"
    }

    pub fn name(&self) -> &str {
        self.get("metadata.name").as_str().unwrap_or_default()
    }

    /// A field's value, which is null if the field is absent.
    pub fn get(&self, field: &str) -> &Value {
        let pointer = FieldPath::of(field).pointer();
        self.manifest.pointer(&pointer).unwrap_or(&Value::Null)
    }

    pub fn get_mut(&mut self, field: &str) -> Option<&mut Value> {
        self.manifest.pointer_mut(&FieldPath::of(field).pointer())
    }

    pub fn set(&mut self, field: &str, value: impl Into<Value>) {
        FieldPath::of(field).set(&mut self.manifest, Some(value.into()));
    }

    /// Removes a field, and returns its value unless that is an empty map or list.
    pub fn take(&mut self, field: &str) -> Option<Value> {
        self.take_even_if_empty(field)
            .filter(|value| !is_blank(value))
    }

    /// Removes a field, and returns its value.
    pub fn take_even_if_empty(&mut self, field: &str) -> Option<Value> {
        let value = self.get(field).clone();
        FieldPath::of(field).set(&mut self.manifest, None);
        if value.is_null() { None } else { Some(value) }
    }

    /// Moves a field, also an empty one, and notes that.
    pub fn move_field(&mut self, from: &str, to: &str) {
        if let Some(value) = self.take_even_if_empty(from) {
            self.set(to, value);
            self.note(from, format!("moved to {to}"));
        }
    }

    pub fn note(&mut self, field: &str, message: impl Display) {
        self.notes.push(self.remark(&FieldPath::of(field), message));
    }

    pub fn refuse(&mut self, field: &str, message: impl Display) {
        self.refusals
            .push(self.remark(&FieldPath::of(field), message));
    }

    /// Makes a message about a field of the input, which says which template is meant.
    pub fn remark(&self, field: &FieldPath, message: impl Display) -> Invalid {
        self.input
            .at(field, format!("{message} ({})", self.input.title()))
    }
}
