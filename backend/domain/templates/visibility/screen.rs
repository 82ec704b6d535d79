//! Goes through a manifest, keeps what viewers may see, and puts a mark in the place of all else.
//!
//! A few fields hold a language of their own, and are shown in part. Their kind handles them with
//! a [`ShowInPart`] function, which is built from the methods of [`Screen`].

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::domain::manifests::field::{FieldPath, Step, is_blank};
use crate::domain::manifests::hcl;
use crate::domain::manifests::manifest::HIDDEN;
use crate::domain::templates::pattern::pattern;
use crate::domain::templates::visibility::credentials::{
    self, is_credential_name, is_field_name, is_plain,
};
use crate::domain::templates::visibility::harmless::{Harmless, HarmlessList};

/// Matches the mark that stands for a secret, with the secret's fingerprint if it has one.
pub static MARK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\(hidden from viewers\)(#[0-9a-f]+)?"));
/// Matches a Terraform expression that only names another value.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[a-z][a-z0-9_]*(\.[\w-]+|\[\d+\])+$"));
/// A mark in a longer text than this is none of ours, but part of somebody's script.
const LONGEST_STAND_IN: usize = 200;

/// Gives equal texts the same hexadecimal digits, from which the text cannot be worked out.
pub type Fingerprint<'a> = &'a dyn Fn(&str) -> String;

/// Gives what viewers see of the field at [`Screen::path`], or `None` for the usual treatment.
pub type ShowInPart = fn(&mut Screen, name: &str, &Value) -> Option<Value>;

/// What may be shown of one kind of template. By default, nothing may.
#[derive(Default)]
pub struct Policy {
    pub harmless: HarmlessList,
    pub show_in_part: Option<ShowInPart>,
    /// Whether a text such as `${var.name}` is a Terraform expression.
    pub has_expressions: bool,
}

/// A part of a manifest that viewers do not see.
pub struct Secret {
    pub path: FieldPath,
    pub value: Value,
}

/// One pass over a manifest. Each `show` method returns what viewers see of the present field.
pub struct Screen<'a> {
    policy: &'a Policy,
    fingerprint: Option<Fingerprint<'a>>,
    /// The path of the present field.
    steps: Vec<Step>,
    /// The secrets that have been found so far.
    pub secrets: Vec<Secret>,
}

impl<'a> Screen<'a> {
    /// Without a `fingerprint`, all marks are alike.
    pub fn new(policy: &'a Policy, fingerprint: Option<Fingerprint<'a>>) -> Self {
        Self {
            policy,
            fingerprint,
            steps: Vec::new(),
            secrets: Vec::new(),
        }
    }

    /// The path of the present field.
    pub fn path(&self) -> &[Step] {
        &self.steps
    }

    /// The harmless fields of a kind or part in the policy's list.
    pub fn harmless(&self, owner: &str) -> &'a Harmless {
        self.policy.harmless.of(owner)
    }

    /// Runs `visit` one step below the present field.
    pub fn below<R>(&mut self, step: Step, visit: impl FnOnce(&mut Self) -> R) -> R {
        self.steps.push(step);
        let result = visit(self);
        self.steps.pop();
        result
    }

    /// Shows any value. `harmless` is `None` for a field that the list does not have.
    pub fn show(&mut self, value: &Value, harmless: Option<&Harmless>) -> Value {
        if self.is_never_secret(value) {
            return value.clone();
        }
        let Some(harmless) = harmless else {
            return self.hide(value);
        };

        match value {
            Value::Object(fields) => self.show_map(fields, harmless),
            Value::Array(items) => {
                self.show_list(items, |screen, item| screen.show(item, Some(harmless)))
            }
            Value::Number(_) if harmless.is_shown => value.clone(),
            Value::String(text) if harmless.is_shown && self.is_plain_literal(text) => {
                value.clone()
            }
            _ => self.hide(value),
        }
    }

    pub fn show_list(
        &mut self,
        items: &[Value],
        show_item: impl Fn(&mut Self, &Value) -> Value,
    ) -> Value {
        let mut shown = Vec::new();
        for (index, item) in items.iter().enumerate() {
            shown.push(self.below(Step::Index(index), |screen| show_item(screen, item)));
        }
        shown.into()
    }

    pub fn show_map(&mut self, fields: &Map<String, Value>, harmless: &Harmless) -> Value {
        let mut shown = Map::new();
        let mut with_secret_keys = Map::new();
        for (name, value) in fields {
            let is_users_key = harmless.any_key().is_some() && is_plain(name) && name != HIDDEN;
            if is_users_key || is_field_name(name) {
                let step = Step::Name(name.clone());
                let field = self.below(step, |screen| screen.show_field(name, value, harmless));
                shown.insert(name.clone(), field);
            } else {
                with_secret_keys.insert(name.clone(), value.clone());
            }
        }

        // All entries whose keys may be secrets become one, with the mark as its key.
        if !with_secret_keys.is_empty() {
            let secret = match with_secret_keys.get(HIDDEN) {
                Some(earlier_mark) if with_secret_keys.len() == 1 => earlier_mark.clone(),
                _ => with_secret_keys.into(),
            };
            let mark = self.below(Step::Name(HIDDEN.to_owned()), |screen| screen.mark(&secret));
            shown.insert(HIDDEN.to_owned(), mark.into());
        }
        shown.into()
    }

    fn show_field(&mut self, name: &str, value: &Value, parent: &Harmless) -> Value {
        // A template is listed under its name anyway.
        if value.is_string() && self.is_at_template_name() {
            return value.clone();
        }

        if let Some(show_in_part) = self.policy.show_in_part
            && let Some(shown) = show_in_part(self, name, value)
        {
            return shown;
        }

        let mut harmless = parent.field(name);
        // Among a user's own keys, one such as `api-token` is not harmless.
        if harmless.is_none() && !is_credential_name(name) {
            harmless = parent.any_key();
        }
        self.show(value, harmless)
    }

    fn is_at_template_name(&self) -> bool {
        match self.path() {
            [Step::Name(parent), Step::Name(name)] => parent == "metadata" && name == "name",
            _ => false,
        }
    }

    /// Whether a value can be no secret, whichever field has it.
    pub fn is_never_secret(&self, value: &Value) -> bool {
        is_blank(value)
            || value.is_boolean()
            || value
                .as_str()
                .is_some_and(credentials::is_empty_or_variable)
            || self
                .expression(value)
                .is_some_and(|code| REFERENCE.is_match(code))
    }

    fn is_plain_literal(&self, text: &str) -> bool {
        let is_expression = self.policy.has_expressions && text.starts_with("${");
        is_plain(text) && !is_expression && !text.contains(HIDDEN)
    }

    fn expression<'v>(&self, value: &'v Value) -> Option<&'v str> {
        if !self.policy.has_expressions {
            return None;
        }
        hcl::expression(value)
    }

    /// Puts a mark in a value's place. An expression stays one, so that it still counts as unknown.
    fn hide(&mut self, value: &Value) -> Value {
        let mark = self.mark(value);
        if self.expression(value).is_some() {
            format!("${{sensitive(\"{mark}\")}}").into()
        } else {
            mark.into()
        }
    }

    /// Notes the value of the present field as a secret.
    pub fn note_secret(&mut self, value: &Value) {
        self.secrets.push(Secret {
            path: FieldPath(self.steps.clone()),
            value: value.clone(),
        });
    }

    /// Notes the value of the present field as a secret, and returns the mark that stands for it.
    pub fn mark(&mut self, value: &Value) -> String {
        self.note_secret(value);
        let Some(fingerprint) = self.fingerprint else {
            return HIDDEN.to_owned();
        };

        // Masking a manifest twice changes nothing.
        if let Some(text) = value.as_str()
            && text.len() <= LONGEST_STAND_IN
            && let Some(earlier_mark) = MARK.find(text)
        {
            return earlier_mark.as_str().to_owned();
        }

        // The field's name goes in, so that viewers cannot tell that two fields share a secret.
        let last_name = self
            .steps
            .iter()
            .rfind(|step| !matches!(step, Step::Index(_)));
        let name = last_name.map(Step::token).unwrap_or_default();
        let digits = fingerprint(&format!("{name} {value}"));
        format!("{HIDDEN}#{digits}")
    }
}
