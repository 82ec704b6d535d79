//! A cloud's price list as it was fetched, and what it changes.

use std::collections::{BTreeMap, HashMap};

use super::{InstanceType, Market, Price, PriceKind, SourcedPrice, file, type_key};
use crate::domain::{
    classify::CapacityType,
    money::Money,
    text,
    time::{self, Time},
};

/// The on-demand prices of one market.
pub struct PriceList {
    market: Market,
    published_at: Option<Time>,
    /// By type key. A type with a bad price, or with two, has none.
    offers: BTreeMap<String, (InstanceType, Option<(Money, String)>)>,
}

impl PriceList {
    pub fn new(market: Market, published_at: Option<Time>) -> Self {
        Self { market, published_at: published_at.and_then(time::plausible), offers: BTreeMap::new() }
    }

    pub fn add(&mut self, mut facts: InstanceType, rate: &str, currency: &str) {
        facts.name = text::clean(&facts.name, 200);
        let price = rate.parse().ok().and_then(|rate| file::rate(rate).ok()).zip(file::currency(currency).ok());
        let (_, known) = self.offers.entry(type_key(&facts.name)).or_insert((facts, price.clone()));
        if *known != price {
            *known = None;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.offers.values().all(|(_, price)| price.is_none())
    }

    pub fn instance_types(&self) -> Vec<InstanceType> {
        self.offers.values().map(|(facts, _)| facts.clone()).collect()
    }

    /// How many prices it has, and which types it has none for.
    pub fn summary(&self) -> String {
        let unusable: Vec<_> =
            self.offers.iter().filter(|(_, (_, price))| price.is_none()).map(|(key, _)| key.as_str()).collect();
        let summary = text::count(self.offers.len() - unusable.len(), "price");
        match unusable.len() {
            0 => summary,
            more => format!(
                "{summary}; {more} not used, for being zero, unreadable or given twice: {}",
                text::clean(&unusable.join(", "), 300)
            ),
        }
    }

    /// The prices that differ from the latest `stored` ones, which are this feed's for this region, oldest first.
    pub fn changes(&self, stored: &[SourcedPrice], now: Time) -> Vec<Price> {
        let own = stored.iter().map(|sourced| &sourced.price).filter(|price| price.os == self.market.os);
        let latest: HashMap<_, _> = own.map(|price| (type_key(&price.instance_type), price)).collect();
        let published_at = self.published_at.unwrap_or(now).min(now);
        let changes = self.offers.iter().filter_map(|(key, (facts, price))| {
            let (rate, currency) = price.as_ref()?;
            let valid_from = match latest.get(key) {
                Some(old) if (&old.price_per_hour, &old.currency) == (rate, currency) => return None,
                // A change that claims no later date must not rewrite the past.
                Some(old) if published_at <= old.valid_from => now,
                _ => published_at,
            };
            Some(Price {
                kind: PriceKind::List,
                cloud: self.market.cloud.to_string(),
                region: self.market.region.clone(),
                zone: None,
                instance_type: facts.name.clone(),
                os: self.market.os.clone(),
                capacity_type: CapacityType::OnDemand,
                price_per_hour: *rate,
                currency: currency.clone(),
                valid_from,
                valid_to: None,
            })
        });
        changes.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{classify::Cloud, time::at};

    fn list(published: &str, offers: &[(&str, &str)]) -> PriceList {
        let market = Market { cloud: Cloud::Aws, region: "us-east-1".into(), os: "linux".into() };
        let mut list = PriceList::new(market, Some(at(published)));
        for (name, rate) in offers {
            let facts = InstanceType {
                cloud: "aws".into(),
                name: name.to_string(),
                vcpus: None,
                memory_mib: None,
                arch: None,
                gpus: None,
            };
            list.add(facts, rate, "USD");
        }
        list
    }

    #[test]
    fn a_price_of_zero_or_two_prices_for_one_type_is_reported_and_not_used() {
        let list = list("08:00", &[("a", "0.1"), ("a", "0.10"), ("b", "0"), ("c", "0.2"), ("c", "0.3"), ("c", "0.2")]);
        assert_eq!(list.changes(&[], at("12:00")).iter().map(|price| &price.instance_type).collect::<Vec<_>>(), ["a"]);
        assert_eq!(list.summary(), "1 price; 2 not used, for being zero, unreadable or given twice: b, c");
    }

    #[test]
    fn only_changes_are_stored_and_they_never_start_before_the_price_that_they_replace() {
        let first = list("08:00", &[("a", "0.1"), ("b", "0.2")]).changes(&[], at("09:00"));
        let stored: Vec<_> =
            first.into_iter().map(|price| SourcedPrice { id: 0, source: String::new(), price }).collect();
        for (published, starts) in [("10:00", "10:00"), ("08:00", "12:00"), ("23:00", "12:00")] {
            let changes = list(published, &[("a", "0.1"), ("b", "0.3")]).changes(&stored, at("12:00"));
            assert_eq!(
                changes.iter().map(|price| (&*price.instance_type, price.valid_from)).collect::<Vec<_>>(),
                [("b", at(starts))]
            );
        }
    }
}
