//! A *series* is the history of one price, such as that of a spot `m5.large` in one zone. This
//! file arranges a series so that the price at any instant is found by a binary search.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::time::Time;
use crate::domain::prices::price::{PriceKind, SourcedPrice};

/// Everything that decides whether, and how well, a price fits a machine. Prices with the same key
/// form one series.
#[derive(PartialEq, Eq, Hash)]
pub struct SeriesKey<'a> {
    /// What is priced, as [`Price::key`](crate::domain::prices::price::Price::key) has it.
    pub price_key: String,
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
    pub fn new(sourced: &'a SourcedPrice) -> Self {
        let price = &sourced.price;
        Self {
            price_key: price.key(),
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

/// The price that is in force from an instant until the next step.
struct Step<'a> {
    from: Time,
    /// This is `None` while every price that has started has also ended.
    price: Option<&'a SourcedPrice>,
}

/// The history of one price.
pub struct Series<'a> {
    /// The price with which the series begins. It fits a machine exactly as well as the later ones
    /// do.
    pub first: &'a SourcedPrice,
    /// The steps, oldest first.
    steps: Vec<Step<'a>>,
}

impl<'a> Series<'a> {
    /// Arranges prices that share a [`SeriesKey`]. Where several are in force, the latest start
    /// wins, and then the latest stored. Returns `None` if there are no prices.
    pub fn new(mut prices: Vec<&'a SourcedPrice>) -> Option<Self> {
        prices.sort_by_key(|sourced| (sourced.price.valid_from, sourced.id));

        // A price outranks all that started before it. So the started prices form a stack, and the
        // one in force is the topmost that has not ended.
        let instants = starts_and_ends(&prices);
        let mut waiting = prices.into_iter().peekable();
        let mut started = Vec::new();
        let mut steps = Vec::new();
        for at in instants {
            while let Some(starting) = waiting.next_if(|sourced| sourced.price.valid_from <= at) {
                started.push(starting);
            }
            while let Some(top) = started.last()
                && top.price.has_ended_by(at)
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

    /// The price that holds at an instant, if any does.
    pub fn in_force(&self, at: Time) -> Option<&'a SourcedPrice> {
        let begun = self.steps_begun_by(at);
        self.steps[..begun].last()?.price
    }

    /// The instants between `from` and `to` at which the price changes.
    pub fn changes(&self, from: Time, to: Option<Time>) -> impl Iterator<Item = Time> {
        let begun = self.steps_begun_by(from);
        let later = self.steps[begun..].iter().map(|step| step.from);
        later.take_while(move |at| to.is_none_or(|to| *at < to))
    }

    fn steps_begun_by(&self, at: Time) -> usize {
        self.steps.partition_point(|step| step.from <= at)
    }
}

/// The instants at which any of the prices starts or ends, in order.
fn starts_and_ends(prices: &[&SourcedPrice]) -> Vec<Time> {
    let mut instants = Vec::new();
    for sourced in prices {
        instants.push(sourced.price.valid_from);
        instants.extend(sourced.price.valid_to);
    }
    instants.sort();
    instants.dedup();
    instants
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

    /// A price that starts at this minute, and ends after `length` minutes if that is given.
    fn price(id: i64, start: i64, length: Option<i64>) -> SourcedPrice {
        let price = Price {
            valid_to: length.map(|length| minute(start + length)),
            ..Price::listed(Cloud::Aws, "us-east-1", "m5.large", minute(start))
        };
        SourcedPrice {
            id,
            source: String::new(),
            is_imported: true,
            price,
        }
    }

    fn look_at_every_price(prices: &[SourcedPrice], at: Time) -> Option<i64> {
        let winner = prices
            .iter()
            .filter(|sourced| sourced.price.valid_from <= at && !sourced.price.has_ended_by(at))
            .max_by_key(|sourced| (sourced.price.valid_from, sourced.id))?;
        Some(winner.id)
    }

    proptest! {
        #[test]
        fn the_search_finds_what_a_look_at_every_price_finds(
            terms in vec((0..20i64, option::of(1..20i64)), 1..12)
        ) {
            let mut prices = Vec::new();
            for (id, (start, length)) in (0..).zip(terms) {
                prices.push(price(id, start, length));
            }
            let series = Series::new(prices.iter().collect()).unwrap();

            for at in (-1..41).map(minute) {
                let found = series.in_force(at).map(|sourced| sourced.id);
                prop_assert_eq!(found, look_at_every_price(&prices, at));
            }
        }
    }
}
