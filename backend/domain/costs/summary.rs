//! Says where the month's cost stands, and where it will end.
//!
//! Each cluster is projected by itself. If it was watched on enough days of the last week, their
//! average is carried forward. Otherwise its live nodes are taken to stay until the month ends.

use std::collections::BTreeMap;

use chrono::{Months, TimeDelta};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::directory::Directory;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::money::Amounts;
use crate::domain::base::sight::Sight;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::costs::answer::{Cost, CostAnswer};
use crate::domain::costs::outlook::{Outlook, Spend};
use crate::domain::costs::query::CostStep;
use crate::domain::costs::total::CostTotal;

const DAY: TimeDelta = TimeDelta::days(1);
/// A day counts as watched despite a gap as short as a restart.
const LONGEST_RESTART: TimeDelta = TimeDelta::minutes(5);
/// The fewest watched days to project from. An average of fewer might be of little but a weekend.
const MIN_WATCHED_DAYS: usize = 4;

/// Where the month stands.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct CostSummary {
    /// Per hour now, of the nodes, disks and fees that have a price, in the clusters that can be
    /// seen.
    pub run_rate: Amounts,
    /// The part of `run_rate` whose `price_basis` is `estimated` or `assumed`.
    pub guessed_run_rate: Amounts,
    /// Nodes, disks and fees that `run_rate` leaves out for having no price.
    pub unpriced_now: i64,
    /// The nodes among those.
    pub unpriced_nodes_now: i64,
    /// The clusters that `run_rate` leaves out because they cannot be seen now.
    pub unseen_clusters: i64,
    pub month_to_date: CostTotal,
    /// The month to date, and the rest of it at the prices that will then apply. It leaves out what
    /// those two leave out.
    pub month_end: Amounts,
    /// The part of `month_end` that rests on an `estimated` or `assumed` price.
    pub guessed_month_end: Amounts,
    /// The clusters that are projected from their watched days of the last week.
    pub clusters_projected_from_days: i64,
    /// The clusters that have too few such days, and are projected from their live nodes.
    pub clusters_projected_from_live_nodes: i64,
}

impl CostSummary {
    /// The first day whose costs a summary needs.
    pub fn since(now: Time) -> Time {
        let day_before_last_week = last_week(now).from - DAY;
        time::start_of_month(now).min(day_before_last_week)
    }

    /// Sums up the month. `days` has the costs by day and cluster, from [`Self::since`] or earlier.
    pub fn of(days: &CostAnswer, outlooks: &BTreeMap<ClusterId, Outlook>, now: Time) -> Self {
        let present = Range {
            from: now,
            to: now + TimeDelta::seconds(1),
        };
        let month_to_date = days.total(Range {
            from: time::start_of_month(now),
            to: present.to,
        });
        let mut summary = Self {
            month_end: month_to_date.cost.clone(),
            guessed_month_end: month_to_date.guessed_cost.clone(),
            month_to_date,
            ..Self::default()
        };

        let mut items_by_cluster: BTreeMap<_, Vec<&Cost>> = BTreeMap::new();
        for item in &days.items {
            items_by_cluster
                .entry(item.cluster_id)
                .or_default()
                .push(item);
        }

        let sight = &days.scope.sight;
        let no_outlook = Outlook::default();
        for cluster in sight.clusters() {
            if !is_live(cluster, &days.scope.directory) {
                continue;
            }
            let outlook = outlooks.get(&cluster).unwrap_or(&no_outlook);
            let is_seen = !sight.is_blind(Some(cluster), present);
            if is_seen {
                summary.add_to_run_rate(outlook);
            } else {
                summary.unseen_clusters += 1;
            }

            let items = items_by_cluster.remove(&Some(cluster)).unwrap_or_default();
            if let Some(watched_days) = WatchedDays::find(&items, sight, cluster, now)
                && !watched_days.lack_prices_of(outlook)
            {
                summary.add_to_month_end(&watched_days.project(outlook, rest_of_month(now)));
                summary.clusters_projected_from_days += 1;
            } else if is_seen && !outlook.rest_of_month.is_empty() {
                summary.add_to_month_end(&outlook.rest_of_month);
                summary.clusters_projected_from_live_nodes += 1;
            }
        }
        summary
    }

    fn add_to_run_rate(&mut self, outlook: &Outlook) {
        self.run_rate.add_all(&outlook.per_hour.cost);
        self.guessed_run_rate.add_all(&outlook.per_hour.guessed);
        self.unpriced_now += outlook.unpriced_nodes + outlook.unpriced_extras;
        self.unpriced_nodes_now += outlook.unpriced_nodes;
    }

    fn add_to_month_end(&mut self, spend: &Spend) {
        self.month_end.add_all(&spend.cost);
        self.guessed_month_end.add_all(&spend.guessed);
    }

    /// Whether `run_rate` leaves something out, and so is a lower bound.
    pub fn is_run_rate_partial(&self) -> bool {
        self.unpriced_now + self.unseen_clusters > 0
    }

    /// Whether `month_end` leaves something out, and so is a lower bound.
    pub fn is_month_end_partial(&self) -> bool {
        self.month_to_date.is_partial() || self.is_run_rate_partial()
    }
}

fn is_live(cluster: ClusterId, directory: &Directory) -> bool {
    let entry = directory.clusters.get(&cluster);
    entry.is_some_and(|entry| entry.archived_at.is_none())
}

/// The last 7 whole days.
pub fn last_week(now: Time) -> Range {
    let today = time::start_of_day(now);
    Range {
        from: today - TimeDelta::days(7),
        to: today,
    }
}

/// The time from now until the month ends.
pub fn rest_of_month(now: Time) -> Range {
    Range {
        from: now,
        to: time::start_of_month(now) + Months::new(1),
    }
}

/// One cluster's cost on the days of the last week on which it was watched.
struct WatchedDays {
    total: CostTotal,
    length: TimeDelta,
}

impl WatchedDays {
    /// Returns `None` if the days are too few. They count from the one after the first cost, so
    /// that a new pool is not averaged with the time before it.
    fn find(items: &[&Cost], sight: &Sight, cluster: ClusterId, now: Time) -> Option<Self> {
        let first_day = items.iter().map(|item| item.start).min()?;

        let mut days = Vec::new();
        for day in CostStep::Day.buckets(last_week(now)) {
            let unwatched_seconds = sight.unwatched_seconds(Some(cluster), day);
            if day.from > first_day && unwatched_seconds <= LONGEST_RESTART.num_seconds() {
                days.push(day.from);
            }
        }
        if days.len() < MIN_WATCHED_DAYS {
            return None;
        }

        let counted = items.iter().filter(|item| days.contains(&item.start));
        Some(Self {
            total: CostTotal::of(counted.copied(), 0.0),
            length: DAY * days.len() as i32,
        })
    }

    /// Whether something that will have a price had none on these days, so that their average
    /// would miss it.
    fn lack_prices_of(&self, outlook: &Outlook) -> bool {
        if outlook.rest_of_month.is_empty() {
            return false;
        }
        for coming in &outlook.rest_of_month.cost.0 {
            let is_new_currency = self.total.cost.get(&coming.currency).is_none();
            if is_new_currency {
                return true;
            }
        }
        let average_unpriced_nodes = self.total.unpriced_hours / self.length.num_hours() as f64;
        average_unpriced_nodes.round() as i64 > outlook.nodes_left_unpriced
    }

    /// What the time `ahead` costs if it is like these days, apart from its prices.
    fn project(&self, outlook: &Outlook, ahead: Range) -> Spend {
        let seconds_ahead = Decimal::from(ahead.seconds());
        let seconds_watched = Decimal::from(self.length.num_seconds());
        Spend::of(&self.total).map(|amount, currency| {
            let at_past_prices = amount * seconds_ahead / seconds_watched;
            at_past_prices.saturating_mul(outlook.price_factor(currency))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rust_decimal::dec;
    use uuid::Uuid;

    use super::*;
    use crate::domain::base::directory::NamedCluster;
    use crate::domain::base::query_context::QueryContext;
    use crate::domain::costs::answer::{CostSum, Figures};
    use crate::domain::costs::query::{Attribute, CostFilter, CostQuery};

    /// The start of a day of November 2026. It is now the 29th, so 48 hours are left.
    fn day(number: i64) -> Time {
        time::parse_cell("2026-11-01").unwrap() + TimeDelta::days(number - 1)
    }

    fn gap(from_day: i64, to_day: i64) -> Range {
        Range {
            from: day(from_day),
            to: day(to_day),
        }
    }

    #[derive(Default)]
    struct Fleet {
        scope: QueryContext,
        sums: Vec<CostSum>,
        outlooks: BTreeMap<ClusterId, Outlook>,
    }

    impl Fleet {
        /// Adds a cluster whose live nodes cost `per_hour`.
        fn cluster(&mut self, per_hour: Decimal, gaps: &[Range]) -> ClusterId {
            let id = ClusterId(Uuid::from_u128(self.outlooks.len() as u128));
            let named = NamedCluster {
                name: id.to_string(),
                archived_at: None,
            };
            self.scope.directory.clusters.insert(id, named);
            let watched_until = day(29) + TimeDelta::seconds(1);
            self.scope.sight.add(id, watched_until, gaps.to_vec());

            let rest_of_month = per_hour * dec!(48);
            let outlook = self.outlooks.entry(id).or_default();
            outlook.per_hour.cost.add(per_hour.into(), "USD");
            outlook.rest_of_month.cost.add(rest_of_month.into(), "USD");
            id
        }

        fn spend(
            &mut self,
            cluster: ClusterId,
            days: impl IntoIterator<Item = i64>,
            daily: Decimal,
        ) {
            for number in days {
                self.sums.push(CostSum {
                    at: day(number),
                    group: Arc::new([Some(cluster.to_string())]),
                    currency: Some("USD".to_owned()),
                    figures: Figures {
                        rate_seconds: Some(daily * dec!(3600)),
                        ..Figures::default()
                    },
                });
            }
        }

        fn summary(self) -> CostSummary {
            let query = CostQuery {
                range: Range {
                    from: CostSummary::since(day(29)),
                    to: day(29) + TimeDelta::seconds(1),
                },
                step: Some(CostStep::Day),
                group_by: vec![Attribute::Cluster.into()],
                filter: CostFilter::new(),
            };
            let days = CostAnswer {
                items: query.items(self.sums, &self.scope),
                scope: self.scope,
            };
            CostSummary::of(&days, &self.outlooks, day(29))
        }
    }

    /// What month end adds to the month so far.
    fn projected(summary: &CostSummary) -> Decimal {
        let month_end = summary.month_end.get("USD").unwrap();
        let so_far = summary.month_to_date.cost.get("USD").unwrap();
        month_end.decimal() - so_far.decimal()
    }

    #[test]
    fn one_old_node_is_no_history_of_a_cluster_that_was_just_connected() {
        let mut fleet = Fleet::default();
        let new = fleet.cluster(dec!(1.92), &[gap(1, 29)]);
        fleet.spend(new, 1..29, dec!(2.304));

        let summary = fleet.summary();
        assert_eq!(projected(&summary), dec!(92.16));
        assert_eq!(summary.month_to_date.unwatched_hours, 28.0 * 24.0);
        assert!(summary.is_month_end_partial());
    }

    #[test]
    fn each_cluster_is_projected_from_its_own_watched_days() {
        let mut fleet = Fleet::default();
        let old = fleet.cluster(dec!(99), &[gap(24, 26)]);
        fleet.spend(old, (1..24).chain(26..29), dec!(10));
        fleet.spend(old, 24..26, dec!(1));
        fleet.cluster(dec!(1), &[gap(1, 29)]);

        let summary = fleet.summary();
        assert_eq!(projected(&summary), dec!(20) + dec!(48));
        assert_eq!(summary.clusters_projected_from_days, 1);
        assert_eq!(summary.clusters_projected_from_live_nodes, 1);
    }

    #[test]
    fn an_archived_cluster_costs_nothing_more_and_an_unseen_one_has_no_run_rate() {
        let mut fleet = Fleet::default();
        let archived = fleet.cluster(dec!(1), &[]);
        fleet.spend(archived, 1..29, dec!(24));
        let clusters = &mut fleet.scope.directory.clusters;
        clusters.get_mut(&archived).unwrap().archived_at = Some(day(29));
        fleet.cluster(dec!(5), &[gap(20, 30)]);

        let summary = fleet.summary();
        assert_eq!(projected(&summary), dec!(0));
        assert_eq!(summary.run_rate, Amounts::default());
        assert_eq!(summary.unseen_clusters, 1);
    }

    #[test]
    fn days_on_which_nodes_had_no_price_yet_are_not_averaged() {
        let mut fleet = Fleet::default();
        let cluster = fleet.cluster(dec!(2), &[]);
        fleet.spend(cluster, 1..29, dec!(24));
        for sum in &mut fleet.sums {
            sum.figures.unpriced_seconds = DAY.num_seconds();
        }
        assert_eq!(projected(&fleet.summary()), dec!(96));
    }
}
