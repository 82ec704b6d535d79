//! Reads values as Terraform does, which converts between text, numbers and flags.

use serde_json::Value;

use crate::domain::manifests::field::Field;
use crate::domain::manifests::hcl;

/// Reads `2` or `"2"`.
pub fn number(value: &Value) -> Option<f64> {
    let number: f64 = Field::root(value).shown().parse().ok()?;
    number.is_finite().then_some(number)
}

/// Reads `true` or `"true"`.
pub fn flag(value: &Value) -> Option<bool> {
    Field::root(value).shown().parse().ok()
}

/// Whether Terraform takes two values as the same, as it does `2`, `2.0` and `"2"`.
pub fn are_same(one: &Value, other: &Value) -> bool {
    let is_same_text = Field::root(one).shown() == Field::root(other).shown();
    let is_same_number = number(one).is_some() && number(one) == number(other);
    is_same_text || is_same_number
}

/// Whether only Terraform can work the value out, as for `var.size`.
pub fn is_expression(value: &Value) -> bool {
    hcl::expression(value).is_some()
}
