//! Reading each cluster's outlook: what its live nodes and its fees cost from now on.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::costs::outlook::Outlook;
use crate::domain::costs::query::CostQuery;
use crate::domain::costs::summary::{last_week, rest_of_month};
use crate::store::costs::slice_filter;

/// The outlook of each cluster that has something which the query's filter matches, as the cluster
/// was last seen. The query must come from [`CostQuery::by_id`].
pub async fn outlooks(
    conn: &mut PgConnection,
    query: &CostQuery,
    now: Time,
) -> Result<BTreeMap<ClusterId, Outlook>> {
    let ahead = rest_of_month(now);
    let week = last_week(now);
    let groups = sqlx::query_file_as!(
        LiveLines,
        "backend/store/costs/sql/outlooks.sql",
        slice_filter::allowed_values(query),
        query.level() as i32,
        ahead.from,
        ahead.to,
        week.from,
        week.to,
        ahead.seconds(),
    )
    .fetch_all(conn)
    .await?;

    let mut outlooks: BTreeMap<ClusterId, Outlook> = BTreeMap::new();
    for lines in groups {
        let outlook = outlooks.entry(lines.cluster).or_default();
        match &lines.currency {
            Some(currency) => lines.add_priced(outlook, currency),
            None => lines.add_unpriced(outlook),
        }
    }
    Ok(outlooks)
}

/// The sums of some alike live lines of one cluster. Each `Decimal` is in rate-seconds.
struct LiveLines {
    cluster: ClusterId,
    /// `None` if the lines have no price.
    currency: Option<String>,
    /// Whether the lines are of machines, and not of disks or fees.
    is_node: bool,
    /// Whether the query's filter matches the lines.
    is_chosen: bool,
    count_now: i64,
    count_at_month_end: i64,
    /// `None` if no line is in force now.
    rate: Option<Money>,
    guessed_rate: Money,
    rest_of_month: Decimal,
    guessed_rest_of_month: Decimal,
    last_week_paid: Decimal,
    /// What the same hours would cost at the prices of the rest of the month.
    last_week_repriced: Decimal,
}

impl LiveLines {
    fn add_priced(&self, outlook: &mut Outlook, currency: &str) {
        let paid = Money::from_rate_seconds(self.last_week_paid);
        let repriced = Money::from_rate_seconds(self.last_week_repriced);
        outlook.cluster_trend.add(paid, repriced, currency);
        if !self.is_chosen {
            return;
        }
        outlook.trend.add(paid, repriced, currency);

        if let Some(rate) = self.rate {
            outlook.per_hour.add(rate, self.guessed_rate, currency);
        }
        let cost = Money::from_rate_seconds(self.rest_of_month);
        let guessed = Money::from_rate_seconds(self.guessed_rest_of_month);
        outlook.rest_of_month.add(cost, guessed, currency);
    }

    fn add_unpriced(&self, outlook: &mut Outlook) {
        if !self.is_chosen {
            return;
        }
        if self.is_node {
            outlook.unpriced_nodes += self.count_now;
            outlook.nodes_left_unpriced += self.count_at_month_end;
        } else {
            outlook.unpriced_extras += self.count_now;
        }
    }
}
