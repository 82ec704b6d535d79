//! Findings and other sentences about a template, without the secrets that they may quote.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::manifest::HIDDEN;
use crate::domain::templates::document::Source;
use crate::domain::templates::kinds;
use crate::domain::templates::visibility::credentials::{is_field_name, is_plain};
use crate::domain::templates::visibility::masking::{hide, secrets};

/// How the messages begin that state a rule, and quote nothing of the value that breaks it.
const RULES: [&str; 8] = [
    "must ",
    "may have at most",
    "is required",
    "is not a field",
    "is not a variable",
    "seems to hold",
    "had a secret",
    "was exported",
];
const WITHHELD: &str = "has a fault whose details are hidden from viewers";
/// A shorter text is in many a sentence by chance.
const SHORTEST_QUOTE: usize = 6;

/// Takes the secrets of some templates out of what is said about them.
#[derive(Default)]
pub struct Censor {
    /// The fields that hold secrets, each in the form of [`steps`].
    fields: BTreeSet<String>,
    /// The secrets' texts.
    quotes: BTreeSet<String>,
    /// Whether the text could not be read, so that any part of it may be a secret.
    is_unreadable: bool,
}

impl Censor {
    pub fn new<'a>(text: &str, manifests: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut censor = Self::default();
        match Source::read(text) {
            Ok(source) => source
                .documents
                .iter()
                .for_each(|document| censor.learn(&document.value)),
            Err(_) => censor.is_unreadable = true,
        }
        manifests
            .into_iter()
            .for_each(|manifest| censor.learn(manifest));
        censor
    }

    fn learn(&mut self, manifest: &Value) {
        let Some(kind) = manifest["kind"].as_str().and_then(kinds::named) else {
            return;
        };
        let mut quotes = BTreeSet::new();
        for secret in secrets(manifest) {
            self.fields.insert(steps(&kind.field_name(&secret.path)));
            collect_texts(&secret.value, &mut quotes);
        }
        // An annotation may well repeat the template's name.
        let mut shown = BTreeSet::new();
        collect_texts(&hide(manifest), &mut shown);
        self.quotes.extend(quotes.difference(&shown).cloned());
    }

    pub fn has_secrets(&self) -> bool {
        self.is_unreadable || !self.fields.is_empty()
    }

    pub fn finding(&self, finding: &mut Invalid) {
        let shown_field = finding.field.as_deref().map(|field| self.sentence(field));
        let has_secret_key = shown_field != finding.field;
        let is_about_secret = has_secret_key
            || finding
                .field
                .as_deref()
                .is_some_and(|field| self.covers(field));
        if self.is_unreadable {
            finding.message = cut(&finding.message, &[':', '"']);
        } else if is_about_secret && !RULES.iter().any(|rule| finding.message.starts_with(rule)) {
            finding.message = WITHHELD.to_owned();
        } else if finding.message.contains("dry run") {
            finding.message = self.cluster_says(&finding.message);
        }
        finding.message = self.sentence(&finding.message);
        finding.field = shown_field;
    }

    /// A cluster may quote any part of an object. Its words follow the first colon of ours.
    pub fn cluster_says(&self, message: &str) -> String {
        if self.has_secrets() {
            cut(message, &[':'])
        } else {
            message.to_owned()
        }
    }

    /// Takes quoted secrets out of every text of a reply. Ids, times and the words of vocabularies are left alone.
    pub fn reply(&self, reply: &mut Value) {
        match reply {
            Value::String(text) if !is_plain(text) || text.contains([' ', '[']) => {
                *text = self.sentence(text)
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.reply(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.reply(field)),
            _ => {}
        }
    }

    fn sentence(&self, sentence: &str) -> String {
        let mut quoted: Vec<_> = self
            .quotes
            .iter()
            .filter(|quote| sentence.contains(quote.as_str()))
            .collect();
        // One secret can be part of another.
        quoted.sort_by_key(|quote| std::cmp::Reverse(quote.len()));
        let censored = quoted.iter().fold(sentence.to_owned(), |sentence, quote| {
            sentence.replace(*quote, HIDDEN)
        });
        censored.replace('\0', " ")
    }

    /// Whether a field is a secret, or lies within one.
    fn covers(&self, field: &str) -> bool {
        let field = steps(field);
        field
            .match_indices('.')
            .any(|(end, _)| self.fields.contains(&field[..=end]))
    }
}

/// `tags['a'][0]` as `tags.a.0.`, since a key can be written in two ways.
fn steps(field: &str) -> String {
    let steps = field
        .split(['.', '[', ']', '\''])
        .filter(|step| !step.is_empty());
    steps.map(|step| format!("{step}.")).collect()
}

fn collect_texts(value: &Value, texts: &mut BTreeSet<String>) {
    let mut add = |text: &str| {
        if text.len() >= SHORTEST_QUOTE {
            texts.insert(text.to_owned());
        }
    };
    match value {
        Value::String(text) => add(text),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(fields) => {
            fields
                .keys()
                .filter(|key| !is_field_name(key))
                .for_each(|key| add(key));
            fields
                .values()
                .for_each(|field| collect_texts(field, texts));
        }
        _ => {}
    }
}

fn cut(message: &str, marks: &[char]) -> String {
    match message.split_once(marks) {
        Some((own_words, _)) => format!("{} {HIDDEN}", own_words.trim_end()),
        None => message.to_owned(),
    }
}
