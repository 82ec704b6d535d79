//! A cloud's price list as it was fetched, and what it changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::domain::base::money::Money;
use crate::domain::base::text;
use crate::domain::base::time::Time;
use crate::domain::prices::file;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::price::{Price, SourcedPrice};

#[derive(Default)]
pub struct PriceList {
    /// By series and start. A bad price, or two, leave `None`.
    prices: BTreeMap<(String, Time), Option<Price>>,
    types: BTreeMap<String, InstanceType>,
    /// Products that it has, and that were not understood.
    skipped: BTreeSet<String>,
    /// Whether its rows are past changes with their true times, and not the prices of now.
    is_history: bool,
}

impl PriceList {
    pub fn history() -> Self {
        Self {
            is_history: true,
            ..Self::default()
        }
    }

    /// Adds a price at a rate as its cloud wrote it.
    pub fn add(&mut self, mut price: Price, rate: &str) {
        for name in [&mut price.item, &mut price.region] {
            *name = text::clean(name, 200);
        }
        let place = (price.series(), price.valid_from);
        let rate = rate
            .parse()
            .or_else(|_| rust_decimal::Decimal::from_scientific(rate))
            .ok()
            .and_then(|rate| file::rate(Money::from(rate).decimal()).ok());
        let price = rate
            .zip(file::currency(&price.currency).ok())
            .map(|(rate, currency)| Price {
                rate,
                currency,
                ..price
            });
        let known = self.prices.entry(place).or_insert_with(|| price.clone());
        if known.as_ref().map(Price::terms) != price.as_ref().map(Price::terms) {
            *known = None;
        }
    }

    pub fn skip(&mut self, product: &str) {
        self.skipped.insert(text::clean(product, 100));
    }

    pub fn add_type(&mut self, facts: InstanceType) {
        self.types.insert(
            type_key(&facts.name),
            InstanceType {
                name: text::clean(&facts.name, 200),
                ..facts
            },
        );
    }

    pub fn is_empty(&self) -> bool {
        self.prices.values().all(Option::is_none)
    }

    /// Whether it cannot be what its cloud has. A history may well have no rows.
    pub fn is_faulty(&self) -> bool {
        self.is_empty() && !(self.is_history && self.prices.is_empty())
    }

    pub fn instance_types(&self) -> Vec<InstanceType> {
        self.types.values().cloned().collect()
    }

    pub fn regions(&self) -> Vec<String> {
        Vec::from_iter(BTreeSet::from_iter(
            self.prices
                .values()
                .flatten()
                .map(|price| price.region.clone()),
        ))
    }

    /// How many prices it has, and which ones it could not use.
    pub fn summary(&self) -> String {
        let unusable: Vec<_> = self
            .prices
            .iter()
            .filter(|(_, price)| price.is_none())
            .map(|((series, _), _)| series.as_str())
            .collect();
        let mut summary = text::count(self.prices.len() - unusable.len(), "price");
        if !unusable.is_empty() {
            let names = text::clean(&unusable.join(", "), 300);
            summary += &format!(
                "; {} not used, for being zero, unreadable or given twice: {names}",
                unusable.len()
            );
        }
        if !self.skipped.is_empty() {
            let names = text::clean(
                &Vec::from_iter(self.skipped.iter().cloned()).join(", "),
                300,
            );
            summary += &format!(
                "; {} skipped as not understood: {names}",
                text::count(self.skipped.len(), "product")
            );
        }
        summary
    }

    /// The prices that differ from those of `latest`, which has the last one that this feed gave for each series.
    pub fn changes(&self, latest: &[SourcedPrice], now: Time) -> Vec<Price> {
        let mut latest: HashMap<_, _> = latest
            .iter()
            .map(|sourced| (sourced.price.series(), sourced.price.clone()))
            .collect();
        let mut current: Vec<_> = self
            .prices
            .iter()
            .filter(|((_, from), _)| *from <= now)
            .collect();
        if !self.is_history {
            current.reverse();
            current.dedup_by_key(|((series, _), _)| series);
        }
        let changes = current.into_iter().filter_map(|((series, _), price)| {
            let mut price = price.clone()?;
            match latest.get(series) {
                Some(old)
                    if old.terms() == price.terms()
                        || self.is_history && price.valid_from <= old.valid_from =>
                {
                    return None;
                }
                // A change that claims no later date must not rewrite the past.
                Some(old) if price.valid_from <= old.valid_from => price.valid_from = now,
                _ => {}
            }
            latest.insert(series.clone(), price.clone());
            Some(price)
        });
        changes.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::cloud::Cloud;
    use crate::domain::base::time::at;

    fn list(mut list: PriceList, rows: &[(&str, &str, &str)]) -> PriceList {
        for (name, rate, clock) in rows {
            list.add(
                Price::listed(Cloud::Aws, "us-east-1", name, at(clock)),
                rate,
            );
        }
        list
    }

    fn changes(list: &PriceList, stored: &[Price]) -> Vec<String> {
        let stored: Vec<_> = stored
            .iter()
            .map(|price| SourcedPrice {
                id: 0,
                source: String::new(),
                is_imported: false,
                price: price.clone(),
            })
            .collect();
        list.changes(&stored, at("12:00"))
            .iter()
            .map(|price| {
                format!(
                    "{} {} {}",
                    price.item,
                    price.rate,
                    price.valid_from.format("%R")
                )
            })
            .collect()
    }

    #[test]
    fn a_zero_price_or_two_prices_for_one_key_are_reported_and_not_used() {
        let list = list(
            PriceList::default(),
            &[
                ("a", "0", "09:00"),
                ("b", "1", "09:00"),
                ("b", "2", "09:00"),
                ("c", "1", "09:00"),
                ("c", "1.0", "09:00"),
            ],
        );
        assert_eq!(changes(&list, &[]), ["c 1 09:00"]);
        assert!(
            list.summary().starts_with("1 price; 2 not used"),
            "{}",
            list.summary()
        );
    }

    #[test]
    fn only_what_changed_is_stored_and_never_into_the_past() {
        let stored = list(
            PriceList::default(),
            &[("a", "1", "10:00"), ("b", "1", "10:00")],
        )
        .changes(&[], at("10:00"));
        let rows = [
            ("a", "3", "08:00"),
            ("a", "2", "09:00"),
            ("b", "1", "11:00"),
            ("b", "5", "13:00"),
        ];
        assert_eq!(
            changes(&list(PriceList::default(), &rows), &stored),
            ["a 2 12:00"]
        );
        let rows = [
            ("a", "3", "11:30"),
            ("a", "9", "09:00"),
            ("a", "2", "11:00"),
            ("a", "2", "11:10"),
        ];
        assert_eq!(
            changes(&list(PriceList::history(), &rows), &stored),
            ["a 2 11:00", "a 3 11:30"]
        );
    }
}
