//! Writes templates as texts, each in the syntax of its kind, and decides what may be stored.

use serde_json::Value;

use crate::domain::manifests::{hcl, yaml};
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::kind::Layout;
use crate::domain::templates::kinds::{self, KINDS};
use crate::domain::templates::syntax::{self, Syntax};

const NOT_KEPT: &str = "# The text was not kept: it could not be read, and may hold a password.\n";

/// Writes a manifest as text for a diff. Of a file it writes only the `spec`.
pub fn emit(manifest: &Value) -> String {
    match kinds::of_manifest(manifest) {
        Some(kind) if kind.is_terraform() => hcl::emit(&manifest["spec"]),
        Some(kind) if kind.file().is_some() => yaml::write::emit(&manifest["spec"]),
        _ => yaml::write::emit(manifest),
    }
}

/// Writes `manifest` in a document's syntax, with nothing else of the document's own text.
pub fn write_anew(document: &Document, manifest: &Value) -> String {
    let Some(file) = document.kind.file() else {
        return emit(manifest);
    };

    match file.layout {
        Layout::Bare if file.syntax == Syntax::Toml => syntax::write_toml(&manifest["spec"]),
        Layout::Bare => emit(manifest),
        Layout::Manifest { tool_kinds } => {
            let mut content = manifest.clone();
            content["kind"] = tool_kind(&document.text, tool_kinds).into();
            yaml::write::emit(&content)
        }
    }
}

/// The `kind` that a file's text has, if its tool accepts that one, and else the usual one.
fn tool_kind(text: &str, accepted: &[&'static str]) -> &'static str {
    let typed = syntax::last_yaml_document(text).unwrap_or_default();
    let known = accepted.iter().find(|kind| typed["kind"] == **kind);
    known.unwrap_or(&accepted[0])
}

/// What may be stored of a text.
///
/// Reading takes the passwords out of some kinds of file. Where that cannot be done, and the text
/// may hold a password, none of it is kept.
pub fn storable(text: &str) -> String {
    let source = Source::read(text);
    if let Ok(source) = &source
        && let [only] = source.documents.as_slice()
        && only.kind.file().is_some()
    {
        return only.text.clone();
    }

    let removals = KINDS
        .iter()
        .filter_map(|kind| kind.file()?.secret_removal.as_ref());
    for removal in removals {
        let may_hold_file = source.is_err() || text.contains(removal.marker);
        if may_hold_file && text.lines().any(removal.may_hold_secret) {
            return NOT_KEPT.to_owned();
        }
    }
    text.to_owned()
}
