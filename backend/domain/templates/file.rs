//! Templates that are files of other tools: telling them apart, and reading and writing their syntaxes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::yaml::read::{self, Place};
use crate::domain::manifests::yaml::{edit, write};
use crate::domain::manifests::{hcl, toml};
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::kind::{File, TemplateKind};
use crate::domain::templates::kinds::mke::{content, secrets};
use crate::domain::templates::kinds::{self, KINDS};

const LAUNCHPAD_KINDS: [&str; 4] = ["mke", "mke+msr", "DockerEnterprise", "UCP"];

static MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^["']?(apiVersion|kind)["']?\s*:"#).expect("a valid pattern")
});
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^(\s*module\s+"|(module|provider|resource|terraform|variable|locals|data|output)\b[^:\n]*\{)"#)
        .expect("a valid pattern")
});
static TABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\A(\s*#.*\n)*\s*(\[+[a-z_]|[\w.]+\s*=)").expect("a valid pattern")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Hcl,
    Toml,
}

impl Syntax {
    pub fn of(text: &str) -> Self {
        match () {
            // Either can hold the other, in a heredoc or in user data.
            _ if MANIFEST.is_match(text) && !(BLOCK.is_match(text) && hcl::read(text).is_ok()) => {
                Self::Yaml
            }
            _ if BLOCK.is_match(text) => Self::Hcl,
            _ if TABLE.is_match(text) => Self::Toml,
            _ => Self::Yaml,
        }
    }
}

/// `None` for a text that is no such file. MKE's secrets are gone from what it returns.
pub fn read(text: &str) -> Result<Option<Document>, Invalid> {
    let Some(mut document) = read_as_typed(text)? else {
        return Ok(None);
    };
    if let Some(without) = secrets::without_secrets(&document) {
        document = read_as_typed(&without)?.ok_or_else(|| {
            Invalid::new("Its passwords could not be removed. Take them out first.")
        })?;
    }
    Ok(Some(document))
}

fn read_as_typed(text: &str) -> Result<Option<Document>, Invalid> {
    let syntax = Syntax::of(text);
    let (content, place) = match syntax {
        Syntax::Hcl => hcl::read(text)?,
        Syntax::Toml => toml::read(text)?,
        Syntax::Yaml => match <[_; 1]>::try_from(read::read(text)?) {
            Ok([only]) => (only.value, only.place),
            Err(_) => return Ok(None),
        },
    };
    let claim = |kind: &&'static TemplateKind| {
        kind.file()
            .filter(|file| file.syntax == syntax)
            .and_then(|file| Some((*kind, file.has_envelope, (file.claims)(&content)?)))
    };
    let Some((kind, has_envelope, name)) = KINDS.iter().find_map(claim) else {
        return Ok(None);
    };
    let (mut value, place) = match has_envelope {
        true => (content, place),
        false => (
            json!({"spec": content}),
            Place::at(place.line, BTreeMap::from([("spec".to_owned(), place)])),
        ),
    };
    (value["kind"], value["metadata"]) = (kind.name.into(), json!({"name": name}));
    Ok(Some(Document {
        kind,
        value,
        text: text.to_owned(),
        place,
    }))
}

impl File {
    pub fn edit(&self, text: &str, after: &Value) -> String {
        match self.syntax {
            Syntax::Hcl => hcl::edit(text, &after["spec"]),
            Syntax::Toml => toml::edit(text, &after["spec"]),
            Syntax::Yaml if !self.has_envelope => edit::edit(text, &after["spec"]),
            Syntax::Yaml => {
                // Its own `kind` is not ours.
                let mut own = read::read(text)
                    .ok()
                    .and_then(|mut documents| documents.pop())
                    .map(|only| only.value)
                    .unwrap_or_default();
                own["spec"] = after["spec"].clone();
                if (self.claims)(&own).is_some_and(|name| after["metadata"]["name"] != name) {
                    own["metadata"] = after["metadata"].clone();
                }
                edit::edit(text, &own)
            }
        }
    }
}

/// A manifest as text for a diff.
pub fn emit(manifest: &Value) -> String {
    match manifest["kind"]
        .as_str()
        .and_then(kinds::named)
        .and_then(TemplateKind::file)
        .map(|file| file.syntax)
    {
        Some(Syntax::Hcl) => hcl::emit(&manifest["spec"]),
        Some(_) => write::emit(&manifest["spec"]),
        None => write::emit(manifest),
    }
}

/// A new text in a document's syntax, which says `value` and has nothing else of the document's own text.
pub fn write(document: &Document, value: &Value) -> String {
    match document.kind.file() {
        Some(file) if file.syntax == Syntax::Toml => write_toml(&value["spec"]),
        Some(file) if file.has_envelope => {
            // Its own `kind` is not ours.
            let typed = read::read(&document.text)
                .ok()
                .and_then(|mut documents| documents.pop());
            let typed_kind = typed
                .map(|typed| typed.value["kind"].clone())
                .unwrap_or_default();
            let is_known = typed_kind
                .as_str()
                .is_some_and(|kind| LAUNCHPAD_KINDS.contains(&kind));
            let mut own = value.clone();
            own["kind"] = if is_known {
                typed_kind
            } else {
                LAUNCHPAD_KINDS[0].into()
            };
            write::emit(&own)
        }
        _ => emit(value),
    }
}

pub fn write_toml(content: &Value) -> String {
    let tables = content
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, table)| table.is_object());
    let headers: String = tables
        .map(|(name, _)| format!("[{}]\n", toml_edit::Key::new(name)))
        .collect();
    toml::edit(&headers, content)
}

/// What may be stored of a text. One that cannot be read is dropped if it may hold a secret.
pub fn storable(text: &str) -> String {
    match Source::read(text).map(|source| source.documents).as_deref() {
        Ok([only]) if only.kind.file().is_some() => only.text.clone(),
        Ok(_) if !text.contains(content::GROUP) => text.to_owned(),
        _ if text.lines().any(secrets::speaks_of_secret) => {
            "# The text was not kept: it could not be read, and may hold a password.\n".to_owned()
        }
        _ => text.to_owned(),
    }
}
