//! The forms in which templates are stored.
//!
//! What viewers may see is stored in clear. A template that has more is *sealed*: the whole of it
//! is encrypted, and stored beside the clear part.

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
    /// Whether `in_clear` has only what viewers may see. When the server starts with a key, it
    /// seals the texts that have more.
    pub is_screened: bool,
}

impl StoredText {
    /// A text that is stored as it is, without a search for secrets.
    pub fn unscreened(text: &str) -> Self {
        Self {
            in_clear: text.to_owned(),
            ..Self::default()
        }
    }
}

/// What a live object carries once its manifest is masked.
///
/// It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Sealing {
    /// Identifies the key that made the fingerprints. Those of two keys cannot be compared.
    pub key_id: String,
    /// The whole object as JSON, encrypted, in Base64. It is `None` without secrets or a key.
    pub whole: Option<String>,
    /// The text for the object's revision, should it turn out to be a new one.
    #[serde(skip)]
    pub text: StoredText,
}
