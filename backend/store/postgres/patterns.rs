//! Patterns for `LIKE`.

/// A LIKE pattern for lower-case text that contains `words`.
pub fn containing(words: &str) -> String {
    format!(
        "%{}%",
        words
            .trim()
            .to_lowercase()
            .replace('\\', r"\\")
            .replace('%', r"\%")
            .replace('_', r"\_")
    )
}
