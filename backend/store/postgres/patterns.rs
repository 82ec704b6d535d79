//! Patterns for `LIKE`.

/// A LIKE pattern for lower-case text that contains `words`.
pub fn containing(words: &str) -> String {
    format!("%{}", starting_with(words))
}

/// A LIKE pattern for lower-case text that starts with `words`.
pub fn starting_with(words: &str) -> String {
    let words = words.trim().to_lowercase();
    let escaped = words
        .replace('\\', r"\\")
        .replace('%', r"\%")
        .replace('_', r"\_");
    format!("{escaped}%")
}
