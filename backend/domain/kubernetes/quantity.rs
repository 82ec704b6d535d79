//! Reads Kubernetes quantities such as `1930m`, `16Gi` and `1e3`, in exact decimals.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

/// The value of a quantity, or `None` if the text is not one or is out of range.
pub fn parse(text: &str) -> Option<Decimal> {
    let suffix = text.trim_start_matches(|c| matches!(c, '0'..='9' | '+' | '-' | '.'));
    let number: Decimal = text.strip_suffix(suffix)?.parse().ok()?;
    number.checked_mul(multiplier(suffix)?)
}

/// The value rounded up to a whole number, as Kubernetes does. A negative one is refused.
pub fn units(text: &str) -> Option<i64> {
    round_up(parse(text)?)
}

/// Like [`units`], in thousandths.
pub fn millis(text: &str) -> Option<i64> {
    round_up(parse(text)?.checked_mul(Decimal::ONE_THOUSAND)?)
}

fn round_up(value: Decimal) -> Option<i64> {
    value.ceil().to_i64().filter(|whole| *whole >= 0)
}

fn multiplier(suffix: &str) -> Option<Decimal> {
    match suffix {
        "Ki" => power_of_1024(1),
        "Mi" => power_of_1024(2),
        "Gi" => power_of_1024(3),
        "Ti" => power_of_1024(4),
        "Pi" => power_of_1024(5),
        "Ei" => power_of_1024(6),
        "n" => power_of_ten(-9),
        "u" => power_of_ten(-6),
        "m" => power_of_ten(-3),
        "" => power_of_ten(0),
        "k" => power_of_ten(3),
        "M" => power_of_ten(6),
        "G" => power_of_ten(9),
        "T" => power_of_ten(12),
        "P" => power_of_ten(15),
        "E" => power_of_ten(18),
        _ => {
            let exponent = suffix.strip_prefix(['e', 'E'])?;
            power_of_ten(exponent.parse().ok()?)
        }
    }
}

fn power_of_1024(exponent: u32) -> Option<Decimal> {
    1024u64.checked_pow(exponent).map(Decimal::from)
}

fn power_of_ten(exponent: i32) -> Option<Decimal> {
    let digits = exponent.unsigned_abs();
    if exponent < 0 {
        Decimal::try_new(1, digits).ok()
    } else {
        10u64.checked_pow(digits).map(Decimal::from)
    }
}

#[cfg(test)]
mod tests {
    use proptest::proptest;

    use super::*;

    #[test]
    fn reads_every_suffix() {
        assert_eq!(millis("1930m"), Some(1930));
        assert_eq!(millis("0.5"), Some(500));
        assert_eq!(units("8029624Ki"), Some(8_222_334_976));
        assert_eq!(units("10k"), Some(10_000));
        assert_eq!(units("1500m"), Some(2));
        assert_eq!(units("12e6"), Some(12_000_000));
        assert_eq!(units("1E"), Some(1_000_000_000_000_000_000));
        for text in ["", "Gi", "1GB", "-1", "1e99", "99Ei"] {
            assert_eq!(units(text), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn no_text_panics(text in "[-+.0-9]{0,40}[eEKMGimé]{0,2}[-0-9]{0,12}") {
            let _ = units(&text);
            let _ = millis(&text);
        }
    }
}
