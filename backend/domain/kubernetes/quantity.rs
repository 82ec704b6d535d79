//! Kubernetes quantities such as `1930m`, `16Gi` and `1e3`.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

/// The value of a quantity, or `None` if the text is not one or is out of range.
pub fn parse(text: &str) -> Option<Decimal> {
    let end = text
        .find(|c: char| !c.is_ascii_digit() && !"+-.".contains(c))
        .unwrap_or(text.len());
    let (number, suffix) = text.split_at(end);
    number
        .parse::<Decimal>()
        .ok()?
        .checked_mul(multiplier(suffix)?)
}

/// The value rounded up to a whole number, as Kubernetes does.
pub fn units(text: &str) -> Option<i64> {
    parse(text)?.ceil().to_i64().filter(|units| *units >= 0)
}

/// The value in thousandths, rounded up.
pub fn millis(text: &str) -> Option<i64> {
    parse(text)?
        .checked_mul(Decimal::ONE_THOUSAND)?
        .ceil()
        .to_i64()
        .filter(|millis| *millis >= 0)
}

fn multiplier(suffix: &str) -> Option<Decimal> {
    if let Some(power) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
        .iter()
        .position(|binary| *binary == suffix)
    {
        return Some(Decimal::from(1u64 << (10 * (power + 1))));
    }
    let exponent: i32 = match ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .iter()
        .position(|si| *si == suffix)
    {
        Some(step) => 3 * (step as i32 - 3),
        None => suffix.strip_prefix(['e', 'E'])?.parse().ok()?,
    };
    match u32::try_from(exponent) {
        Ok(exponent) => 10u64.checked_pow(exponent).map(Decimal::from),
        Err(_) => Decimal::try_new(1, exponent.unsigned_abs()).ok(),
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
            let _ = (units(&text), millis(&text));
        }
    }
}
