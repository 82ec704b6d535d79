//! A bill for the simulated nodes, in FOCUS's columns.

use chrono::TimeDelta;
use rust_decimal::Decimal;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::costs::query::CostStep;
use crate::domain::nodes::view::Node;

const HEADER: &str = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,ChargePeriodEnd,BillingAccountId,SubAccountId,ResourceId\n";

/// A week that ended some days ago, since bills come late.
pub fn billed_days(now: Time) -> Range {
    let to = time::start_of_day(now) - TimeDelta::days(4);
    Range {
        from: to - TimeDelta::days(7),
        to,
    }
}

/// On-demand machines come 12% below their price, as under a commitment, and one machine is in no cluster.
/// `None` if no node ran on those days.
pub fn bill(nodes: &[Node], days: Range) -> Option<String> {
    let mut rows = String::new();
    for day in CostStep::Day.buckets(days) {
        rows.extend(nodes.iter().filter_map(|node| charge(node, day)));
    }
    if rows.is_empty() {
        return None;
    }
    let stranger = row(Decimal::new(1_613, 2), days, "i-0ba57104ba5710400");
    Some(format!("{HEADER}{rows}{stranger}"))
}

fn charge(node: &Node, day: Range) -> Option<String> {
    let life = Range {
        from: node.launched_at.unwrap_or(node.started_at),
        to: node.ended_at.unwrap_or(day.to),
    };
    let seconds = life.within(day)?.seconds();
    let percent = if node.capacity_type == Some(CapacityType::Spot) {
        100
    } else {
        88
    };
    let cost = node.price_per_hour?.decimal() * Decimal::from(seconds * percent)
        / Decimal::from(3_600 * 100);
    Some(row(cost.round_dp(6), day, node.instance_id.as_deref()?))
}

fn row(cost: Decimal, period: Range, instance: &str) -> String {
    format!(
        "{cost},{cost},USD,{},{},demo,production,{instance}\n",
        period.from.to_rfc3339(),
        period.to.to_rfc3339()
    )
}
