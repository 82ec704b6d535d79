//! Tells which language a template's text is in, and has small helpers for those languages.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::manifests::yaml;
use crate::domain::manifests::{hcl, toml};
use crate::domain::templates::pattern::pattern;

static MANIFEST_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^["']?(apiVersion|kind)["']?\s*:"#));
static TERRAFORM_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let block_types = "module|provider|resource|terraform|variable|locals|data|output";
    pattern(&format!(
        r#"(?m)^(\s*module\s+"|({block_types})\b[^:\n]*\{{)"#
    ))
});
/// Matches a table's header or an assignment, with only comments before it.
static TOML_START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\A(\s*#.*\n)*\s*(\[+[a-z_]|[\w.]+\s*=)"));

/// A language in which templates are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    /// The language of Terraform.
    Hcl,
    Toml,
}

impl Syntax {
    /// Guesses the language of a text, which need not be valid in it.
    pub fn guess(text: &str) -> Self {
        let looks_like_manifest = MANIFEST_KEY.is_match(text);

        // Terraform can hold a manifest in a heredoc, and a manifest can hold Terraform in its
        // user data. For a text that looks like both, the parser decides.
        if TERRAFORM_BLOCK.is_match(text) && (!looks_like_manifest || hcl::read(text).is_ok()) {
            Self::Hcl
        } else if !looks_like_manifest && TOML_START.is_match(text) {
            Self::Toml
        } else {
            Self::Yaml
        }
    }
}

/// The content of a text's last YAML document, or `None` if the text cannot be read.
pub fn last_yaml_document(text: &str) -> Option<Value> {
    let mut documents = yaml::read::read(text).ok()?;
    Some(documents.pop()?.value)
}

/// Writes a new TOML text, with a `[header]` for each table at the top level.
pub fn write_toml(content: &Value) -> String {
    let mut headers = String::new();
    for (name, value) in content.as_object().into_iter().flatten() {
        if value.is_object() {
            headers += &format!("[{}]\n", toml_edit::Key::new(name));
        }
    }
    toml::edit(&headers, content)
}
