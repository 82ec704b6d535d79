//! Prices the machines of a scenario, all in one currency.

use std::collections::BTreeMap;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::plans::machine_type::HourlyPrice;
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::price::PriceKind;
use crate::domain::prices::quote::Quote;

pub struct NodePrices {
    /// The currency in which most of the machines are paid for.
    pub currency: Option<String>,
    /// The price of each machine, in their order. A price in another currency is left out.
    pub prices: Vec<HourlyPrice>,
    /// How many of the machines are paid for in another currency.
    pub in_other_currencies: usize,
}

impl NodePrices {
    /// What the machines cost `now`, without their disks and fees.
    pub fn of(cluster: ClusterId, machines: &[&Billing], catalog: &Catalog, now: Time) -> Self {
        let mut list_prices = catalog.prices.clone();
        list_prices.retain(|sourced| sourced.price.kind == PriceKind::List);
        let list_book = PriceBook::new(&list_prices, &[], &catalog.types);
        let listed = quotes(&list_book, cluster, machines, now);
        let paid = quotes(&catalog.book(), cluster, machines, now);

        let currency = commonest_currency(&paid);
        let rate_of = |quote: &Option<Quote>| {
            let quote = quote.as_ref()?;
            (Some(&quote.currency) == currency.as_ref()).then_some(quote.rate)
        };

        let mut prices = Vec::new();
        let mut in_other_currencies = 0;
        for (listed, paid) in listed.iter().zip(&paid) {
            let mut price = HourlyPrice {
                list: rate_of(listed),
                paid: rate_of(paid),
            };
            if paid.is_some() && price.paid.is_none() {
                in_other_currencies += 1;
                price = HourlyPrice::default();
            }
            prices.push(price);
        }
        Self {
            currency,
            prices,
            in_other_currencies,
        }
    }
}

fn quotes(
    book: &PriceBook,
    cluster: ClusterId,
    machines: &[&Billing],
    now: Time,
) -> Vec<Option<Quote>> {
    let mut quotes = Vec::new();
    for billing in machines {
        let machine = MachineToPrice {
            cluster,
            shape: &billing.shape,
            size: &billing.size,
        };
        quotes.push(book.compute(machine, now).ok());
    }
    quotes
}

fn commonest_currency(quotes: &[Option<Quote>]) -> Option<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for quote in quotes.iter().flatten() {
        *counts.entry(&quote.currency).or_default() += 1;
    }
    let (currency, _) = counts.into_iter().max_by_key(|(_, count)| *count)?;
    Some(currency.to_owned())
}
