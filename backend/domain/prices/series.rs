//! The history of one price, such as that of a spot `m5.large` in one zone, ready to be searched by time.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::time::Time;
use crate::domain::prices::price::{PriceKind, SourcedPrice};

/// All that decides whether, and how well, a price fits a machine.
#[derive(PartialEq, Eq, Hash)]
pub struct SeriesKey<'a> {
    cloud: &'a str,
    region: &'a str,
    zone: Option<&'a str>,
    os: &'a str,
    capacity_type: CapacityType,
    kind: PriceKind,
    is_estimate: bool,
    is_imported: bool,
}

impl<'a> SeriesKey<'a> {
    pub fn of(sourced: &'a SourcedPrice) -> Self {
        let price = &sourced.price;
        Self {
            cloud: &price.cloud,
            region: &price.region,
            zone: price.zone.as_deref(),
            os: &price.os,
            capacity_type: price.capacity_type,
            kind: price.kind,
            is_estimate: price.estimate,
            is_imported: sourced.is_imported,
        }
    }
}

struct Step<'a> {
    from: Time,
    /// `None` after the last price has ended.
    price: Option<&'a SourcedPrice>,
}

pub struct Series<'a> {
    /// The price with which it begins.
    pub first: &'a SourcedPrice,
    /// Oldest first.
    steps: Vec<Step<'a>>,
}

impl<'a> Series<'a> {
    /// From prices that share a [`SeriesKey`]. Among those in force the latest start wins, and then the latest stored.
    pub fn new(mut prices: Vec<&'a SourcedPrice>) -> Option<Self> {
        prices.sort_by_key(|sourced| (sourced.price.valid_from, sourced.id));
        let mut instants = Vec::new();
        for sourced in &prices {
            instants.push(sourced.price.valid_from);
            instants.extend(sourced.price.valid_to);
        }
        instants.sort();
        instants.dedup();

        // A price outranks all that started before it, so the winner is the last started one that has not ended.
        let mut waiting = prices.into_iter().peekable();
        let mut started = Vec::new();
        let mut steps = Vec::new();
        for at in instants {
            while let Some(starting) = waiting.next_if(|sourced| sourced.price.valid_from <= at) {
                started.push(starting);
            }
            while started
                .last()
                .is_some_and(|sourced| sourced.price.has_ended_by(at))
            {
                started.pop();
            }
            steps.push(Step {
                from: at,
                price: started.last().copied(),
            });
        }
        let first = steps.first()?.price?;
        Some(Self { first, steps })
    }

    pub fn in_force(&self, at: Time) -> Option<&'a SourcedPrice> {
        let begun = self.steps.partition_point(|step| step.from <= at);
        self.steps[..begun].last()?.price
    }

    /// The instants between `from` and `to` at which the price changes.
    pub fn changes(&self, from: Time, to: Option<Time>) -> impl Iterator<Item = Time> {
        let begun = self.steps.partition_point(|step| step.from <= from);
        let later = self.steps[begun..].iter().map(|step| step.from);
        later.take_while(move |at| to.is_none_or(|to| *at < to))
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;
    use proptest::collection::vec;
    use proptest::{option, prop_assert_eq, proptest};

    use super::*;
    use crate::domain::base::cloud::Cloud;
    use crate::domain::base::time::at;
    use crate::domain::prices::price::Price;

    fn minute(number: i64) -> Time {
        at("00:00") + TimeDelta::minutes(number)
    }

    proptest! {
        #[test]
        fn the_search_finds_what_a_look_at_every_price_finds(terms in vec((0..20i64, option::of(1..20i64)), 1..12)) {
            let mut prices = Vec::new();
            for (id, (start, length)) in (0..).zip(terms) {
                let price = Price {
                    valid_to: length.map(|length| minute(start + length)),
                    ..Price::listed(Cloud::Aws, "us-east-1", "m5.large", minute(start))
                };
                prices.push(SourcedPrice { id, source: String::new(), is_imported: true, price });
            }
            let series = Series::new(prices.iter().collect()).unwrap();
            for at in (-1..41).map(minute) {
                let in_force = prices.iter().filter(|one| one.price.valid_from <= at && !one.price.has_ended_by(at));
                let expected = in_force.max_by_key(|one| (one.price.valid_from, one.id));
                prop_assert_eq!(series.in_force(at).map(|one| one.id), expected.map(|one| one.id));
            }
        }
    }
}
