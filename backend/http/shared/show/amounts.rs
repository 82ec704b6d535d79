//! Writes amounts of money.

use std::borrow::Borrow;

use crate::domain::base::figures::{decimals_for, in_currency, money};
use crate::domain::base::money::{Amounts, Money};
use crate::domain::costs::total::CostTotal;
use crate::http::shared::show::numbers::UNKNOWN;

/// An amount on a receipt. A tiny one gets the decimals that it needs.
pub fn fine(amount: &Money, currency: &str) -> String {
    let amount = amount.decimal();
    let decimals = decimals_for(amount, 2).max(4);
    in_currency(amount, decimals, currency)
}

/// A rate with all its decimals.
pub fn exact(amount: &Money, currency: &str) -> String {
    let amount = amount.decimal();
    let decimals = amount.scale().max(2);
    in_currency(amount, decimals, currency)
}

/// A difference, with its sign. One that is too small to matter is a dash.
pub fn change(amount: &Money, currency: &str) -> String {
    let difference = amount.decimal();
    if difference.round_dp(6).is_zero() {
        return "–".to_owned();
    }
    let sign = if difference.is_sign_negative() {
        "−"
    } else {
        "+"
    };
    let size = money(&difference.abs().into(), currency);
    format!("{sign}{size}")
}

/// A sum in one or more currencies. A partial sum is marked as a lower bound, or as unknown if it
/// leaves out everything.
pub fn total(amounts: &Amounts, is_partial: impl Borrow<bool>) -> String {
    let is_partial = *is_partial.borrow();
    if amounts.0.is_empty() {
        let word = if is_partial { UNKNOWN } else { "None" };
        return word.to_owned();
    }

    let mut parts = Vec::new();
    for part in &amounts.0 {
        parts.push(money(&part.amount, &part.currency));
    }
    let sum = parts.join(" + ");
    if is_partial {
        return format!("≥\u{a0}{sum}");
    }
    sum
}

pub fn cost(sum: &CostTotal) -> String {
    total(&sum.cost, sum.is_partial())
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    #[test]
    fn a_rate_keeps_all_its_decimals() {
        let rate = dec!(0.742916046).into();
        assert_eq!(exact(&rate, "CNY"), "0.742916046\u{a0}CNY");
    }

    #[test]
    fn a_tiny_amount_on_a_receipt_does_not_read_as_nothing() {
        assert_eq!(fine(&dec!(0.12).into(), "USD"), "$0.1200");
        assert_eq!(fine(&dec!(0.0000365297).into(), "USD"), "$0.000037");
    }

    #[test]
    fn a_sum_of_nothing_known_is_not_zero() {
        assert_eq!(total(&Amounts::default(), true), UNKNOWN);
    }
}
