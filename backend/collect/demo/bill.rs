//! A bill for the simulated nodes, in FOCUS's columns.

use chrono::TimeDelta;
use rust_decimal::Decimal;

use crate::domain::{
    classify::CapacityType,
    cost::query::CostStep,
    node::Node,
    time::{self, Range, Time},
};

const HEADER: &str = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,BillingAccountId,ResourceId\n";

/// A week that ended some days ago, since bills come late.
pub fn billed_days(now: Time) -> Range {
    let to = time::start_of_day(now) - TimeDelta::days(4);
    Range { from: to - TimeDelta::days(7), to }
}

/// On-demand machines come 12% below their price, as under a commitment, and one machine is in no cluster.
/// `None` if no node ran on those days.
pub fn bill(nodes: &[Node], days: Range) -> Option<String> {
    let row =
        |cost: Decimal, at: Time, instance: &str| format!("{cost},{cost},USD,{},demo,{instance}\n", at.to_rfc3339());
    let charge = |node: &Node, day: Range| {
        let (from, to) =
            (node.launched_at.unwrap_or(node.started_at).max(day.from), node.ended_at.unwrap_or(day.to).min(day.to));
        let seconds = Some((to - from).num_seconds()).filter(|seconds| *seconds > 0)?;
        let percent = if node.capacity_type == Some(CapacityType::Spot) { 100 } else { 88 };
        let cost = node.price_per_hour?.decimal() * Decimal::from(seconds * percent) / Decimal::from(3_600 * 100);
        Some(row(cost.round_dp(6), from, node.instance_id.as_deref()?))
    };
    let rows: String =
        CostStep::Day.buckets(days).flat_map(|day| nodes.iter().filter_map(move |node| charge(node, day))).collect();
    let stranger = row(Decimal::new(1_613, 2), days.from, "i-0ba57104ba5710400");
    (!rows.is_empty()).then(|| format!("{HEADER}{rows}{stranger}"))
}
