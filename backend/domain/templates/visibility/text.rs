//! Texts for viewers. A text with anything to hide is written anew from its harmless values, so that its comments,
//! anchors, other documents and other Terraform blocks are left out.

use std::collections::HashSet;

use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::file::{self, Syntax};
use crate::domain::templates::visibility::credentials::text_holds_credential;
use crate::domain::templates::visibility::masking::{hide, secrets};

/// The first line of a text that lacks something which it needs to work.
const INCOMPLETE: &str = "# Do not apply this copy: parts of it are hidden.\n";

/// A text as viewers see it. Nothing is shown of one that cannot be read.
pub fn hide_text(text: &str) -> String {
    let Ok(source) = Source::read(text) else {
        return INCOMPLETE.to_owned();
    };
    let written: Vec<_> = source
        .documents
        .iter()
        .map(|document| file::write(document, &hide(&document.value)))
        .collect();
    let shown = written.join("---\n");
    let has_secrets = source.documents.iter().any(has_secrets);
    if !has_secrets && says_no_more_than(text, &shown) {
        return text.to_owned();
    }
    // Terraform needs its other blocks, such as the provider's.
    let is_terraform = |document: &Document| {
        document
            .kind
            .file()
            .is_some_and(|file| file.syntax == Syntax::Hcl)
    };
    let lacks_blocks = source.documents.iter().any(is_terraform)
        && !says_no_more_than(&without_comments(text), &shown);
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

/// What keeps a text from being stored in clear, for an installation that has no key. Ordinary comments do not.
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
    text_holds_credential(text).then(|| "a comment that looks like a credential".to_owned())
}

fn has_secrets(document: &Document) -> bool {
    !secrets(&document.value).is_empty()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// Whether every word of a text is also in `shown`, so that only their layout differs.
pub(super) fn says_no_more_than(text: &str, shown: &str) -> bool {
    let known: HashSet<_> = words(shown).collect();
    words(text).all(|word| known.contains(word))
}

fn without_comments(terraform: &str) -> String {
    let lines = terraform.lines().filter_map(|line| line.split('#').next());
    lines.collect::<Vec<_>>().join("\n")
}
