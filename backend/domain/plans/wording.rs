//! Words the figures of a plan, in the same way for pages, the API and the command line.

use rust_decimal::{Decimal, RoundingStrategy};

use crate::domain::base::figures::{grouped, money};
use crate::domain::base::money::{HOURS_PER_MONTH, Money};
use crate::domain::base::text::count;
use crate::domain::kubernetes::resource_list::{CPU, MEMORY, PODS, STORAGE};
use crate::domain::plans::pool_settings::NODES;
use crate::domain::plans::view::Plan;

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;

/// How a plan changes the cost, as in `-$1,682 a month (-15%)`. The percentage is of what all of
/// today's machines cost, and is left out unless each has a price. The result is `None` if the
/// change is not known.
pub fn cost_change(plan: &Plan) -> Option<String> {
    let mut whole_per_hour = plan.price_per_hour_before;
    if plan.unpriced_before > 0 {
        whole_per_hour = None;
    }
    let currency = plan.currency.as_deref()?;
    Some(monthly_change(
        plan.change_per_hour?,
        whole_per_hour,
        currency,
    ))
}

/// A sentence on the pods that Karpenter's first batch leaves for later, if there are any.
pub fn later_batches(plan: &Plan) -> Option<String> {
    let later = plan.later.as_ref()?;
    let pods = count(later.pods, "more pod");
    let nodes = count(later.launches, "more node");
    let mut sentence = format!("Later batches would then place {pods}, and launch {nodes}");
    if let Some(per_hour) = later.price_per_hour
        && let Some(currency) = &plan.currency
    {
        sentence += &format!(" for another {} a month", per_month(per_hour, currency));
    }
    Some(sentence + ".")
}

/// An hourly change by the month, with its share of a whole if there is one.
pub fn monthly_change(per_hour: Money, whole_per_hour: Option<Money>, currency: &str) -> String {
    let change = per_hour.decimal();
    if change.is_zero() {
        return format!("{} a month", per_month(per_hour, currency));
    }

    let sign = if change.is_sign_negative() { '-' } else { '+' };
    let size = per_month(change.abs().into(), currency);
    let whole = whole_per_hour.unwrap_or_default().decimal();
    let Some(percent) = (change.abs() * Decimal::ONE_HUNDRED).checked_div(whole) else {
        return format!("{sign}{size} a month");
    };

    let rounded = percent.round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero);
    if rounded.is_zero() {
        return format!("{sign}{size} a month (under 1%)");
    }
    let percent = grouped(&rounded.to_string());
    format!("{sign}{size} a month ({sign}{percent}%)")
}

/// What an hourly price comes to in a month, such as `$1,682`.
pub fn per_month(per_hour: Money, currency: &str) -> String {
    let amount = per_hour.decimal() * HOURS_PER_MONTH;
    money(&amount.into(), currency)
}

/// Some pods of several workloads, of which one is named: `21 pods of shop/cart and 1 other
/// workload`.
pub fn pods_of(pods: u64, workload: &str, workloads: usize) -> String {
    let pods = count(pods, "pod");
    let name = without_kind(workload);
    if workloads <= 1 {
        return format!("{pods} of {name}");
    }
    let others = count(workloads - 1, "other workload");
    format!("{pods} of {name} and {others}")
}

/// `shop/Deployment/cart` as `shop/cart`.
pub fn without_kind(workload: &str) -> String {
    let parts: Vec<&str> = workload.splitn(3, '/').collect();
    match parts[..] {
        [namespace, _kind, name] => format!("{namespace}/{name}"),
        _ => workload.to_owned(),
    }
}

/// An amount in the units of a `ResourceList`, such as `8 vCPUs` or `64 GiB of memory`.
pub fn amount_of(resource: &str, amount: i64) -> String {
    let in_units = |unit: i64| {
        let number = Decimal::from(amount) / Decimal::from(unit);
        grouped(&number.round_dp(3).normalize().to_string())
    };
    let is_bytes = resource == MEMORY || resource == STORAGE || resource.starts_with("hugepages-");
    match resource {
        CPU if amount == 1_000 => "1 vCPU".to_owned(),
        CPU => format!("{} vCPUs", in_units(1_000)),
        PODS => count(amount, "pod"),
        NODES => count(amount, "node"),
        _ if is_bytes && amount < GIB => format!("{} MiB of {resource}", in_units(MIB)),
        _ if is_bytes => format!("{} GiB of {resource}", in_units(GIB)),
        _ => format!("{} {resource}", in_units(1)),
    }
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    fn plan(change: Decimal, before: Decimal) -> Plan {
        Plan {
            change_per_hour: Some(change.into()),
            price_per_hour_before: Some(before.into()),
            currency: Some("USD".to_owned()),
            ..Plan::default()
        }
    }

    #[test]
    fn a_change_is_given_by_the_month_and_as_a_share() {
        for (change, before, expected) in [
            (dec!(-2.304), dec!(15.36), "-$1,682 a month (-15%)"),
            (dec!(0.096), dec!(0.048), "+$70.08 a month (+200%)"),
            (dec!(0.01), dec!(100), "+$7.30 a month (under 1%)"),
            (dec!(1), dec!(0), "+$730 a month"),
            (dec!(0), dec!(5), "$0.00 a month"),
        ] {
            assert_eq!(cost_change(&plan(change, before)).unwrap(), expected);
        }
    }

    #[test]
    fn what_is_not_known_is_not_worded() {
        let mut partly_priced = plan(dec!(1), dec!(2));
        partly_priced.unpriced_before = 1;
        assert_eq!(cost_change(&partly_priced).unwrap(), "+$730 a month");

        partly_priced.change_per_hour = None;
        assert_eq!(cost_change(&partly_priced), None);
    }
}
