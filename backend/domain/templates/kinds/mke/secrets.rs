//! Takes the passwords and keys out of MKE's files, before anything is stored.
//!
//! First each secret becomes the word `(removed)`. Then each of those becomes a variable of its
//! own, such as `${SECRET_ADMIN_PASSWORD}`, so that the file works again once those are set.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest::HIDDEN;
use crate::domain::manifests::{toml, yaml};
use crate::domain::templates::findings::Findings;
use crate::domain::templates::kind::{File, SecretRemoval};
use crate::domain::templates::kinds::mke::content::GROUP;
use crate::domain::templates::pattern::pattern;
use crate::domain::templates::syntax;

pub const REMOVAL: SecretRemoval = SecretRemoval {
    without_secrets,
    marker: GROUP,
    may_hold_secret,
};

/// Marks a secret's place until it has a variable. Texts of earlier releases still have it.
const REMOVED: &str = "(removed)";
/// How the variables begin that take the place of secrets.
const PREFIX: &str = "SECRET";
const MANIFEST_KEYS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];
/// The words that the name of a secret has.
const WORDS: &str = concat!(
    r"pass(?:word|wd|phrase)|[_-]pass\b|pwd|secret|token|credential",
    r"|private_?key|key_?data|access_?key|api_?key",
);

static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("(?i){WORDS}|^(.*_)?key$|^license$|^auth$")));
/// Matches a secret in a flag, a command or a comment.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let flag = format!(r"--[\w-]*(?:{WORDS}|license|-key)[= ]+");
    let docker_login = r"\blogin\b.*?\s-p\s*";
    let curl_user = r"\s(?:-u|--user)\s+[^\s:]+:";
    let key = format!(r#"\w*(?:{WORDS})\w*["']?\s*[:=]\s*"#);
    let value = r#""[^"]*"|'[^']*'|\S+"#;
    pattern(&format!(
        "(?i)(?<before>{flag}|{docker_login}|{curl_user}|{key})(?<secret>{value})"
    ))
});
static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?<before>://[^/\s:@]+:)(?<secret>[^/\s]+)(?<after>@)"));
/// A proxy's address needs no scheme.
static PROXY_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?<before>(?:^|=)[^/\s:@=]+:)(?<secret>[^/\s]+)(?<after>@)"));
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----")
});
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(^|\s)#.*$"));
/// Matches a whole value that Launchpad fills in from its environment.
static ANY_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\$(\{\w+\}|[A-Z]+(_[A-Z0-9]+)+)$"));
static SECRET_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\$\{{{PREFIX}\w*\}}")));
static CAMEL_CASE_JOINT: LazyLock<Regex> = LazyLock::new(|| pattern("([a-z])([A-Z])"));

/// Warns of each variable at or below a field that has taken the place of a secret.
pub fn warn_of_removed(root: &Field, findings: &mut Findings) {
    for (text, field) in root.texts() {
        for variable in secret_variables(text) {
            let message = format!(
                "had a secret, which is not stored. Give {variable} its value after exporting"
            );
            findings.warn_at_key(&field, message);
        }
    }
}

fn may_hold_secret(line: &str) -> bool {
    ASSIGNMENT.is_match(line) || line.contains("PRIVATE KEY")
}

fn without_secrets(file: &File, text: &str, manifest: &Value) -> Option<String> {
    let mut cleared = manifest.clone();
    clear_value(Position::TOP, &mut cleared);

    let edited = if cleared == *manifest {
        text.to_owned()
    } else {
        write_cleared(file, text, &cleared)?
    };
    let safe_text = with_variables(&clear_comments(&edited));
    (safe_text != text).then_some(safe_text)
}

/// Changes a file's text to say `cleared`.
fn write_cleared(file: &File, text: &str, cleared: &Value) -> Option<String> {
    let is_manifest_key = |key: &String| MANIFEST_KEYS.contains(&key.as_str());

    // Other top-level keys hold anchors, under names that need not tell of a secret. So those keys
    // are dropped, and the text is written anew, with the anchors' values where they were used.
    if !cleared.as_object()?.keys().all(is_manifest_key)
        && let Some(mut content) = syntax::last_yaml_document(text)
    {
        content
            .as_object_mut()?
            .retain(|key, _| is_manifest_key(key));
        content["spec"] = cleared["spec"].clone();
        return Some(yaml::write::emit(&content));
    }
    Some(file.edit(text, cleared))
}

/// The key under which a value stands, and the key of the map that has it.
#[derive(Clone, Copy)]
struct Position<'a> {
    parent: &'a str,
    name: &'a str,
}

impl Position<'_> {
    const TOP: Self = Self {
        parent: "",
        name: "",
    };

    /// Whether any text at this position is a secret.
    fn holds_secret(self) -> bool {
        let is_cloud_config = self.parent == "cloud" && self.name == "configData";
        // These say where a secret is, and not what it is.
        let is_pointer = self.name.ends_with("Path") || self.name == "default_tls_secret";
        is_cloud_config || (SECRET_NAME.is_match(self.name) && !is_pointer)
    }
}

/// Replaces each secret at or below a value with [`REMOVED`].
fn clear_value(position: Position, value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                let parent = position.name;
                clear_value(Position { parent, name }, field);
            }
        }
        Value::Array(items) => clear_list(position, items),
        Value::String(text) => *text = clear_text(position, text),
        Value::Number(_) if position.name.to_lowercase().ends_with("password") => {
            *value = REMOVED.into();
        }
        _ => {}
    }
}

fn clear_list(position: Position, items: &mut [Value]) {
    let mut follows_secret_flag = false;
    for item in items {
        let name = if follows_secret_flag {
            "password"
        } else {
            position.name
        };
        follows_secret_flag = item.as_str().is_some_and(is_flag_before_secret);
        clear_value(Position { name, ..position }, item);
    }
}

/// Whether a list's item is a flag such as `--admin-password`, whose value is the next item.
fn is_flag_before_secret(item: &str) -> bool {
    item.starts_with("--")
        && !item.contains(['=', ' '])
        && SECRET_NAME.is_match(item.trim_start_matches('-'))
}

fn clear_text(position: Position, text: &str) -> String {
    if is_harmless(text) {
        return text.to_owned();
    }
    if position.holds_secret() || text.contains("PRIVATE KEY") {
        return REMOVED.to_owned();
    }
    if position.name == "configData" {
        return clear_embedded_config(text);
    }

    let mut cleared = clear_assignments(text);

    // A flag's value runs to the end, spaces and all. A password in an address does not.
    if cleared.starts_with("--")
        && let Some(start) = cleared.find(REMOVED)
        && !cleared[..start].contains(':')
    {
        cleared.truncate(start + REMOVED.len());
    }

    let name_and_value = format!("{}{cleared}", position.name);
    if name_and_value.to_lowercase().contains("proxy") {
        cleared = clear_matches(&PROXY_PASSWORD, &cleared);
    }
    cleared
}

fn clear_embedded_config(text: &str) -> String {
    let Ok((mut content, _)) = toml::read(text) else {
        return REMOVED.to_owned();
    };
    clear_value(Position::TOP, &mut content);
    clear_comments(&toml::edit(text, &content))
}

fn clear_comments(text: &str) -> String {
    let without_keys = PRIVATE_KEY.replace_all(text, REMOVED);
    let cleared = COMMENT.replace_all(&without_keys, |comment: &Captures| {
        clear_assignments(&comment[0])
    });
    cleared.into_owned()
}

fn clear_assignments(text: &str) -> String {
    let cleared = clear_matches(&ASSIGNMENT, text);
    clear_matches(&URL_PASSWORD, &cleared)
}

/// Removes the group `secret` from each match, and keeps the groups `before` and `after`.
fn clear_matches(regex: &Regex, text: &str) -> String {
    let cleared = regex.replace_all(text, |found: &Captures| {
        if is_harmless(&found["secret"]) {
            return found[0].to_owned();
        }
        let after = found.name("after").map_or("", |after| after.as_str());
        format!("{}{REMOVED}{after}", &found["before"])
    });
    cleared.into_owned()
}

/// Whether a value is empty, or only stands for a secret.
fn is_harmless(value: &str) -> bool {
    let value = value.trim_matches(['"', '\'']);
    value.is_empty() || value == REMOVED || value == HIDDEN || ANY_VARIABLE.is_match(value)
}

/// Replaces each [`REMOVED`] with a variable that the text does not have yet.
fn with_variables(text: &str) -> String {
    let mut taken: HashSet<_> = secret_variables(text).map(str::to_owned).collect();
    // Counting on from here keeps a text with many alike from taking quadratic time.
    let mut last_numbers = HashMap::new();

    let mut written = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(REMOVED) {
        let name = variable_name(before);
        let number = last_numbers.entry(name.clone()).or_insert(1);
        let mut variable = format!("${{{name}}}");
        while !taken.insert(variable.clone()) {
            *number += 1;
            variable = format!("${{{name}_{number}}}");
        }

        written += before;
        written += &variable;
        rest = after;
    }
    written + rest
}

/// Names a variable after the last word before its secret, which is the field or the flag.
///
/// For example, `adminPassword` gives `SECRET_ADMIN_PASSWORD`.
fn variable_name(text_before: &str) -> String {
    let last_word = text_before
        .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')
        .map(|word| word.trim_matches(['-', '_']))
        .find(|word| !word.is_empty())
        .unwrap_or("value");

    let snake_case = CAMEL_CASE_JOINT
        .replace_all(last_word, "${1}_${2}")
        .replace('-', "_");
    format!("{PREFIX}_{}", snake_case.to_uppercase())
}

/// The variables of a text that have taken the place of secrets, each written `${NAME}`.
fn secret_variables(text: &str) -> impl Iterator<Item = &str> {
    SECRET_VARIABLE.find_iter(text).map(|found| found.as_str())
}
