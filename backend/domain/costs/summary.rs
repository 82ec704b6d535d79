//! Where the month stands, and where it will end. Each cluster is projected by itself, from the time that was watched.

use std::collections::BTreeMap;

use chrono::{Months, TimeDelta};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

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
/// An average of fewer days might be of little but a weekend.
const FEWEST_DAYS: usize = 4;

/// Where the month stands.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct CostSummary {
    /// Per hour now, of the nodes, disks and fees that have a price, in the clusters that can be seen.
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
    /// The month to date, and the rest of it at the prices that will then apply. It leaves out what those two leave out.
    pub month_end: Amounts,
    /// The part of `month_end` that rests on an `estimated` or `assumed` price.
    pub guessed_month_end: Amounts,
    /// The clusters that are projected from their watched days of the last week.
    pub clusters_projected_from_days: i64,
    /// The clusters that have too few such days, and are projected from their live nodes.
    pub clusters_projected_from_live_nodes: i64,
}

impl CostSummary {
    /// The first day that it needs.
    pub fn since(now: Time) -> Time {
        time::start_of_month(now).min(last_week(now).from - DAY)
    }

    /// `days` are by day and cluster, from [`Self::since`] or earlier.
    pub fn of(days: &CostAnswer, outlooks: &BTreeMap<ClusterId, Outlook>, now: Time) -> Self {
        let sight = &days.scope.sight;
        let present = Range {
            from: now,
            to: now + TimeDelta::seconds(1),
        };
        let month_to_date = days.total(Range {
            from: time::start_of_month(now),
            to: present.to,
        });
        let mut month_end = Spend::of(&month_to_date);
        let mut run_rate = Spend::default();
        let mut summary = Self {
            month_to_date,
            ..Self::default()
        };

        let mut by_cluster: BTreeMap<_, Vec<&Cost>> = BTreeMap::new();
        for item in &days.items {
            by_cluster.entry(item.cluster_id).or_default().push(item);
        }
        let is_live = |id: &ClusterId| {
            days.scope
                .directory
                .clusters
                .get(id)
                .is_some_and(|own| own.archived_at.is_none())
        };
        let nothing = Outlook::default();
        for cluster in sight.clusters().filter(is_live) {
            let outlook = outlooks.get(&cluster).unwrap_or(&nothing);
            let is_seen = !sight.is_blind(Some(cluster), present);
            if is_seen {
                run_rate.add_all(&outlook.per_hour);
                summary.unpriced_now += outlook.unpriced_nodes + outlook.unpriced_extras;
                summary.unpriced_nodes_now += outlook.unpriced_nodes;
            } else {
                summary.unseen_clusters += 1;
            }

            let items = by_cluster.remove(&Some(cluster)).unwrap_or_default();
            let history = WatchedDays::of(&items, sight, cluster, now);
            if let Some(history) = history.filter(|history| !history.lacks_prices_of(outlook)) {
                month_end.add_all(&history.project(outlook, rest_of_month(now)));
                summary.clusters_projected_from_days += 1;
            } else if is_seen && !outlook.rest_of_month.cost.0.is_empty() {
                month_end.add_all(&outlook.rest_of_month);
                summary.clusters_projected_from_live_nodes += 1;
            }
        }
        Self {
            run_rate: run_rate.cost,
            guessed_run_rate: run_rate.guessed,
            month_end: month_end.cost,
            guessed_month_end: month_end.guessed,
            ..summary
        }
    }

    pub fn is_run_rate_partial(&self) -> bool {
        self.unpriced_now + self.unseen_clusters > 0
    }

    pub fn is_month_end_partial(&self) -> bool {
        self.month_to_date.is_partial() || self.is_run_rate_partial()
    }
}

/// The last 7 whole days.
pub fn last_week(now: Time) -> Range {
    let today = time::start_of_day(now);
    Range {
        from: today - TimeDelta::days(7),
        to: today,
    }
}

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
    /// `None` if they are too few. Days count from the one after the first cost, so that a new pool is not averaged
    /// with the time before it.
    fn of(items: &[&Cost], sight: &Sight, cluster: ClusterId, now: Time) -> Option<Self> {
        let first_day = items.iter().map(|item| item.start).min()?;
        let mut days = Vec::new();
        for day in CostStep::Day.buckets(last_week(now)) {
            let is_watched =
                sight.unwatched_seconds(Some(cluster), day) <= LONGEST_RESTART.num_seconds();
            if is_watched && day.from > first_day {
                days.push(day.from);
            }
        }
        if days.len() < FEWEST_DAYS {
            return None;
        }
        let counted = items
            .iter()
            .copied()
            .filter(|item| days.contains(&item.start));
        Some(Self {
            total: CostTotal::of(counted, 0.0),
            length: DAY * days.len() as i32,
        })
    }

    /// Whether something that will have a price had none on these days, so that their average would miss it.
    fn lacks_prices_of(&self, outlook: &Outlook) -> bool {
        let coming = &outlook.rest_of_month.cost.0;
        let has_new_currency = coming
            .iter()
            .any(|part| self.total.cost.get(&part.currency).is_none());
        let unpriced_nodes = self.total.unpriced_hours / self.length.num_hours() as f64;
        has_new_currency
            || !coming.is_empty() && unpriced_nodes.round() as i64 > outlook.nodes_left_unpriced
    }

    fn project(&self, outlook: &Outlook, ahead: Range) -> Spend {
        Spend::of(&self.total).map(|amount, currency| {
            let at_past_prices =
                amount * Decimal::from(ahead.seconds()) / Decimal::from(self.length.num_seconds());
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

    #[derive(Default)]
    struct Fleet {
        scope: QueryContext,
        sums: Vec<CostSum>,
        outlooks: BTreeMap<ClusterId, Outlook>,
    }

    impl Fleet {
        /// A cluster whose live nodes cost `per_hour`.
        fn cluster(&mut self, per_hour: Decimal, gaps: &[Range]) -> ClusterId {
            let id = ClusterId(Uuid::from_u128(self.outlooks.len() as u128));
            self.scope.directory.clusters.insert(
                id,
                NamedCluster {
                    name: id.to_string(),
                    archived_at: None,
                },
            );
            self.scope
                .sight
                .add(id, day(29) + TimeDelta::seconds(1), gaps.to_vec());
            let outlook = self.outlooks.entry(id).or_default();
            outlook.per_hour.cost.add(per_hour.into(), "USD");
            outlook
                .rest_of_month
                .cost
                .add((per_hour * dec!(48)).into(), "USD");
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
        summary.month_end.get("USD").unwrap().decimal()
            - summary.month_to_date.cost.get("USD").unwrap().decimal()
    }

    #[test]
    fn one_old_node_is_no_history_of_a_cluster_that_was_just_connected() {
        let mut fleet = Fleet::default();
        let new = fleet.cluster(
            dec!(1.92),
            &[Range {
                from: day(1),
                to: day(29),
            }],
        );
        fleet.spend(new, 1..29, dec!(2.304));
        let summary = fleet.summary();
        assert_eq!(projected(&summary), dec!(92.16));
        assert_eq!(summary.month_to_date.unwatched_hours, 28.0 * 24.0);
        assert!(summary.is_month_end_partial());
    }

    #[test]
    fn each_cluster_is_projected_from_its_own_watched_days() {
        let mut fleet = Fleet::default();
        let old = fleet.cluster(
            dec!(99),
            &[Range {
                from: day(24),
                to: day(26),
            }],
        );
        fleet.spend(old, (1..24).chain(26..29), dec!(10));
        fleet.spend(old, 24..26, dec!(1));
        fleet.cluster(
            dec!(1),
            &[Range {
                from: day(1),
                to: day(29),
            }],
        );
        let summary = fleet.summary();
        assert_eq!(projected(&summary), dec!(20) + dec!(48));
        assert_eq!(
            (
                summary.clusters_projected_from_days,
                summary.clusters_projected_from_live_nodes
            ),
            (1, 1)
        );
    }

    #[test]
    fn an_archived_cluster_costs_nothing_more_and_an_unseen_one_has_no_run_rate() {
        let mut fleet = Fleet::default();
        let archived = fleet.cluster(dec!(1), &[]);
        fleet.spend(archived, 1..29, dec!(24));
        fleet
            .scope
            .directory
            .clusters
            .get_mut(&archived)
            .unwrap()
            .archived_at = Some(day(29));
        fleet.cluster(
            dec!(5),
            &[Range {
                from: day(20),
                to: day(30),
            }],
        );
        let summary = fleet.summary();
        assert_eq!(projected(&summary), dec!(0));
        assert_eq!(
            (summary.run_rate, summary.unseen_clusters),
            (Amounts::default(), 1)
        );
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
