//! Looking up what something costs at an instant.

use std::cmp::Reverse;
use std::collections::HashMap;

use rust_decimal::Decimal;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::money::{HOURS_PER_MONTH, Money};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::prices::google;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::part::Part;
use crate::domain::prices::price::{PriceComponent, PriceKind, SourcedPrice, Unit};
use crate::domain::prices::quote::{PriceBasis, Quote, Quoted};
use crate::domain::prices::rule::PriceRule;
use crate::domain::prices::series::{Series, SeriesKey};
use crate::domain::prices::shape::{Fit, Shape, Size};

/// A machine in a cluster.
#[derive(Clone, Copy)]
pub struct MachineToPrice<'a> {
    pub cluster: ClusterId,
    pub shape: &'a Shape,
    pub size: &'a Size,
}

/// The prices and rules that may bear on one cluster.
pub struct PriceBook<'a> {
    /// By the key of what they price.
    series: HashMap<String, Vec<Series<'a>>>,
    rules: &'a [PriceRule],
    /// By their keys. Only Google prices a machine by its type's facts.
    google_types: HashMap<String, &'a InstanceType>,
}

/// A price that fits a machine.
struct Offer<'a> {
    fit: Fit,
    sourced: &'a SourcedPrice,
}

impl<'a> PriceBook<'a> {
    pub fn new(
        prices: &'a [SourcedPrice],
        rules: &'a [PriceRule],
        types: &'a [InstanceType],
    ) -> Self {
        let mut grouped: HashMap<_, Vec<_>> = HashMap::new();
        for sourced in prices {
            grouped
                .entry((sourced.price.key(), SeriesKey::of(sourced)))
                .or_default()
                .push(sourced);
        }
        let mut series: HashMap<_, Vec<_>> = HashMap::new();
        for ((key, _), prices) in grouped {
            series.entry(key).or_default().extend(Series::new(prices));
        }
        let of_google = types
            .iter()
            .filter(|facts| facts.cloud == Cloud::Gcp.as_str());
        let google_types = of_google
            .map(|facts| (type_key(&facts.name), facts))
            .collect();
        Self {
            series,
            rules,
            google_types,
        }
    }

    pub fn rules(&self) -> &'a [PriceRule] {
        self.rules
    }

    /// The instants between `from` and `to` at which a quote for these keys may change, for a machine of this shape.
    pub fn changes(
        &self,
        shape: &Shape,
        keys: &[String],
        from: Time,
        to: Option<Time>,
    ) -> Vec<Time> {
        let mut changes = Vec::new();
        for series in keys.iter().flat_map(|key| self.series_of(key)) {
            if shape.fit(series.first).is_some() {
                changes.extend(series.changes(from, to));
            }
        }
        for rule in self.rules {
            changes.push(rule.valid_from);
            changes.extend(rule.valid_to);
        }
        changes
    }

    fn series_of(&self, key: &str) -> &[Series<'a>] {
        self.series.get(key).map_or(&[], Vec::as_slice)
    }

    /// The best fit, then the latest start, then the latest stored. Before any price, the first list price stands in.
    fn best_offer(&self, shape: &Shape, key: &str, at: Time) -> Option<Offer<'a>> {
        let mut in_force = Vec::new();
        let mut first_list_prices = Vec::new();
        for series in self.series_of(key) {
            let Some(fit) = shape.fit(series.first) else {
                continue;
            };
            if let Some(sourced) = series.in_force(at) {
                in_force.push(Offer { fit, sourced });
            } else if fit.kind == PriceKind::List {
                first_list_prices.push(Offer {
                    fit,
                    sourced: series.first,
                });
            }
        }
        if !in_force.is_empty() {
            return in_force
                .into_iter()
                .max_by_key(|offer| (offer.fit, offer.starts_at(), offer.sourced.id));
        }
        let earliest = first_list_prices
            .into_iter()
            .max_by_key(|offer| (Reverse(offer.starts_at()), offer.fit, offer.sourced.id))?;
        (at < earliest.starts_at()).then_some(earliest)
    }

    /// One part, at its discount.
    fn part(&self, buyer: MachineToPrice, part: &Part, at: Time) -> Quoted {
        let offer = self
            .best_offer(buyer.shape, &part.key(), at)
            .ok_or_else(|| buyer.shape.missing(part))?;
        let quote = offer
            .quote(part.quantity, at)
            .ok_or("Its price is out of range")?;
        let discount = self.best_rule(buyer, at, |rule| rule.discount_percent.is_some());
        match discount.and_then(|rule| rule.discount_percent) {
            Some(percent) if !quote.is_own => Ok(quote.less(percent)),
            _ => Ok(quote),
        }
    }

    /// The sum of parts, each at its discount. If one has no price, the whole has none.
    pub fn sum(&self, buyer: MachineToPrice, parts: &[Part], at: Time) -> Quoted {
        let (first, others) = parts
            .split_first()
            .ok_or("It has no part that could be priced")?;
        let mut sum = self.part(buyer, first, at)?;
        for part in others {
            sum = sum.plus(self.part(buyer, part, at)?)?;
        }
        Ok(sum)
    }

    /// The best of the wanted rules that hold: a cluster's before a cloud's, then the latest.
    pub fn best_rule(
        &self,
        buyer: MachineToPrice,
        at: Time,
        is_wanted: impl Fn(&PriceRule) -> bool,
    ) -> Option<&'a PriceRule> {
        let holding = self
            .rules
            .iter()
            .filter(|rule| rule.covers(buyer.cluster, buyer.shape.cloud, at));
        holding
            .filter(|rule| is_wanted(rule))
            .max_by_key(|rule| (rule.cluster_id.is_some(), rule.valid_from, rule.id))
    }

    /// A custom price for its type, else a rule's rates, else a list price for its type, else the sum of its parts.
    pub fn compute(&self, buyer: MachineToPrice, at: Time) -> Quoted {
        let shape = buyer.shape;
        let rates = self.best_rule(buyer, at, PriceRule::has_rates);
        if let Some(reason) = shape.beyond_lists() {
            // Rates for this very cluster are the user's own word on what an Autopilot node is worth.
            let is_autopilot = shape.provisioner == Some(Provisioner::GkeAutopilot);
            let own_rates = rates.filter(|rule| is_autopilot && rule.cluster_id.is_some());
            return own_rates.ok_or(reason)?.quote(buyer.size);
        }
        let whole = shape.whole_machine();
        let offer = whole
            .as_ref()
            .and_then(|part| self.best_offer(shape, &part.key(), at));
        let has_custom_price = offer
            .as_ref()
            .is_some_and(|offer| offer.fit.kind == PriceKind::Custom);
        if let Some(rule) = rates.filter(|_| !has_custom_price) {
            return rule.quote(buyer.size);
        }
        let mut parts = match whole.filter(|_| offer.is_some()) {
            Some(whole) => vec![whole],
            None => self.parts(shape, buyer.size)?,
        };
        parts.extend(attached_gpus(shape, buyer.size)?);
        self.sum(buyer, &parts, at)
    }

    /// What a machine without a price of its own is made of, where its cloud prices it so.
    fn parts(&self, shape: &Shape, size: &Size) -> Result<Vec<Part>, String> {
        if shape.provisioner == Some(Provisioner::Fargate) {
            let unseen = "Fargate bills the size of the pod, and its annotation CapacityProvisioned has not been seen";
            let (cores, gb) = size.provisioned.ok_or(unseen)?;
            let cores = Part::new(PriceComponent::Core, "fargate", cores);
            return Ok(vec![
                cores,
                Part::new(PriceComponent::Memory, "fargate", gb),
            ]);
        }
        match self.google_type(shape) {
            Some(machine_type) => machine_type.parts(),
            None => Err(shape.unpriced_reason()),
        }
    }

    pub fn google_type(&self, shape: &Shape) -> Option<google::MachineType<'a>> {
        let name = shape.google_type()?;
        Some(google::MachineType::new(
            name,
            self.google_types.get(&type_key(name)).copied(),
        ))
    }

    /// The keys of every price that a machine's compute cost may depend on. It needs no prices, only the types.
    pub fn compute_keys(&self, shape: &Shape, size: &Size) -> Vec<String> {
        let mut parts = self.parts(shape, size).unwrap_or_default();
        parts.extend(attached_gpus(shape, size).unwrap_or_default());
        let mut keys: Vec<_> = parts.iter().map(Part::key).collect();
        keys.extend(shape.type_key());
        keys
    }
}

/// The GPUs that a machine's type does not include.
fn attached_gpus(shape: &Shape, size: &Size) -> Result<Option<Part>, String> {
    match shape.google_type() {
        Some(name) => attached_google_gpus(name, size),
        None => Ok(None),
    }
}

/// Only N1 machines take GPUs on top of their type.
fn attached_google_gpus(name: &str, size: &Size) -> Result<Option<Part>, String> {
    if google::MachineType::new(name, None).family() != "n1" {
        return Ok(None);
    }
    match (size.gpus, &size.gpu_model) {
        (Some(0) | None, None) => Ok(None),
        (Some(count @ 1..), Some(model)) => Ok(Some(Part::new(
            PriceComponent::Gpu,
            google::gpu_model(model),
            count,
        ))),
        _ => Err("It has GPUs, and does not say which or how many".to_owned()),
    }
}

impl Offer<'_> {
    fn starts_at(&self) -> Time {
        self.sourced.price.valid_from
    }

    /// `None` if the amount is out of range.
    fn quote(&self, quantity: Decimal, at: Time) -> Option<Quote> {
        let price = &self.sourced.price;
        let basis = match price.kind {
            _ if !self.fit.certain => PriceBasis::Assumed,
            _ if at < price.valid_from || price.estimate => PriceBasis::Estimated,
            PriceKind::List => PriceBasis::List,
            PriceKind::Custom => PriceBasis::Custom,
        };
        let hours = if price.unit == Unit::Month {
            HOURS_PER_MONTH
        } else {
            Decimal::ONE
        };
        Some(Quote {
            rate: Money::rate(price.rate.decimal().checked_mul(quantity)? / hours)?,
            currency: price.currency.clone(),
            basis,
            source: self.sourced.source.clone(),
            price_from: price.valid_from,
            price_ids: vec![self.sourced.id],
            monthly_cap: price.monthly_cap,
            is_own: price.kind == PriceKind::Custom,
        })
    }
}
