//! Says what an unquoted word means in YAML.
//!
//! kubectl follows YAML 1.1, in which `yes` is true and `010` is 8. The reader uses these rules to
//! give a word its type, and the writer uses them to tell which strings need quotes.

use serde_json::Value;

/// The prefixes of whole numbers, each with its radix. They are tried in this order.
const RADIX_PREFIXES: [(&str, u32); 4] = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)];

/// Below this size, a float holds every whole number exactly.
const EXACT_FLOAT_LIMIT: f64 = 1e15;

/// The null, boolean or number that an unquoted word stands for, or `None` if it is a string.
pub fn non_string_value(word: &str) -> Option<Value> {
    match word {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(Value::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Value::Bool(false))
        }
        _ => number(word),
    }
}

fn number(word: &str) -> Option<Value> {
    if !word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let digits = word.replace('_', "");
    if let Some(whole) = whole_number(&digits) {
        return Some(whole.into());
    }

    let float: f64 = digits.parse().ok()?;
    if !float.is_finite() {
        return None;
    }
    // kubectl sends `1e3` to the API server as `1000`.
    if float.fract() == 0.0 && float.abs() < EXACT_FLOAT_LIMIT {
        return Some(Value::from(float as i64));
    }
    Some(float.into())
}

fn whole_number(digits: &str) -> Option<i64> {
    if !digits.contains(['+', '-']) {
        for (prefix, radix) in RADIX_PREFIXES {
            if let Some(after_prefix) = digits.strip_prefix(prefix)
                && let Ok(whole) = i64::from_str_radix(after_prefix, radix)
            {
                return Some(whole);
            }
        }
    }
    digits.parse().ok()
}
