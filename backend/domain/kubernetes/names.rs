//! Kubernetes's rules for names and labels.

pub const QUALIFIED: &str = "must have a key like example.com/name: an optional domain, then at most 63 letters, digits, -, _ and .";

pub const LABEL_VALUE: &str =
    "must be at most 63 letters, digits, -, _ and ., with a letter or digit at both ends";

fn is_word(text: &str, is_end: fn(&char) -> bool, inner: &str) -> bool {
    let ends = text.chars().next().zip(text.chars().next_back());
    ends.is_some_and(|(first, last)| is_end(&first) && is_end(&last))
        && text.chars().all(|c| is_end(&c) || inner.contains(c))
}

pub fn is_dns_label(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_label)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= 63 && is_word(text, char::is_ascii_alphanumeric, "-_.")
}

pub fn is_qualified(text: &str) -> bool {
    let (domain, name) = text
        .split_once('/')
        .map_or((None, text), |(domain, name)| (Some(domain), name));
    domain.is_none_or(is_subdomain) && !name.is_empty() && is_label_value(name)
}
