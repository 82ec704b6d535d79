//! Sums the items of a cost query into the lines of a chart.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use crate::domain::base::directory::Place;
use crate::domain::base::money::Money;
use crate::domain::costs::answer::Cost;
use crate::domain::series::metric::Metric;
use crate::domain::series::query::{Series, SeriesQuery};

/// What tells one line from another. Lines are sorted by it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LineKey {
    group: Vec<Option<String>>,
    place: Place,
    currency: Option<String>,
}

impl SeriesQuery {
    /// The lines of a metric that is read from the costs. They have points only where there is an
    /// item, and [`Self::fill`] adds the others.
    pub fn of_costs(&self, items: &[Cost]) -> Vec<Series> {
        let mut lines: BTreeMap<LineKey, Series> = BTreeMap::new();
        for item in items {
            let value = self.value_of_cost(item);
            // A line of money is kept even without a value, because it reports its unpriced hours.
            if value.is_none() && !self.metric.is_money() {
                continue;
            }

            let line = lines.entry(self.line_of_cost(item)).or_default();
            let point = line.points.entry(item.start).or_default();
            if let Some(value) = value {
                *point = Some(point.unwrap_or_default().saturating_add(value));
            }
            if self.metric.is_money() {
                line.unpriced_hours += item.unpriced_hours;
                line.unpriced_extra_hours += item.unpriced_extra_hours;
                line.guessed_cost += self.guessed_part(item);
            }
        }

        lines
            .into_iter()
            .map(|(key, line)| Series {
                group: key.group,
                place: key.place,
                currency: key.currency,
                ..line
            })
            .collect()
    }

    /// How much of what an item adds rests on a stand-in price. That is known for its whole cost,
    /// and a part of the cost gets its proportion.
    fn guessed_part(&self, item: &Cost) -> Decimal {
        let guessed = item.guessed_cost.unwrap_or_default().decimal();
        if !self.metric.is_part_of_cost() {
            return guessed;
        }
        let part = self.value_of_cost(item).unwrap_or_default();
        let proportion = part.checked_div(item.cost.unwrap_or_default().decimal());
        guessed * proportion.unwrap_or_default()
    }

    /// What an item adds to the point of its bucket.
    fn value_of_cost(&self, item: &Cost) -> Option<Decimal> {
        let has_nodes = item.node_hours > 0.0;
        let sum = match self.metric {
            Metric::Nodes | Metric::UnpricedNodes if !has_nodes => return None,
            Metric::Nodes => Decimal::try_from(item.node_hours).ok()?,
            Metric::UnpricedNodes => Decimal::try_from(item.unpriced_hours).ok()?,
            Metric::CpuCost => item.resources.cpu_cost?.decimal(),
            Metric::MemoryCost => item.resources.memory_cost?.decimal(),
            Metric::GpuCost => item.resources.gpu_cost?.decimal(),
            Metric::OtherCost => item.resources.other_cost?.decimal(),
            Metric::CpuCoreHours => item.resources.cpu_core_hours?.try_into().ok()?,
            Metric::MemoryGibHours => item.resources.memory_gib_hours?.try_into().ok()?,
            Metric::GpuHours => item.resources.gpu_hours?.try_into().ok()?,
            _ => item.cost.map(Money::decimal)?,
        };
        if !self.metric.is_average() {
            return Some(sum);
        }

        let seconds = (item.end - item.start).num_seconds().max(1);
        Some(sum * Decimal::from(3_600) / Decimal::from(seconds))
    }

    fn line_of_cost(&self, item: &Cost) -> LineKey {
        let group = self
            .group_by
            .iter()
            .map(|dimension| item.value(&dimension.parse().ok()?))
            .collect();
        let currency = if self.metric.is_money() {
            item.currency.clone()
        } else {
            None
        };
        LineKey {
            group,
            place: item.place(),
            currency,
        }
    }
}
