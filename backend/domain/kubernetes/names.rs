//! Checks names, label keys and label values by the rules of Kubernetes.

/// The message for a key that fails [`is_qualified`].
pub const QUALIFIED: &str = "must have a key like example.com/name: an optional domain, \
                             then at most 63 letters, digits, -, _ and .";

/// The message for a value that fails [`is_label_value`].
pub const LABEL_VALUE: &str =
    "must be at most 63 letters, digits, -, _ and ., with a letter or digit at both ends";

/// Whether a text is made of lower-case letters and digits, with hyphens only between them. Its
/// length is not checked.
pub fn is_dns_label(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

/// Whether a text is a DNS subdomain, which the names of most objects must be.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_label)
}

/// Whether a text can be a label's value, which may be empty.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_label_name(text)
}

/// Whether a text can be the key of a label or a taint, such as `example.com/name` or `name`.
pub fn is_qualified(text: &str) -> bool {
    match text.split_once('/') {
        Some((domain, name)) => is_subdomain(domain) && is_label_name(name),
        None => is_label_name(text),
    }
}

fn is_label_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

/// Whether a text is made of letters, with `punctuation` only between them. `is_letter` says which
/// characters count as letters.
fn is_word(text: &str, is_letter: fn(char) -> bool, punctuation: &str) -> bool {
    text.starts_with(is_letter)
        && text.ends_with(is_letter)
        && text
            .chars()
            .all(|c| is_letter(c) || punctuation.contains(c))
}
