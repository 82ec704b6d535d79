//! Assertions that show the whole value when they fail.

use serde_json::Value;

/// Asserts that a JSON value has these fields, whatever else it has.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        match value {
            Value::Object(_) => assert_has(&actual[field], value.clone()),
            _ => assert_eq!(actual.get(field), Some(value), "{field} of {actual:#}"),
        }
    }
}

/// Asserts that these words are somewhere in the text.
#[track_caller]
pub fn assert_contains(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in: {text}");
}
