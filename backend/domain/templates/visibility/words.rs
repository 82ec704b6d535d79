//! Compares a text with what viewers are shown of it, word by word.

use std::collections::HashSet;

/// Whether every word of a text is also in `shown`, so that only their layout differs.
pub fn says_no_more_than(text: &str, shown: &str) -> bool {
    let shown_words: HashSet<_> = words(shown).collect();
    words(text).all(|word| shown_words.contains(word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}
