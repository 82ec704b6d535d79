//! Checks a rate or a currency, whether it comes from a file, a feed, a rule or a bill.

use rust_decimal::{Decimal, dec};

use crate::domain::base::money::{self, MAX_RATE, Money};

/// How far a spreadsheet's binary floats may miss a rate, as in 0.09600000000000001.
const FLOAT_NOISE: Decimal = dec!(0.000_000_000_000_1);

/// Checks that a rate is above zero, is not absurdly high, and has no more decimals than are kept.
pub fn rate(rate: Decimal) -> Result<Money, String> {
    let rounded = Money::from(rate);
    if rounded.decimal() <= Decimal::ZERO {
        return Err(format!(
            "is {rate}, but a price must be above zero; leave out a price that is unknown"
        ));
    }
    if rate >= MAX_RATE.into() {
        return Err(format!("is {rate}, but a price must be below {MAX_RATE}"));
    }
    if (rounded.decimal() - rate).abs() > FLOAT_NOISE {
        return Err(format!(
            "{rate} has more than {} decimals; round it",
            money::DECIMALS
        ));
    }
    Ok(rounded)
}

/// Checks that a currency has the form of an ISO 4217 code, and returns it in upper case.
pub fn currency(code: &str) -> Result<String, String> {
    let is_code = code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic());
    if !is_code {
        return Err(format!(
            "{code:?} is not a three-letter currency code, such as USD"
        ));
    }
    Ok(code.to_uppercase())
}
