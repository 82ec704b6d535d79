//! Guesses what looks like a credential.
//!
//! These guesses only ever hide more, or warn. Nothing is shown just because it matches none.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::templates::pattern::pattern;

/// The words that the name of a credential has.
const WORDS: &str = "pass(word|wd|phrase)|secret|token|credential|conn(ection)?[_-]?str\
    |(api|access|account|license|private)[_-]?key";
/// What a credential looks like, whatever its name.
const SHAPES: &str = concat!(
    r"[^\s:@/]+:([^\s@/$]|\$[^{])[^\s@/]*@", // `user:password@`, before a host
    r"|PRIVATE KEY",
    r"|\b(AKIA|ASIA)[0-9A-Z]{16}\b", // AWS
    r"|\bgh[pousr]_\w{30}",          // GitHub
    r"|\bxox[abp]-\w",               // Slack
);
const LONGEST_PLAIN_TEXT: usize = 512;

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i){WORDS}")));
/// Matches a known shape, or a value that is assigned to the name of a credential.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"{SHAPES}|(?i:{WORDS})[\w-]*["']?\s*[:=]\s*["']?[^\s"'$]"#
    ))
});
/// Matches a URL, a query, or a program's argument.
static ADDRESS_OR_ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"://|\?[\w-]+=|(^|\s)--?[A-Za-z]"));
/// Matches a URL that has only a host and a port.
static ORIGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^https?://[\w.-]+(:\d+)?/?$"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\$\{[A-Z_][A-Z0-9_]*\}$"));
/// Like [`CREDENTIAL`], but only a value in quotes counts, since any other is an expression.
static TERRAFORM_LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"{SHAPES}|(?i:{WORDS})[\w-]*"?\s*=\s*"[^"$]"#)));
/// Matches the default of a Terraform variable that has the name of a credential.
static TERRAFORM_DEFAULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"variable\s+"[\w-]*(?i:{WORDS})[\w-]*"\s*\{{[^}}]*\bdefault\s*=\s*"[^"]"#
    ))
});

pub fn is_credential_name(name: &str) -> bool {
    NAME.is_match(name)
}

/// Whether one value seems to hold a credential.
pub fn value_holds_credential(value: &str) -> bool {
    CREDENTIAL.is_match(value)
}

/// Whether a whole text seems to hold a credential, also in a comment or a block that is not read.
pub fn text_holds_credential(text: &str) -> bool {
    // This is the one harmless field that has the name of a credential.
    let text = text.replace("httpTokens", "");
    CREDENTIAL.is_match(&text) || TERRAFORM_DEFAULT.is_match(&text)
}

/// The byte offsets at which a Terraform file seems to have credentials, in no order.
pub fn offsets_in_terraform(text: &str) -> impl Iterator<Item = usize> {
    let literals = TERRAFORM_LITERAL.find_iter(text);
    let defaults = TERRAFORM_DEFAULT.find_iter(text);
    literals.chain(defaults).map(|found| found.end())
}

/// Whether a text is empty, or is only a variable such as `${TOKEN}`. Neither can be a secret.
pub fn is_empty_or_variable(text: &str) -> bool {
    text.is_empty() || VARIABLE.is_match(text)
}

/// Whether a text is *plain*, as the value of a harmless field should be.
///
/// A plain text is short, is on one line, and has no credential, argument or URL beyond a host.
pub fn is_plain(text: &str) -> bool {
    if text.len() > LONGEST_PLAIN_TEXT || text.chars().any(char::is_control) {
        return false;
    }
    if ORIGIN.is_match(text) {
        return true;
    }
    !ADDRESS_OR_ARGUMENT.is_match(text) && !value_holds_credential(text)
}

/// Whether a key looks like the name of a field.
///
/// A slip in YAML, such as `{pin:1234}`, makes a key of a value.
pub fn is_field_name(key: &str) -> bool {
    is_plain(key)
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || "._-/".contains(c))
}
