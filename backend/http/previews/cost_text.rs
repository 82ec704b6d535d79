//! Writes the prices and the changes of cost that a preview's page shows.

use rust_decimal::Decimal;

use crate::domain::base::money::Money;
use crate::domain::previews::view::{CostRange, Fit};
use crate::http::shared::show;

/// Says by how much the cost of all nodes changes in so many hours, once for each currency.
pub fn changes(rows: &[CostRange], hours: i64) -> Vec<String> {
    rows.iter()
        .filter(|row| row.group == CostRange::ALL)
        .filter_map(|row| change_of(row, hours))
        .collect()
}

/// Returns `None` if the cost stays the same, or if the change is not known.
fn change_of(row: &CostRange, hours: i64) -> Option<String> {
    let currency = row.currency.as_deref()?;
    let before = row.before?.decimal();
    let least_per_hour = row.least_after?.decimal() - before;
    let most_per_hour = row.most_after?.decimal() - before;
    if least_per_hour.is_zero() && most_per_hour.is_zero() {
        return None;
    }

    let least = with_sign(least_per_hour * Decimal::from(hours), currency);
    let most = with_sign(most_per_hour * Decimal::from(hours), currency);
    if least == most {
        return Some(least);
    }
    Some(format!("{least} to {most}"))
}

fn with_sign(change: Decimal, currency: &str) -> String {
    let amount = show::money(&change.into(), currency);
    if change > Decimal::ZERO {
        return format!("+{amount}");
    }
    amount
}

/// Writes a range of prices, or one price if both ends are the same.
pub fn price_range(
    least: &Option<Money>,
    most: &Option<Money>,
    currency: &Option<String>,
) -> String {
    let (Some(least), Some(currency)) = (least, currency) else {
        return show::UNKNOWN.to_owned();
    };
    let from = show::money(least, currency);
    match most {
        Some(most) if most != least => format!("{from}–{}", show::money(most, currency)),
        _ => from,
    }
}

/// Writes the range of the hourly prices of the instance types that fit a pool.
pub fn fit_range(fit: &Fit) -> String {
    price_range(&fit.least_per_hour, &fit.most_per_hour, &fit.currency)
}
