//! Cuts the texts of templates down to what a reader may see.

use crate::domain::access::scope::Scope;
use crate::domain::templates::view::Withheld;
use crate::domain::templates::visibility::text::hide_text;

/// The whole text for an editor, and the text without its secrets for a viewer.
pub fn readable_text(scope: &Scope, source: String) -> String {
    if scope.sees_secrets() {
        source
    } else {
        hide_text(&source)
    }
}

/// Takes the secrets out of a reply's text, unless the reader may see them, and notes that it did.
pub fn screen(scope: &Scope, source: &mut String, withheld: &mut Option<Withheld>) {
    if scope.sees_secrets() {
        return;
    }
    let shown = hide_text(source);
    if shown != *source || withheld.is_some() {
        *source = shown;
        *withheld = Some(Withheld::Role);
    }
}
