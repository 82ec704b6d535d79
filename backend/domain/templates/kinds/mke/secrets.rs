//! Taking passwords and keys out of MKE's files, before anything is stored.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::provisioner::Provisioner;
use crate::domain::manifests::manifest::HIDDEN;
use crate::domain::manifests::toml;
use crate::domain::manifests::yaml::{read, write};
use crate::domain::templates::document::Document;

/// Marks a secret's place until it has a variable. Texts that earlier releases stored still have it.
const REMOVED: &str = "(removed)";
/// How the variables begin that take the place of secrets.
const PREFIX: &str = "SECRET";

const WORDS: &str = r"pass(?:word|wd|phrase)|[_-]pass\b|pwd|secret|token|credential|private_?key|key_?data|access_?key|api_?key";
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?i){WORDS}|^(.*_)?key$|^license$|^auth$")).expect("a valid pattern")
});
/// In a flag, a command or a comment.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r#"(?i)(--[\w-]*(?:{WORDS}|license|-key)[= ]+|\blogin\b.*?\s-p\s*|\s(?:-u|--user)\s+[^\s:]+:|\w*(?:{WORDS})\w*["']?\s*[:=]\s*)("[^"]*"|'[^']*'|\S+)"#
    ))
    .expect("a valid pattern")
});
static USER_INFO: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(://[^/\s:@]+:)([^/\s]+)@").expect("a valid pattern"));
/// A proxy's address needs no scheme.
static BARE_USER_INFO: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"((?:^|=)[^/\s:@=]+:)([^/\s]+)@").expect("a valid pattern"));
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----")
        .expect("a valid pattern")
});
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\$(\{\w+\}|[A-Z]+(_[A-Z0-9]+)+)$").expect("a valid pattern"));
static OWN_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"\$\{{{PREFIX}\w*\}}")).expect("a valid pattern"));
static WORD_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("([a-z])([A-Z])").expect("a valid pattern"));
static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(^|\s)#.*$").expect("a valid pattern"));

pub fn speaks_of_secret(line: &str) -> bool {
    ASSIGNMENT.is_match(line) || line.contains("PRIVATE KEY")
}

/// Launchpad fills in `${NAME}` from the environment.
fn is_harmless(text: &str) -> bool {
    let text = text.trim_matches(['"', '\'']);
    text.is_empty() || text == REMOVED || text == HIDDEN || VARIABLE.is_match(text)
}

fn without_assignments(text: &str) -> String {
    let keep = |found: &regex::Captures, tail: &str| {
        if is_harmless(&found[2]) {
            found[0].to_owned()
        } else {
            format!("{}{REMOVED}{tail}", &found[1])
        }
    };
    let text = ASSIGNMENT.replace_all(text, |found: &regex::Captures| keep(found, ""));
    USER_INFO
        .replace_all(&text, |found: &regex::Captures| keep(found, "@"))
        .into_owned()
}

fn remove(parent: &str, name: &str, value: &mut Value) {
    let is_secret = NAME.is_match(name) && !name.ends_with("Path") && name != "default_tls_secret"
        || (parent, name) == ("cloud", "configData");
    match value {
        Value::Object(fields) => fields
            .iter_mut()
            .for_each(|(key, field)| remove(name, key, field)),
        Value::Array(items) => {
            // A flag's value can be the next item.
            let mut follows_flag = false;
            for item in items {
                let is_flag = item.as_str().is_some_and(|flag| {
                    flag.starts_with("--")
                        && !flag.contains(['=', ' '])
                        && NAME.is_match(flag.trim_start_matches('-'))
                });
                remove(
                    parent,
                    if std::mem::replace(&mut follows_flag, is_flag) {
                        "password"
                    } else {
                        name
                    },
                    item,
                );
            }
        }
        Value::String(text) if is_harmless(text) => {}
        Value::String(text) if is_secret || text.contains("PRIVATE KEY") => {
            *text = REMOVED.to_owned()
        }
        Value::String(text) if name == "configData" => {
            *text = toml::read(text).map_or_else(
                |_| REMOVED.to_owned(),
                |(mut content, _)| {
                    remove("", "", &mut content);
                    without_comments(&toml::edit(text, &content))
                },
            );
        }
        Value::String(text) => {
            *text = without_assignments(text);
            // A flag's value runs to the end, spaces and all.
            if let Some(at) = text
                .find(REMOVED)
                .filter(|at| text.starts_with("--") && !text[..*at].contains(':'))
            {
                text.truncate(at + REMOVED.len());
            }
            if format!("{name}{text}").to_lowercase().contains("proxy") {
                let without_password = |found: &regex::Captures| {
                    if is_harmless(&found[2]) {
                        found[0].to_owned()
                    } else {
                        format!("{}{REMOVED}@", &found[1])
                    }
                };
                *text = BARE_USER_INFO
                    .replace_all(text, without_password)
                    .into_owned();
            }
        }
        Value::Number(_) if name.to_lowercase().ends_with("password") => *value = REMOVED.into(),
        _ => {}
    }
}

fn without_comments(text: &str) -> String {
    COMMENT
        .replace_all(
            &PRIVATE_KEY.replace_all(text, REMOVED),
            |comment: &regex::Captures| without_assignments(&comment[0]),
        )
        .into_owned()
}

/// `None` if it is not MKE's, or has none.
pub fn without_secrets(document: &Document) -> Option<String> {
    document
        .kind
        .file()
        .filter(|file| file.provisioner == Provisioner::Mke)?;
    let mut value = document.value.clone();
    remove("", "", &mut value);
    let is_own = |key: &String| ["apiVersion", "kind", "metadata", "spec"].contains(&key.as_str());
    let text = without_comments(&match read::read(&document.text)
        .ok()
        .and_then(|mut documents| documents.pop())
    {
        _ if value == document.value => document.text.clone(),
        // Other keys hold anchors, under names that need not speak of a secret. Their uses are written out.
        Some(mut own) if !value.as_object()?.keys().all(is_own) => {
            own.value.as_object_mut()?.retain(|key, _| is_own(key));
            own.value["spec"] = value["spec"].take();
            write::emit(&own.value)
        }
        _ => document.edited(&value),
    });
    let text = with_variables(&text);
    (text != document.text).then_some(text)
}

/// Puts a variable of its own in each secret's place, so that the file works once they are set.
fn with_variables(text: &str) -> String {
    let mut taken: HashSet<_> = variables(text).map(str::to_owned).collect();
    let mut last_numbers = HashMap::new();
    let mut written = String::new();
    for part in text.split_inclusive(REMOVED) {
        let Some(before) = part.strip_suffix(REMOVED) else {
            return written + part;
        };
        let name = variable_name(before);
        let number = last_numbers.entry(name.clone()).or_insert(1);
        let mut variable = format!("${{{name}}}");
        while !taken.insert(variable.clone()) {
            *number += 1;
            variable = format!("${{{name}_{number}}}");
        }
        written.push_str(before);
        written.push_str(&variable);
    }
    written
}

/// From the last word before a secret, which is its field or flag: `adminPassword` gives `SECRET_ADMIN_PASSWORD`.
fn variable_name(before: &str) -> String {
    let words = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
    let word = words
        .map(|word| word.trim_matches(['-', '_']))
        .find(|word| !word.is_empty())
        .unwrap_or("value");
    let name = WORD_START
        .replace_all(word, "${1}_${2}")
        .replace('-', "_")
        .to_uppercase();
    format!("{PREFIX}_{name}")
}

/// The variables of a text that stand for secrets which were taken out, as `${NAME}`.
pub fn variables(text: &str) -> impl Iterator<Item = &str> {
    OWN_VARIABLE.find_iter(text).map(|found| found.as_str())
}
