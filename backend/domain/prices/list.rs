//! Gathers a cloud's price list while it is fetched, and works out which prices have changed.
//!
//! A feed is never trusted blindly. A price that is zero, unreadable or given twice with different
//! terms is left out, and named in the list's summary.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use rust_decimal::Decimal;

use crate::domain::base::money::Money;
use crate::domain::base::text;
use crate::domain::base::time::Time;
use crate::domain::prices::checks;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::price::{Price, SourcedPrice};

/// The prices and instance types that one fetch of a feed gave.
#[derive(Default)]
pub struct PriceList {
    /// An entry is `None` if its price cannot be used.
    prices: BTreeMap<PriceStart, Option<Price>>,
    /// The instance types by their [`type_key`].
    types: BTreeMap<String, InstanceType>,
    /// The feed's products that were not understood.
    skipped: BTreeSet<String>,
    /// Whether the prices are past changes with their true times, and not the prices of now.
    is_history: bool,
}

/// Identifies a price within a list. The prices of one series sort together, oldest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PriceStart {
    /// The text of [`Price::series`].
    series: String,
    valid_from: Time,
}

impl PriceList {
    /// An empty list for past changes, such as those of spot prices. The default list is for the
    /// prices of now.
    pub fn history() -> Self {
        Self {
            is_history: true,
            ..Self::default()
        }
    }

    /// Adds a price, at a rate as its cloud wrote it.
    pub fn add(&mut self, mut price: Price, rate: &str) {
        price.item = text::clean(&price.item, 200);
        price.region = text::clean(&price.region, 200);
        let start = PriceStart {
            series: price.series(),
            valid_from: price.valid_from,
        };
        let price = with_rate(price, rate);

        match self.prices.entry(start) {
            Entry::Vacant(entry) => {
                entry.insert(price);
            }
            Entry::Occupied(mut entry) => {
                let is_repeat = match (entry.get(), &price) {
                    (Some(known), Some(price)) => known.has_same_terms(price),
                    _ => false,
                };
                if !is_repeat {
                    entry.insert(None);
                }
            }
        }
    }

    /// Notes a product of the feed that was not understood, for the summary.
    pub fn skip(&mut self, product: &str) {
        self.skipped.insert(text::clean(product, 100));
    }

    pub fn add_type(&mut self, mut facts: InstanceType) {
        let key = type_key(&facts.name);
        facts.name = text::clean(&facts.name, 200);
        self.types.insert(key, facts);
    }

    /// Whether the list has no usable price.
    pub fn is_empty(&self) -> bool {
        self.prices.values().all(Option::is_none)
    }

    /// Whether the list cannot be what its cloud has, because it has no usable price.
    pub fn is_faulty(&self) -> bool {
        let is_history_without_changes = self.is_history && self.prices.is_empty();
        self.is_empty() && !is_history_without_changes
    }

    pub fn instance_types(&self) -> Vec<InstanceType> {
        self.types.values().cloned().collect()
    }

    /// The regions that have a usable price, sorted.
    pub fn regions(&self) -> Vec<String> {
        let usable = self.prices.values().flatten();
        let regions: BTreeSet<&String> = usable.map(|price| &price.region).collect();
        regions.into_iter().cloned().collect()
    }

    /// Says how many prices the list has, and what it had to leave out.
    pub fn summary(&self) -> String {
        let mut unusable = Vec::new();
        for (start, price) in &self.prices {
            if price.is_none() {
                unusable.push(start.series.as_str());
            }
        }
        let skipped: Vec<&str> = self.skipped.iter().map(String::as_str).collect();

        let mut summary = text::count(self.prices.len() - unusable.len(), "price");
        if !unusable.is_empty() {
            let count = unusable.len();
            let names = text::clean(&unusable.join(", "), 300);
            summary +=
                &format!("; {count} not used, for being zero, unreadable or given twice: {names}");
        }
        if !skipped.is_empty() {
            let products = text::count(skipped.len(), "product");
            let names = text::clean(&skipped.join(", "), 300);
            summary += &format!("; {products} skipped as not understood: {names}");
        }
        summary
    }

    /// The prices that must be stored because they are new or have changed.
    ///
    /// `stored` has the last price that this feed gave for each series.
    pub fn changes(&self, stored: &[SourcedPrice], now: Time) -> Vec<Price> {
        let mut latest: HashMap<String, Price> = HashMap::new();
        for sourced in stored {
            latest.insert(sourced.price.series(), sourced.price.clone());
        }

        let mut changes = Vec::new();
        for start in self.starts_to_compare(now) {
            let Some(price) = &self.prices[start] else {
                continue;
            };
            let Some(change) = self.change(latest.get(&start.series), price, now) else {
                continue;
            };
            latest.insert(start.series.clone(), change.clone());
            changes.push(change);
        }
        changes
    }

    /// The prices that have started. Of those, a history offers all, and another list only the
    /// newest of each series.
    fn starts_to_compare(&self, now: Time) -> Vec<&PriceStart> {
        let mut starts: Vec<&PriceStart> = self.prices.keys().collect();
        starts.retain(|start| start.valid_from <= now);
        if !self.is_history {
            starts.reverse();
            starts.dedup_by_key(|start| &start.series);
        }
        starts
    }

    /// What to store for a price that follows `previous` in its series, if anything.
    fn change(&self, previous: Option<&Price>, price: &Price, now: Time) -> Option<Price> {
        let Some(previous) = previous else {
            return Some(price.clone());
        };
        if previous.has_same_terms(price) {
            return None;
        }
        if price.valid_from > previous.valid_from {
            return Some(price.clone());
        }

        // The price claims no later start than the stored one. In a history it is then an old
        // change. In another list it is a new one, which must not rewrite the past.
        if self.is_history {
            return None;
        }
        Some(Price {
            valid_from: now,
            ..price.clone()
        })
    }
}

/// Completes a price with its rate. Returns `None` if the rate or the currency cannot be used.
fn with_rate(price: Price, rate: &str) -> Option<Price> {
    let rate: Decimal = rate
        .parse()
        .or_else(|_| Decimal::from_scientific(rate))
        .ok()?;
    // A user's file may not have too many decimals, but a feed's rate is simply rounded.
    let rounded = Money::from(rate).decimal();
    Some(Price {
        rate: checks::rate(rounded).ok()?,
        currency: checks::currency(&price.currency).ok()?,
        ..price
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::cloud::Cloud;
    use crate::domain::base::time::at;

    fn list(mut list: PriceList, rows: &[(&str, &str, &str)]) -> PriceList {
        for (instance_type, rate, start) in rows {
            let price = Price::listed(Cloud::Aws, "us-east-1", instance_type, at(start));
            list.add(price, rate);
        }
        list
    }

    /// The changes that the list gives at 12:00, each as `TYPE RATE START`.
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
                let start = price.valid_from.format("%R");
                format!("{} {} {start}", price.item, price.rate)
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
        let rows = [("a", "1", "10:00"), ("b", "1", "10:00")];
        let stored = list(PriceList::default(), &rows).changes(&[], at("10:00"));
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
