//! Writes numbers and amounts of money for people, on pages and in sentences alike.

use rust_decimal::{Decimal, RoundingStrategy, dec};

use crate::domain::base::money::Money;

/// An amount to read at a glance. One that is not zero never reads as zero.
pub fn money(amount: &Money, currency: &str) -> String {
    let amount = amount.decimal();
    let size = amount.abs();
    let decimals = if size >= Decimal::ONE_HUNDRED {
        0
    } else if size >= dec!(0.01) || size.is_zero() {
        2
    } else {
        decimals_for(size, 1).max(4)
    };
    in_currency(amount, decimals, currency)
}

pub fn in_currency(amount: Decimal, decimals: u32, currency: &str) -> String {
    let rounded = amount.round_dp_with_strategy(decimals, RoundingStrategy::MidpointAwayFromZero);
    let digits = grouped(&format!("{:.*}", decimals as usize, rounded.abs()));
    let sign = if rounded < Decimal::ZERO { "−" } else { "" };
    match currency {
        "USD" => format!("{sign}${digits}"),
        "EUR" => format!("{sign}€{digits}"),
        code => format!("{sign}{digits}\u{a0}{code}"),
    }
}

/// Puts commas between the thousands of a number, which may have a sign and decimals.
pub fn grouped(number: &str) -> String {
    let digits_start = if number.starts_with('-') { 1 } else { 0 };
    let mut group_end = number.find('.').unwrap_or(number.len());

    let mut text = number.to_owned();
    while group_end > digits_start + 3 {
        group_end -= 3;
        text.insert(group_end, ',');
    }
    text
}

/// How many decimals it takes to show this many significant digits of a number.
pub fn decimals_for(number: Decimal, digits: u32) -> u32 {
    match number.round_sf(digits) {
        Some(rounded) => rounded.normalize().scale(),
        None => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_is_rounded_for_reading_but_never_to_zero() {
        let dollars = |amount: Decimal| money(&amount.into(), "USD");
        assert_eq!(dollars(dec!(1234567.5)), "$1,234,568");
        assert_eq!(dollars(dec!(86.205)), "$86.21");
        assert_eq!(dollars(dec!(0.0093)), "$0.0093");
        assert_eq!(dollars(dec!(0.000027)), "$0.00003");
        assert_eq!(dollars(dec!(-380)), "−$380");
    }

    #[test]
    fn thousands_are_grouped_between_the_sign_and_the_decimals() {
        assert_eq!(grouped("123"), "123");
        assert_eq!(grouped("-123"), "-123");
        assert_eq!(grouped("-1234"), "-1,234");
        assert_eq!(grouped("1234567.8901"), "1,234,567.8901");
    }
}
