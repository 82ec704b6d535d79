//! Makes the text of a template that viewers see.
//!
//! A text with anything to hide is written anew from its harmless values. That leaves out its
//! comments, its anchors, its other documents and its other Terraform blocks.

use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::file;
use crate::domain::templates::visibility::credentials::text_holds_credential;
use crate::domain::templates::visibility::masking::{hide, secrets};
use crate::domain::templates::visibility::words::says_no_more_than;

/// The first line of a text that lacks something which it needs to work.
const INCOMPLETE: &str = "# Do not apply this copy: parts of it are hidden.\n";

/// A text as viewers see it. Nothing is shown of one that cannot be read.
pub fn hide_text(text: &str) -> String {
    let Ok(Source { documents, .. }) = Source::read(text) else {
        return INCOMPLETE.to_owned();
    };

    let shown_documents: Vec<_> = documents
        .iter()
        .map(|document| file::write_anew(document, &hide(&document.value)))
        .collect();
    let shown = shown_documents.join("---\n");

    let has_secrets = documents.iter().any(has_secrets);
    if !has_secrets && says_no_more_than(text, &shown) {
        return text.to_owned();
    }

    // Terraform needs its other blocks, such as the provider's.
    let is_terraform = documents
        .iter()
        .any(|document| document.kind.is_terraform());
    let lacks_blocks = is_terraform && !says_no_more_than(&without_comments(text), &shown);
    if has_secrets || lacks_blocks || is_incomplete(text) {
        format!("{INCOMPLETE}{shown}")
    } else {
        shown
    }
}

/// Whether [`hide_text`] took something out of this text that it needs to work.
pub fn is_incomplete(text: &str) -> bool {
    text.starts_with(INCOMPLETE)
}

/// Names what keeps a text from being stored in clear, for an installation that has no key.
///
/// Ordinary comments do not.
pub fn first_secret(text: &str) -> Option<String> {
    let Ok(source) = Source::read(text) else {
        return Some("a part that cannot be read".to_owned());
    };

    for document in &source.documents {
        if let Some(secret) = secrets(&document.value).first() {
            return Some(document.kind.field_name(&secret.path));
        }
    }
    if !source.skipped.is_empty() {
        return Some("a document of another kind".to_owned());
    }
    if is_incomplete(&hide_text(text)) {
        return Some("blocks other than modules".to_owned());
    }
    if text_holds_credential(text) {
        return Some("a comment that looks like a credential".to_owned());
    }
    None
}

fn has_secrets(document: &Document) -> bool {
    !secrets(&document.value).is_empty()
}

fn without_comments(terraform: &str) -> String {
    let lines: Vec<_> = terraform
        .lines()
        .filter_map(|line| line.split('#').next())
        .collect();
    lines.join("\n")
}
