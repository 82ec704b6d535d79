//! Hiding the secrets of a manifest.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::domain::manifests::field::{FieldPath, Step, is_blank};
use crate::domain::manifests::manifest::HIDDEN;
use crate::domain::manifests::{hcl, toml};
use crate::domain::templates::file;
use crate::domain::templates::kinds::typhoon::module::Module;
use crate::domain::templates::kinds::{mke, typhoon};
use crate::domain::templates::visibility::credentials::{
    is_credential_name, is_field_name, is_plain,
};
use crate::domain::templates::visibility::harmless::Harmless;
use crate::domain::templates::visibility::text;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// What stands in for a secret, with the secret's fingerprint if it has one.
pub static MARK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\(hidden from viewers\)(#[0-9a-f]+)?"));
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\$\{[A-Z_][A-Z0-9_]*\}$"));
/// A Terraform expression that only names another value.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[a-z][a-z0-9_]*(\.[\w-]+|\[\d+\])+$"));
static PUBLIC_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    let git =
        r"(git::)?(https://)?github\.com/poseidon/typhoon(\.git)?//[a-z/-]+(\?ref=[\w.-]{1,40})?";
    pattern(&format!(
        r"^({git}|(registry\.terraform\.io/)?poseidon/kubernetes/[a-z/-]+)$"
    ))
});
/// The flags of MKE's installer that checks and advisories go by.
static HARMLESS_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^--(calico-vxlan([= ]"?(true|false)"?)?|default-node-orchestrator[= ]"?(swarm|kubernetes)"?)$"#,
    )
});
/// A mark in a longer text than this is part of somebody's script.
const LONGEST_STAND_IN: usize = 200;

/// Gives equal texts the same hexadecimal digits, from which the text cannot be worked out.
pub type Fingerprint<'a> = &'a dyn Fn(&str) -> String;

/// A part of a manifest that viewers do not see.
pub struct Secret {
    pub path: FieldPath,
    pub value: Value,
}

/// A manifest as viewers see it.
pub fn hide(manifest: &Value) -> Value {
    Screen::default().manifest(manifest)
}

/// Like [`hide`], but each mark has a fingerprint, so that two masked manifests are equal only if their secrets are.
pub fn mask(manifest: &Value, fingerprint: Fingerprint) -> Value {
    Screen {
        fingerprint: Some(fingerprint),
        ..Screen::default()
    }
    .manifest(manifest)
}

pub fn secrets(manifest: &Value) -> Vec<Secret> {
    let mut screen = Screen::default();
    screen.manifest(manifest);
    screen.secrets
}

/// Puts back those secrets of a masked manifest that the manifest `known` has too, in the same fields.
pub fn unmask(masked: &mut Value, known: &Value, fingerprint: Fingerprint) {
    fn put_back(place: &mut Value, known: &Value, known_masked: &Value) {
        if place == known_masked {
            *place = known.clone();
        } else if let Value::Object(fields) = place {
            for (name, field) in fields
                .iter_mut()
                .filter(|(name, _)| known.get(name).is_some())
            {
                put_back(field, &known[name], &known_masked[name]);
            }
        }
    }
    put_back(masked, known, &mask(known, fingerprint));
}

pub(super) fn is_placeholder(text: &str) -> bool {
    PLACEHOLDER.is_match(text)
}

/// One pass over a manifest.
#[derive(Default)]
struct Screen<'a> {
    fingerprint: Option<Fingerprint<'a>>,
    kind: String,
    /// The field that is being looked at.
    path: FieldPath,
    secrets: Vec<Secret>,
}

impl Screen<'_> {
    fn manifest(&mut self, manifest: &Value) -> Value {
        self.kind = manifest["kind"].as_str().unwrap_or_default().to_owned();
        self.value(manifest, Some(Harmless::of(&self.kind)))
    }

    fn value(&mut self, value: &Value, harmless: Option<&Harmless>) -> Value {
        match (value, harmless) {
            _ if self.says_nothing(value) => value.clone(),
            (Value::Object(fields), Some(harmless)) => self.map(fields, harmless),
            (Value::Array(items), Some(_)) => {
                self.list(items, |screen, item| screen.value(item, harmless))
            }
            (Value::Number(_), Some(harmless)) if harmless.is_shown => value.clone(),
            (Value::String(text), Some(harmless)) if harmless.is_shown && self.is_plain(text) => {
                value.clone()
            }
            _ if self.expression(value).is_some() => {
                format!("${{sensitive(\"{}\")}}", self.mark(value)).into()
            }
            _ => self.mark(value).into(),
        }
    }

    /// Whether a value can be no secret, whichever field has it.
    fn says_nothing(&self, value: &Value) -> bool {
        let is_reference = self
            .expression(value)
            .is_some_and(|code| REFERENCE.is_match(code));
        let is_left_open = value
            .as_str()
            .is_some_and(|text| text.is_empty() || is_placeholder(text));
        is_blank(value) || value.is_boolean() || is_reference || is_left_open
    }

    fn is_plain(&self, text: &str) -> bool {
        let is_expression = self.is_terraform() && text.starts_with("${");
        is_plain(text) && !is_expression && !text.contains(HIDDEN)
    }

    fn is_terraform(&self) -> bool {
        self.kind == typhoon::MODULES.name
    }

    fn expression<'v>(&self, value: &'v Value) -> Option<&'v str> {
        if self.is_terraform() {
            hcl::expression(value)
        } else {
            None
        }
    }

    fn list(&mut self, items: &[Value], show: impl Fn(&mut Self, &Value) -> Value) -> Value {
        let mut shown = Vec::new();
        for (index, item) in items.iter().enumerate() {
            self.path.0.push(Step::Index(index));
            shown.push(show(self, item));
            self.path.0.pop();
        }
        shown.into()
    }

    fn map(&mut self, fields: &Map<String, Value>, harmless: &Harmless) -> Value {
        let mut shown = Map::new();
        let mut odd_keys = Map::new();
        for (name, value) in fields {
            let is_users_key = harmless.any_key().is_some() && is_plain(name) && name != HIDDEN;
            if is_users_key || is_field_name(name) {
                self.path.0.push(Step::Name(name.clone()));
                shown.insert(name.clone(), self.field(name, value, harmless));
                self.path.0.pop();
            } else {
                odd_keys.insert(name.clone(), value.clone());
            }
        }
        if !odd_keys.is_empty() {
            self.path.0.push(Step::Name(HIDDEN.to_owned()));
            let mark = match odd_keys.get(HIDDEN) {
                Some(earlier_mark) if odd_keys.len() == 1 => self.mark(earlier_mark),
                _ => self.mark(&odd_keys.into()),
            };
            shown.insert(HIDDEN.to_owned(), mark.into());
            self.path.0.pop();
        }
        shown.into()
    }

    /// Most fields go by the list. A few hold a language of their own, and are shown in part.
    fn field(&mut self, name: &str, value: &Value, parent: &Harmless) -> Value {
        let is_of_launchpad = self.kind == mke::LAUNCHPAD.name && self.path.0.len() == 3;
        match (name, value) {
            // A template is listed under its name.
            ("name", Value::String(_)) if self.path == FieldPath::of("metadata.name") => {
                value.clone()
            }
            ("spec", Value::Object(_)) if self.is_terraform() && self.path.0.len() == 1 => {
                self.modules(value)
            }
            ("installFlags", Value::Array(flags)) if is_of_launchpad => {
                self.list(flags, Self::flag)
            }
            ("configData", Value::String(text)) if is_of_launchpad && !self.says_nothing(value) => {
                self.toml(text)
            }
            _ if is_credential_name(name) => self.value(value, parent.field(name)),
            _ => self.value(value, parent.field(name).or(parent.any_key())),
        }
    }

    fn modules(&mut self, file: &Value) -> Value {
        let of_typhoon = Module::all(file);
        let mut shown = Map::new();
        for (label, body) in file.as_object().into_iter().flatten() {
            self.path.0.push(Step::Name(label.clone()));
            let module = match of_typhoon.iter().find(|module| module.label == label) {
                Some(module) => self.module(module),
                None => self.value(body, Some(Harmless::of("OtherModule"))),
            };
            shown.insert(label.clone(), module);
            self.path.0.pop();
        }
        shown.into()
    }

    /// A private source can hold a password. Its platform, system and release are still shown.
    fn module(&mut self, module: &Module) -> Value {
        let mut arguments = module.body.as_object().cloned().unwrap_or_default();
        let mut source = arguments.remove("source").unwrap_or_default();
        if !source
            .as_str()
            .is_some_and(|source| PUBLIC_SOURCE.is_match(source))
        {
            self.path.0.push(Step::Name("source".to_owned()));
            let mark = self.mark(&source);
            self.path.0.pop();
            let workers = if module.is_pool { "/workers" } else { "" };
            let release = module
                .version
                .map(|version| format!("?ref=v{version}"))
                .unwrap_or_default();
            source = format!(
                "{mark}//{}/{}/kubernetes{workers}{release}",
                module.platform, module.os
            )
            .into();
        }
        let mut shown = self.map(&arguments, Harmless::of("Module"));
        shown["source"] = source;
        shown
    }

    fn flag(&mut self, flag: &Value) -> Value {
        let is_harmless = flag
            .as_str()
            .is_some_and(|flag| HARMLESS_FLAG.is_match(flag));
        if is_harmless {
            flag.clone()
        } else {
            self.value(flag, None)
        }
    }

    /// MKE's configuration, as `launchpad.yaml` embeds it.
    fn toml(&mut self, text: &str) -> Value {
        let Ok((configuration, _)) = toml::read(text) else {
            return self.mark(&text.into()).into();
        };
        let secrets_before = self.secrets.len();
        let shown = file::write_toml(
            &self.value(&configuration, Harmless::of(mke::CONFIG.name).field("spec")),
        );
        if self.secrets.len() == secrets_before && text::says_no_more_than(text, &shown) {
            return text.into();
        }
        self.secrets.push(Secret {
            path: self.path.clone(),
            value: text.into(),
        });
        shown.into()
    }

    /// Notes the value of the present field as a secret, and returns what stands in for it.
    fn mark(&mut self, value: &Value) -> String {
        self.secrets.push(Secret {
            path: self.path.clone(),
            value: value.clone(),
        });
        let Some(fingerprint) = self.fingerprint else {
            return HIDDEN.to_owned();
        };
        let stand_in = value.as_str().filter(|text| text.len() <= LONGEST_STAND_IN);
        if let Some(earlier_mark) = stand_in.and_then(|text| MARK.find(text)) {
            return earlier_mark.as_str().to_owned();
        }
        // With the field's name, so that a fingerprint does not tell that two fields hold the same secret.
        let name = self
            .path
            .0
            .iter()
            .rfind(|step| !matches!(step, Step::Index(_)))
            .map(Step::token);
        format!(
            "{HIDDEN}#{}",
            fingerprint(&format!("{} {value}", name.unwrap_or_default()))
        )
    }
}
