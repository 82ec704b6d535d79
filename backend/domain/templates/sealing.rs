//! The forms in which templates are stored: what viewers may see in clear, and the whole encrypted beside it.

use serde::{Deserialize, Serialize};

use crate::domain::templates::view::Withheld;

/// A revision's text, ready to be stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StoredText {
    pub in_clear: String,
    /// The whole text, encrypted, if `in_clear` lacks something.
    pub sealed: Option<Vec<u8>>,
    /// Why `in_clear` lacks something.
    pub withheld: Option<Withheld>,
    /// Whether `in_clear` has only what viewers may see. A start with a key seals the texts that have more.
    pub is_screened: bool,
}

impl StoredText {
    pub fn unscreened(text: &str) -> Self {
        Self {
            in_clear: text.to_owned(),
            ..Self::default()
        }
    }
}

/// What a live object carries once its manifest is masked. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Sealing {
    /// Tells the key that made the manifest's fingerprints from others. Those of two keys cannot be compared.
    pub key_id: String,
    /// The whole object as JSON, encrypted, in Base64. `None` if it has no secrets, or there is no key.
    pub whole: Option<String>,
    /// The text for its revision, should it turn out to be a new one.
    #[serde(skip)]
    pub text: StoredText,
}
