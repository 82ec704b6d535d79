//! Types for the fields of watched objects, which read a malformed value as an absent one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::domain::base::text::clean;
use crate::domain::base::time::{self, Time};

const MAX_MESSAGE_LENGTH: usize = 2_000;
const MAX_NAME_LENGTH: usize = 400;

/// For `deserialize_with`: a value of the wrong type reads as the default value.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(serde_json::from_value(value).unwrap_or_default())
}

/// Free text, cleaned and cut so that it is fit to store. Empty text is absent.
#[derive(Default)]
pub struct Text(Option<String>);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text: String = lenient(deserializer)?;
        if text.is_empty() {
            return Ok(Self(None));
        }
        Ok(Self(Some(clean(&text, MAX_MESSAGE_LENGTH))))
    }
}

impl Text {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// The text at its full length, for a message.
    pub fn long(self) -> Option<String> {
        self.0
    }

    /// The text cut shorter, for a name or an id, which must fit in a database index.
    pub fn short(self) -> Option<String> {
        self.0.map(|text| clean(&text, MAX_NAME_LENGTH))
    }
}

/// A short text in a field whose type the API server checks. Unlike [`Text`], it must be a string,
/// so that a wrong type in a user's file is an error.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub struct Word(pub String);

impl From<String> for Word {
    fn from(text: String) -> Self {
        Self(clean(&text, MAX_NAME_LENGTH))
    }
}

impl Word {
    pub fn is(&self, text: &str) -> bool {
        self.0 == text
    }

    pub fn unless_empty(self) -> Option<String> {
        if self.0.is_empty() {
            None
        } else {
            Some(self.0)
        }
    }

    pub fn all(words: Vec<Self>) -> Vec<String> {
        words.into_iter().map(|word| word.0).collect()
    }
}

/// A time. One that is not plausible is absent.
#[derive(Clone, Copy, Default)]
pub struct Timestamp(Option<Time>);

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parsed: Option<Time> = lenient(deserializer)?;
        Ok(Self(parsed.and_then(time::plausible)))
    }
}

impl Timestamp {
    pub fn get(self) -> Option<Time> {
        self.0
    }
}
