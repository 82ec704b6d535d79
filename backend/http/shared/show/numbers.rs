//! Writes counts, shares and sizes.
//!
//! A number is taken as `impl Borrow`, because a template passes a field by reference and the
//! result of a call by value.

use std::borrow::Borrow;

use rust_decimal::Decimal;

use crate::domain::base::figures::grouped;

pub const UNKNOWN: &str = "Unknown";

const KIB: i64 = 1 << 10;
const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;

pub fn or_unknown(value: &Option<impl ToString>) -> String {
    match value {
        Some(value) => value.to_string(),
        None => UNKNOWN.to_owned(),
    }
}

pub fn number(number: impl Borrow<i64>) -> String {
    grouped(&number.borrow().to_string())
}

/// A part of a whole, to the nearest percent. A small part never reads as none.
pub fn percent(part: impl Borrow<i64>, whole: impl Borrow<i64>) -> String {
    // A fleet's memory in bytes, times 200, may not fit into 64 bits.
    let part = i128::from(*part.borrow());
    let whole = i128::from(*whole.borrow());
    if whole == 0 {
        return "–".to_owned();
    }
    let is_below_half_percent = part * 200 < whole;
    if part > 0 && is_below_half_percent {
        return "<\u{a0}1%".to_owned();
    }
    // This is 100 × part ÷ whole + ½, in whole numbers.
    let rounded = (part * 200 + whole) / (whole * 2);
    format!("{rounded}%")
}

/// A share of a whole, of which `unknown` more may belong to the part.
pub fn share(part: impl Borrow<i64>, unknown: impl Borrow<i64>, whole: impl Borrow<i64>) -> String {
    let part = *part.borrow();
    let whole = *whole.borrow();
    if *unknown.borrow() == 0 {
        return percent(part, whole);
    }
    if part == 0 {
        return UNKNOWN.to_owned();
    }
    format!("≥\u{a0}{}%", part * 100 / whole)
}

/// Cores, exactly if there are few, as in a pod's request. Many get fewer decimals.
pub fn cores(millis: impl Borrow<i64>) -> String {
    let millis = *millis.borrow();
    let decimals = match millis {
        ..10_000 => 3,
        10_000..100_000 => 1,
        _ => 0,
    };
    let rounded = Decimal::new(millis, 3).round_dp(decimals);
    grouped(&rounded.normalize().to_string())
}

/// Memory in GiB, or in a smaller unit if there is some but less than one.
pub fn gib(bytes: impl Borrow<i64>) -> String {
    let bytes = *bytes.borrow();
    let in_unit = |unit_bytes: i64, unit: &str| {
        let size = Decimal::from(bytes) / Decimal::from(unit_bytes);
        format!("{} {unit}", size.round_dp(1).normalize())
    };
    match bytes {
        1..KIB => in_unit(1, "B"),
        KIB..MIB => in_unit(KIB, "KiB"),
        MIB..GIB => in_unit(MIB, "MiB"),
        _ => in_unit(GIB, "GiB"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_request_does_not_read_as_nothing() {
        assert_eq!(gib(0), "0 GiB");
        assert_eq!(gib(16 * MIB), "16 MiB");
        assert_eq!(gib(1_536 * MIB), "1.5 GiB");
    }

    #[test]
    fn a_share_with_an_unknown_part_is_a_lower_bound_or_unknown() {
        assert_eq!(share(0, 0, 5), "0%");
        assert_eq!(share(0, 5, 5), UNKNOWN);
        assert_eq!(share(2, 1, 3), "≥\u{a0}66%");
    }
}
