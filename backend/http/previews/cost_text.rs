//! Writes the prices and the changes of cost that a preview's page shows.

use rust_decimal::Decimal;

use crate::domain::base::money::{HOURS_PER_MONTH, Money};
use crate::domain::plans::wording::per_month;
use crate::domain::previews::effect::CostEffect;
use crate::domain::previews::view::{CostRange, Fit};
use crate::http::shared::show;

/// Says by how much the monthly cost of all nodes changes, once for each currency.
pub fn changes(rows: &[CostRange]) -> Vec<String> {
    rows.iter()
        .filter(|row| row.group == CostRange::ALL)
        .filter_map(change_of)
        .collect()
}

/// How many of the nodes have no price today.
pub fn unpriced_nodes(rows: &[CostRange]) -> i64 {
    rows.iter()
        .filter(|row| row.group == CostRange::ALL && row.currency.is_none())
        .map(|row| row.nodes)
        .sum()
}

/// The two halves of a summary such as `-$1,682 a month (-15%)`.
pub struct Figure<'a> {
    pub amount: &'a str,
    pub rest: &'a str,
}

pub fn figure(cost: &CostEffect) -> Option<Figure<'_>> {
    let (amount, rest) = cost.summary_of_change()?.split_once(' ')?;
    Some(Figure { amount, rest })
}

/// One of the bars that compare the cost today with that afterwards.
pub struct CostBar {
    pub label: &'static str,
    pub tone: &'static str,
    pub percent: f64,
    pub per_month: String,
}

/// There are no bars unless both costs are known.
pub fn bars(cost: &CostEffect) -> Vec<CostBar> {
    let (Some(today), Some(afterwards), Some(currency)) = (
        cost.today_per_hour,
        cost.afterwards_per_hour,
        &cost.currency,
    ) else {
        return Vec::new();
    };
    let anyway = cost.anyway_per_hour.unwrap_or_default();
    let without_change = Money::from(today.decimal() + anyway.decimal());

    let highest = today.max(afterwards).max(without_change).decimal();
    let bar = |label, tone, per_hour: Money| {
        let share = per_hour.decimal().checked_div(highest).unwrap_or_default();
        CostBar {
            label,
            tone,
            percent: f64::try_from(share * Decimal::ONE_HUNDRED).unwrap_or_default(),
            per_month: per_month(per_hour, currency),
        }
    };
    let mut bars = vec![bar("Today", "s5", today)];
    if without_change != today {
        bars.push(bar("Without the change", "s5", without_change));
    }
    bars.push(bar("Afterwards", "c1", afterwards));
    bars
}

/// An hourly change by the month, with its sign.
pub fn change_per_month(per_hour: &Option<Money>, currency: &Option<String>) -> String {
    let per_month = per_hour.map(|change| Money::from(change.decimal() * HOURS_PER_MONTH));
    change(&per_month, currency)
}

/// A change that may be none, or not known.
pub fn change(amount: &Option<Money>, currency: &Option<String>) -> String {
    match (amount, currency) {
        (Some(amount), _) if amount.decimal().is_zero() => "None".to_owned(),
        (Some(amount), Some(currency)) => show::change(amount, currency),
        _ => show::UNKNOWN.to_owned(),
    }
}

/// A saving is shown in the colour of good news.
pub fn tone(change: &Option<Money>) -> &'static str {
    if change.unwrap_or_default() < Money::default() {
        "good"
    } else {
        ""
    }
}

/// Returns `None` if the cost stays the same, or if the change is not known.
fn change_of(row: &CostRange) -> Option<String> {
    let currency = row.currency.as_deref()?;
    let before = row.before?.decimal();
    let least_per_hour = row.least_after?.decimal() - before;
    let most_per_hour = row.most_after?.decimal() - before;
    if least_per_hour.is_zero() && most_per_hour.is_zero() {
        return None;
    }

    let least = with_sign(least_per_hour * HOURS_PER_MONTH, currency);
    let most = with_sign(most_per_hour * HOURS_PER_MONTH, currency);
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

/// Writes a range of hourly prices by the month, or one price if both ends are the same.
pub fn price_range(
    least: &Option<Money>,
    most: &Option<Money>,
    currency: &Option<String>,
) -> String {
    let (Some(least), Some(currency)) = (least, currency) else {
        return show::UNKNOWN.to_owned();
    };
    let from = per_month(*least, currency);
    match most {
        Some(most) if most != least => format!("{from}–{}", per_month(*most, currency)),
        _ => from,
    }
}

/// Writes the range of the monthly prices of the instance types that fit a pool.
pub fn fit_range(fit: &Fit) -> String {
    price_range(&fit.least_per_hour, &fit.most_per_hour, &fit.currency)
}
