//! Compiles the regular expressions that are written in this feature's code.

use regex::Regex;

/// Compiles a fixed pattern. It panics on a mistake, so it is not for patterns from users.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}
