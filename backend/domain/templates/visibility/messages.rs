//! Takes the secrets of a template out of findings and other sentences that may quote them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::manifest::HIDDEN;
use crate::domain::templates::document::Source;
use crate::domain::templates::kinds;
use crate::domain::templates::visibility::credentials::{is_field_name, is_plain};
use crate::domain::templates::visibility::masking::{hide, secrets};

/// How the messages begin that state a rule, and quote nothing of the value that breaks it.
const RULE_OPENINGS: [&str; 8] = [
    "must ",
    "may have at most",
    "is required",
    "is not a field",
    "is not a variable",
    "seems to hold",
    "had a secret",
    "was exported",
];
const DETAILS_HIDDEN: &str = "has a fault whose details are hidden from viewers";
/// A shorter text is in many a sentence by chance.
const SHORTEST_QUOTE: usize = 6;

/// Knows the secrets of some templates, and takes them out of what is said about those.
#[derive(Default)]
pub struct Censor {
    /// The fields that hold secrets, each as [`normalized`] writes it.
    secret_fields: BTreeSet<String>,
    secret_texts: BTreeSet<String>,
    /// Whether the text could not be read, so that any part of it may be a secret.
    is_unreadable: bool,
}

impl Censor {
    /// Learns the secrets of a text, and of any other manifests that the sentences are about.
    pub fn new<'a>(text: &str, manifests: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut censor = Self::default();
        match Source::read(text) {
            Ok(source) => {
                for document in &source.documents {
                    censor.learn(&document.value);
                }
            }
            Err(_) => censor.is_unreadable = true,
        }

        for manifest in manifests {
            censor.learn(manifest);
        }
        censor
    }

    fn learn(&mut self, manifest: &Value) {
        let Some(kind) = kinds::of_manifest(manifest) else {
            return;
        };

        let mut hidden_texts = BTreeSet::new();
        for secret in secrets(manifest) {
            self.secret_fields
                .insert(normalized(&kind.field_name(&secret.path)));
            collect_texts(&secret.value, &mut hidden_texts);
        }

        // A text that viewers see elsewhere is no secret. An annotation may well repeat the name.
        let mut shown_texts = BTreeSet::new();
        collect_texts(&hide(manifest), &mut shown_texts);
        self.secret_texts
            .extend(hidden_texts.difference(&shown_texts).cloned());
    }

    pub fn has_secrets(&self) -> bool {
        self.is_unreadable || !self.secret_fields.is_empty()
    }

    /// Takes the secrets out of the field and the message of an error or a warning.
    pub fn finding(&self, finding: &mut Invalid) {
        let mut is_about_secret = false;
        if let Some(field) = &mut finding.field {
            let shown_field = self.without_secret_texts(field);
            is_about_secret = shown_field != *field || self.is_within_secret(field);
            *field = shown_field;
        }

        let message = &mut finding.message;
        let states_rule = RULE_OPENINGS
            .iter()
            .any(|opening| message.starts_with(opening));
        if self.is_unreadable {
            *message = hide_from_first(&[':', '"'], message);
        } else if is_about_secret && !states_rule {
            *message = DETAILS_HIDDEN.to_owned();
        } else if message.contains("dry run") {
            *message = self.cluster_says(message);
        }
        *message = self.without_secret_texts(message);
    }

    /// Hides a cluster's words, which follow the first colon, and may quote any part of an object.
    pub fn cluster_says(&self, message: &str) -> String {
        if self.has_secrets() {
            hide_from_first(&[':'], message)
        } else {
            message.to_owned()
        }
    }

    /// Takes quoted secrets out of every text of a reply.
    pub fn reply(&self, reply: &mut Value) {
        match reply {
            Value::String(text) => {
                // Ids, times and the words of vocabularies must stay as they are.
                let is_one_word = is_plain(text) && !text.contains([' ', '[']);
                if !is_one_word {
                    *text = self.without_secret_texts(text);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.reply(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.reply(field);
                }
            }
            _ => {}
        }
    }

    fn without_secret_texts(&self, sentence: &str) -> String {
        let mut quoted: Vec<_> = self
            .secret_texts
            .iter()
            .filter(|secret| sentence.contains(secret.as_str()))
            .collect();
        // The longest goes first, since one secret can be part of another.
        quoted.sort_by_key(|secret| Reverse(secret.len()));

        let mut censored = sentence.to_owned();
        for secret in quoted {
            censored = censored.replace(secret, HIDDEN);
        }
        censored.replace('\0', " ")
    }

    /// Whether a field is a secret, or lies within one.
    fn is_within_secret(&self, field: &str) -> bool {
        let field = normalized(field);
        let mut prefixes = field.match_indices('.').map(|(dot, _)| &field[..=dot]);
        prefixes.any(|prefix| self.secret_fields.contains(prefix))
    }
}

/// Writes `tags['a'][0]` as `tags.a.0.`, since a key can be written in two ways.
fn normalized(field: &str) -> String {
    let steps = field
        .split(['.', '[', ']', '\''])
        .filter(|step| !step.is_empty());
    steps.map(|step| format!("{step}.")).collect()
}

/// Collects what a sentence could quote of a value: its texts, and the keys that name no field.
fn collect_texts(value: &Value, texts: &mut BTreeSet<String>) {
    match value {
        Value::String(text) if text.len() >= SHORTEST_QUOTE => {
            texts.insert(text.clone());
        }
        Value::Array(items) => {
            for item in items {
                collect_texts(item, texts);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                if key.len() >= SHORTEST_QUOTE && !is_field_name(key) {
                    texts.insert(key.clone());
                }
                collect_texts(field, texts);
            }
        }
        _ => {}
    }
}

/// Keeps a message up to the first of some characters, and hides the rest.
fn hide_from_first(characters: &[char], message: &str) -> String {
    match message.split_once(characters) {
        Some((our_words, _)) => format!("{} {HIDDEN}", our_words.trim_end()),
        None => message.to_owned(),
    }
}
