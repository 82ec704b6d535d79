//! Looking up what something costs at an instant.

use std::{cmp::Reverse, collections::HashMap};

use rust_decimal::Decimal;

use super::{InstanceType, PriceComponent, PriceKind, PriceRule, Shape, Size, SourcedPrice, Unit, google, type_key};
use crate::domain::{
    classify::{Cloud, Provisioner},
    cost::PriceBasis,
    ids::ClusterId,
    money::{HOURS_PER_MONTH, Money},
    time::Time,
};

/// So much of one priced thing, such as 4 cores of the family n2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub component: PriceComponent,
    pub item: String,
    pub quantity: Decimal,
}

impl Part {
    pub fn new(component: PriceComponent, item: impl Into<String>, quantity: impl Into<Decimal>) -> Self {
        Self { component, item: item.into(), quantity: quantity.into() }
    }

    pub fn key(&self) -> String {
        self.component.key(&self.item)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    pub rate: Money,
    pub currency: String,
    pub basis: PriceBasis,
    pub source: String,
    pub price_from: Time,
    /// The most that it costs in a calendar month.
    pub monthly_cap: Option<Money>,
    /// Whether it is what the user really pays, so that no discount applies.
    pub is_own: bool,
}

/// A quote, or why there is none.
pub type Quoted = Result<Quote, String>;

/// The prices and rules that may bear on one cluster.
pub struct PriceBook<'a> {
    prices: HashMap<String, Vec<&'a SourcedPrice>>,
    rules: &'a [PriceRule],
    types: HashMap<(&'a str, String), &'a InstanceType>,
}

/// A machine in a cluster.
#[derive(Clone, Copy)]
pub struct Buyer<'a> {
    pub cluster: ClusterId,
    pub shape: &'a Shape,
    pub size: &'a Size,
}

impl Buyer<'_> {
    /// What a machine without a list price of its own is made of, where its cloud prices it so.
    fn parts(&self, facts: Option<&InstanceType>) -> Option<Result<Vec<Part>, String>> {
        match (self.shape.provisioner, self.shape.cloud, &self.shape.instance_type) {
            (Some(Provisioner::Fargate), ..) => Some(match self.size.provisioned {
                Some((cores, gb)) => Ok(vec![
                    Part::new(PriceComponent::Core, "fargate", cores),
                    Part::new(PriceComponent::Memory, "fargate", gb),
                ]),
                None => {
                    Err("Fargate bills the size of the pod, and its annotation CapacityProvisioned has not been seen"
                        .to_owned())
                }
            }),
            (_, Some(Cloud::Gcp), Some(name)) => Some(google::parts(name, facts)),
            _ => None,
        }
    }

    /// GPUs that its type does not include.
    fn attached(&self) -> Result<Vec<Part>, String> {
        match (self.shape.cloud, &self.shape.instance_type) {
            (Some(Cloud::Gcp), Some(name)) => google::attached(name, self.size),
            _ => Ok(Vec::new()),
        }
    }

    /// The keys of every price that its compute cost may depend on.
    pub fn keys(&self) -> Vec<String> {
        let parts = self.parts(None).into_iter().chain([self.attached()]).flatten().flatten();
        let family = self
            .shape
            .instance_type
            .as_deref()
            .filter(|_| self.shape.cloud == Some(Cloud::Gcp))
            .map(google::family_keys);
        let mut keys: Vec<_> =
            parts.map(|part| part.key()).chain(family.into_iter().flatten()).chain(self.shape.type_key()).collect();
        keys.sort();
        keys.dedup();
        keys
    }
}

impl<'a> PriceBook<'a> {
    pub fn new(prices: &'a [SourcedPrice], rules: &'a [PriceRule], types: &'a [InstanceType]) -> Self {
        let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
        prices.iter().for_each(|sourced| by_key.entry(sourced.price.key()).or_default().push(sourced));
        Self {
            prices: by_key,
            rules,
            types: types.iter().map(|facts| ((facts.cloud.as_str(), type_key(&facts.name)), facts)).collect(),
        }
    }

    /// The instants at which a quote for these keys may change.
    pub fn changes(&self, keys: &[String]) -> Vec<Time> {
        let prices = keys
            .iter()
            .filter_map(|key| self.prices.get(key))
            .flatten()
            .map(|sourced| (sourced.price.valid_from, sourced.price.valid_to));
        let terms = prices.chain(self.rules.iter().map(|rule| (rule.valid_from, rule.valid_to)));
        terms.flat_map(|(from, to)| [Some(from), to]).flatten().collect()
    }

    /// The best fit, then the latest start, then the latest stored.
    fn part(&self, shape: &Shape, part: &Part, at: Time) -> Option<Quote> {
        let fitting =
            self.prices.get(&part.key())?.iter().filter_map(|sourced| Some((shape.fit(&sourced.price)?, *sourced)));
        let in_force = fitting
            .clone()
            .filter(|(_, sourced)| sourced.price.valid_from <= at && sourced.price.valid_to.is_none_or(|to| at < to))
            .max_by_key(|(fit, sourced)| (*fit, sourced.price.valid_from, sourced.id));
        let first_list_price = || {
            let list = fitting.filter(|(fit, _)| fit.kind == PriceKind::List);
            let first = list.max_by_key(|(fit, sourced)| (Reverse(sourced.price.valid_from), *fit, sourced.id));
            first.filter(|(_, sourced)| at < sourced.price.valid_from)
        };
        let (fit, SourcedPrice { price, source, .. }) = in_force.or_else(first_list_price)?;
        let basis = match price.kind {
            _ if !fit.certain => PriceBasis::Assumed,
            _ if at < price.valid_from || price.estimate => PriceBasis::Estimated,
            PriceKind::List => PriceBasis::List,
            PriceKind::Custom => PriceBasis::Custom,
        };
        let hours = if price.unit == Unit::Month { HOURS_PER_MONTH } else { Decimal::ONE };
        Some(Quote {
            rate: Money::rate(price.rate.decimal().checked_mul(part.quantity)? / hours)?,
            currency: price.currency.clone(),
            basis,
            source: source.clone(),
            price_from: price.valid_from,
            monthly_cap: price.monthly_cap,
            is_own: price.kind == PriceKind::Custom,
        })
    }

    /// The sum of parts, each at its discount. If one has no price, the whole has none.
    pub fn sum(&self, buyer: Buyer, parts: &[Part], at: Time) -> Quoted {
        let quote = |part: &Part| {
            self.part(buyer.shape, part, at)
                .map(|quote| self.discounted(buyer, quote, at))
                .ok_or_else(|| buyer.shape.missing(part))
        };
        let mut quotes = parts.iter().map(quote);
        quotes
            .next()
            .ok_or("It has no part that could be priced")?
            .and_then(|first| quotes.try_fold(first, |sum, next| sum.plus(next?)))
    }

    /// The best rule that holds: a cluster's before a cloud's, then the latest.
    fn rule<T>(&self, buyer: Buyer, at: Time, terms: impl Fn(&PriceRule) -> Option<T>) -> Option<(&PriceRule, T)> {
        let holding = self.rules.iter().filter(|rule| rule.covers(buyer.cluster, buyer.shape.cloud, at));
        holding
            .filter_map(|rule| Some((rule, terms(rule)?)))
            .max_by_key(|(rule, _)| (rule.cluster_id.is_some(), rule.valid_from, rule.id))
    }

    fn discounted(&self, buyer: Buyer, quote: Quote, at: Time) -> Quote {
        let Some((_, percent)) = self.rule(buyer, at, |rule| rule.discount_percent).filter(|_| !quote.is_own) else {
            return quote;
        };
        let less =
            |amount: Money| Money::from(amount.decimal() * (Decimal::ONE_HUNDRED - percent) / Decimal::ONE_HUNDRED);
        Quote {
            rate: less(quote.rate),
            monthly_cap: quote.monthly_cap.map(less),
            basis: if quote.basis.is_guess() { quote.basis } else { PriceBasis::Custom },
            source: format!("{}, less {}%", quote.source, percent.normalize()),
            ..quote
        }
    }

    /// A custom price for its type, else a rule's rates, else a list price for its type, else the sum of its parts.
    pub fn compute(&self, buyer: Buyer, at: Time) -> Quoted {
        let Buyer { shape, size, .. } = buyer;
        if let Some(reason) = shape.beyond_lists() {
            return Err(reason.to_owned());
        }
        let whole = shape.instance_type.as_ref().map(|name| Part::new(PriceComponent::Instance, name, 1));
        let listed = whole
            .filter(|_| shape.provisioner != Some(Provisioner::Fargate))
            .and_then(|part| Some((self.part(shape, &part, at)?, part)));
        let by_rule = self.rule(buyer, at, |rule| rule.per_core.or(rule.per_gib).or(rule.per_gpu));
        let facts =
            shape.cloud.zip(shape.type_key()).and_then(|(cloud, key)| self.types.get(&(cloud.as_str(), key)).copied());
        let parts = match (listed, by_rule) {
            (Some((quote, part)), by_rule) if quote.is_own || by_rule.is_none() => vec![part],
            (_, Some((rule, _))) => return rule.quote(size),
            _ => buyer.parts(facts).unwrap_or_else(|| Err(shape.unpriced_reason()))?,
        };
        self.sum(buyer, &[parts, buyer.attached()?].concat(), at)
    }
}

impl Quote {
    fn plus(self, other: Self) -> Quoted {
        if self.currency != other.currency {
            return Err(format!("Its parts have prices in {} and in {}", self.currency, other.currency));
        }
        let source = if self.source.contains(&other.source) {
            self.source
        } else {
            format!("{} and {}", self.source, other.source)
        };
        Ok(Self {
            rate: Money::rate(self.rate.decimal() + other.rate.decimal()).ok_or("Its price is out of range")?,
            basis: self.basis.max(other.basis),
            price_from: self.price_from.max(other.price_from),
            monthly_cap: None,
            source,
            ..other
        })
    }
}
