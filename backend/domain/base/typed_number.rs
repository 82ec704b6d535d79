//! Reads numbers as people type them into a form, with a comma or a point before the decimals.

use rust_decimal::Decimal;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::domain::base::money::Money;

/// For `deserialize_with`: reads an optional percentage, such as `12.5`, `12,5` or `12.5 %`.
pub fn percent<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Decimal>, D::Error> {
    let Some(text) = Option::<String>::deserialize(deserializer)? else {
        return Ok(None);
    };
    let percent = parse_percent(&text).map_err(D::Error::custom)?;
    Ok(Some(percent))
}

/// For `deserialize_with`: reads an optional amount, such as `0.02` or `0,02`.
pub fn money<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Money>, D::Error> {
    let Some(text) = Option::<String>::deserialize(deserializer)? else {
        return Ok(None);
    };
    let amount = parse_amount(&text).map_err(D::Error::custom)?;
    Ok(Some(Money::from(amount)))
}

fn parse_percent(text: &str) -> Result<Decimal, String> {
    let number = text.trim().trim_end_matches('%').trim_end();
    number
        .replace(',', ".")
        .parse()
        .map_err(|_| "must be a percentage, such as 12.5".to_owned())
}

/// Refuses an amount such as `1,200`, whose comma could mark decimals or thousands.
fn parse_amount(text: &str) -> Result<Decimal, String> {
    let text = text.trim();
    let with_point = text.replace(',', ".");
    let Ok(amount) = with_point.parse() else {
        return Err("must be a number without a currency, such as 0.02".to_owned());
    };

    if let Some((whole, fraction)) = text.split_once(',') {
        let could_be_thousands =
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3;
        if could_be_thousands {
            return Err(format!(
                "{text} has two readings. Write {with_point} or {whole}{fraction}"
            ));
        }
    }
    Ok(amount)
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    #[test]
    fn a_percentage_may_have_its_sign_and_a_comma() {
        for text in ["12.5", "12,5", "12.5%", " 12,5\u{a0}% "] {
            assert_eq!(parse_percent(text), Ok(dec!(12.5)), "{text}");
        }
        for text in ["ten", "%", "1,2,3"] {
            assert_eq!(
                parse_percent(text).unwrap_err(),
                "must be a percentage, such as 12.5"
            );
        }
    }

    #[test]
    fn an_amount_with_two_readings_is_refused() {
        assert_eq!(parse_amount("0,003"), Ok(dec!(0.003)));
        assert_eq!(parse_amount("1,25"), Ok(dec!(1.25)));
        assert_eq!(
            parse_amount("1,200").unwrap_err(),
            "1,200 has two readings. Write 1.200 or 1200"
        );
        assert!(parse_amount("1,200.5").is_err());
    }
}
