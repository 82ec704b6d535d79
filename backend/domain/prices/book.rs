//! Works out what a machine, a disk or a fee costs at an instant, from prices and rules.

use std::cmp::Reverse;
use std::collections::HashMap;

use rust_decimal::Decimal;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::money::{HOURS_PER_MONTH, Money};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::prices::fit::Fit;
use crate::domain::prices::google;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::part::Part;
use crate::domain::prices::per_resource::PerResource;
use crate::domain::prices::price::{PriceComponent, PriceKind, SourcedPrice, Unit};
use crate::domain::prices::quote::{OUT_OF_RANGE, PriceBasis, Quote, Quoted};
use crate::domain::prices::rule::PriceRule;
use crate::domain::prices::series::{Series, SeriesKey};
use crate::domain::prices::shape::{Shape, Size};

/// A machine whose cost is asked for, with the cluster whose rules apply to it.
#[derive(Clone, Copy)]
pub struct MachineToPrice<'a> {
    pub cluster: ClusterId,
    pub shape: &'a Shape,
    pub size: &'a Size,
}

/// The prices and rules that may bear on one cluster.
pub struct PriceBook<'a> {
    /// The histories of prices, by the key of what they price.
    series: HashMap<String, Vec<Series<'a>>>,
    rules: &'a [PriceRule],
    /// Google's machine types by their keys. No other cloud prices a machine by its type's facts.
    google_types: HashMap<String, &'a InstanceType>,
}

impl<'a> PriceBook<'a> {
    pub fn new(
        prices: &'a [SourcedPrice],
        rules: &'a [PriceRule],
        types: &'a [InstanceType],
    ) -> Self {
        let mut prices_by_series: HashMap<SeriesKey, Vec<&SourcedPrice>> = HashMap::new();
        for sourced in prices {
            let key = SeriesKey::new(sourced);
            prices_by_series.entry(key).or_default().push(sourced);
        }

        let mut series: HashMap<String, Vec<Series>> = HashMap::new();
        for (key, prices) in prices_by_series {
            let of_item = series.entry(key.price_key).or_default();
            of_item.extend(Series::new(prices));
        }

        let google_types = types
            .iter()
            .filter(|facts| facts.cloud == Cloud::Gcp.as_str())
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

    /// What a machine costs without its disks and fees.
    ///
    /// The first of these that exists counts: a custom price for the machine's type, a rule's
    /// rates, a list price for its type, and the sum of its parts.
    pub fn compute(&self, machine: MachineToPrice, at: Time) -> Quoted {
        let MachineToPrice { shape, size, .. } = machine;
        let rule_with_rates = self.best_rule(machine, at, PriceRule::has_rates);

        if let Some(reason) = shape.why_no_price_fits() {
            // Rates for this very cluster say what the user takes an Autopilot node to be worth.
            let is_autopilot = shape.provisioner == Some(Provisioner::GkeAutopilot);
            return match rule_with_rates {
                Some(rule) if is_autopilot && rule.cluster_id.is_some() => rule.quote(size),
                _ => Err(reason.to_owned()),
            };
        }

        let whole = shape.whole_machine();
        let offer = whole
            .as_ref()
            .and_then(|whole| self.best_offer(shape, &whole.key(), at));
        let kind_of_offer = offer.map(|offer| offer.fit.kind);
        if let Some(rule) = rule_with_rates
            && kind_of_offer != Some(PriceKind::Custom)
        {
            return rule.quote(size);
        }

        let mut parts = match whole {
            Some(whole) if kind_of_offer.is_some() => vec![whole],
            _ => self.parts(shape, size)?,
        };
        parts.extend(attached_gpus(shape, size)?);
        self.sum(machine, &parts, at)
    }

    /// The keys of every price that [`Self::compute`] may look up for a machine. This works on a
    /// book that has only instance types, so it can tell which prices to load.
    pub fn compute_keys(&self, shape: &Shape, size: &Size) -> Vec<String> {
        let mut parts = self.parts(shape, size).unwrap_or_default();
        parts.extend(attached_gpus(shape, size).unwrap_or_default());

        let mut keys: Vec<String> = parts.iter().map(Part::key).collect();
        keys.extend(shape.type_key());
        keys
    }

    /// The sum of some parts of a machine, each after its discount. If one part has no price, the
    /// sum has none.
    pub fn sum(&self, machine: MachineToPrice, parts: &[Part], at: Time) -> Quoted {
        let Some((first, others)) = parts.split_first() else {
            return Err("It has no part that could be priced".to_owned());
        };
        let mut sum = self.quote_part(machine, first, at)?;
        for part in others {
            sum = sum.plus(self.quote_part(machine, part, at)?)?;
        }
        Ok(sum)
    }

    /// The best of the wanted rules that apply to a machine. A cluster's rule comes before a
    /// cloud's, and then the latest wins.
    pub fn best_rule(
        &self,
        machine: MachineToPrice,
        at: Time,
        is_wanted: impl Fn(&PriceRule) -> bool,
    ) -> Option<&'a PriceRule> {
        self.rules
            .iter()
            .filter(|rule| rule.applies(machine.cluster, machine.shape.cloud, at))
            .filter(|rule| is_wanted(rule))
            .max_by_key(|rule| (rule.cluster_id.is_some(), rule.valid_from, rule.id))
    }

    /// The instants at which a quote for these keys may change, for a machine of this shape.
    ///
    /// They are the changes of its prices between `from` and `to`, and every rule's start and end.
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

    /// A machine's type with the facts that this book has of it, if the machine is on Google Cloud.
    pub fn google_type(&self, shape: &Shape) -> Option<google::MachineType<'a>> {
        let name = shape.google_type()?;
        let facts = self.google_types.get(&type_key(name)).copied();
        Some(google::MachineType::new(name, facts))
    }

    /// The parts of a machine that has no price as a whole, if its cloud prices it by parts.
    fn parts(&self, shape: &Shape, size: &Size) -> Result<Vec<Part>, String> {
        if shape.provisioner == Some(Provisioner::Fargate) {
            return fargate_parts(size);
        }
        match self.google_type(shape) {
            Some(machine_type) => machine_type.parts(),
            None => Err(shape.unpriced_reason()),
        }
    }

    /// What one part of a machine costs after its discount.
    fn quote_part(&self, machine: MachineToPrice, part: &Part, at: Time) -> Quoted {
        let Some(offer) = self.best_offer(machine.shape, &part.key(), at) else {
            return Err(machine.shape.missing(part));
        };
        let mut quote = offer.quote(part.quantity, at).ok_or(OUT_OF_RANGE)?;

        let rule = self.best_rule(machine, at, |rule| rule.discount_percent.is_some());
        if let Some(percent) = rule.and_then(|rule| rule.discount_percent)
            && !quote.is_own
        {
            quote = quote.discounted(percent);
        }

        let rate = quote.rate.decimal();
        match part.component {
            PriceComponent::Core => quote.parts.cpu = rate,
            PriceComponent::Memory => quote.parts.memory = rate,
            PriceComponent::Gpu => quote.parts.gpus = rate,
            _ => {}
        }
        Ok(quote)
    }

    /// The price to use for a key. Among those in force the best fit wins, then the latest start,
    /// and then the latest stored.
    fn best_offer(&self, shape: &Shape, key: &str, at: Time) -> Option<Offer<'a>> {
        let mut in_force = Vec::new();
        for series in self.series_of(key) {
            if let Some(fit) = shape.fit(series.first)
                && let Some(sourced) = series.in_force(at)
            {
                in_force.push(Offer { fit, sourced });
            }
        }
        let best = in_force
            .into_iter()
            .max_by_key(|offer| (offer.fit, offer.starts_at(), offer.sourced.id));
        if best.is_some() {
            return best;
        }

        // For the time before any list price, the first one stands in.
        self.first_list_price(shape, key)
            .filter(|offer| at < offer.starts_at())
    }

    /// The list price with the earliest start. In a tie the best fit wins, then the latest stored.
    fn first_list_price(&self, shape: &Shape, key: &str) -> Option<Offer<'a>> {
        let mut offers = Vec::new();
        for series in self.series_of(key) {
            let sourced = series.first;
            if let Some(fit) = shape.fit(sourced)
                && fit.kind == PriceKind::List
            {
                offers.push(Offer { fit, sourced });
            }
        }
        offers
            .into_iter()
            .max_by_key(|offer| (Reverse(offer.starts_at()), offer.fit, offer.sourced.id))
    }

    fn series_of(&self, key: &str) -> &[Series<'a>] {
        self.series.get(key).map(Vec::as_slice).unwrap_or_default()
    }
}

/// The cores and memory that Fargate bills for a node's one pod.
fn fargate_parts(size: &Size) -> Result<Vec<Part>, String> {
    let Some((cores, gigabytes)) = size.provisioned else {
        let reason = "Fargate bills the size of the pod, \
                      and its annotation CapacityProvisioned has not been seen";
        return Err(reason.to_owned());
    };
    Ok(vec![
        Part::new(PriceComponent::Core, "fargate", cores),
        Part::new(PriceComponent::Memory, "fargate", gigabytes),
    ])
}

/// The GPUs that a machine has on top of its type. Only Google's N1 machines take such GPUs.
fn attached_gpus(shape: &Shape, size: &Size) -> Result<Option<Part>, String> {
    if !shape.google_type().is_some_and(google::takes_attached_gpus) {
        return Ok(None);
    }
    match (size.gpus, &size.gpu_model) {
        (Some(0) | None, None) => Ok(None),
        (Some(count), Some(model)) if count > 0 => {
            let model = google::gpu_model(model);
            Ok(Some(Part::new(PriceComponent::Gpu, model, count)))
        }
        _ => Err("It has GPUs, and does not say which or how many".to_owned()),
    }
}

/// A price that fits a machine, and how well it does.
struct Offer<'a> {
    fit: Fit,
    sourced: &'a SourcedPrice,
}

impl Offer<'_> {
    fn starts_at(&self) -> Time {
        self.sourced.price.valid_from
    }

    /// What so many units cost by the hour, or `None` if that is out of range.
    fn quote(&self, quantity: Decimal, at: Time) -> Option<Quote> {
        let price = &self.sourced.price;
        let hours_per_unit = match price.unit {
            Unit::Hour => Decimal::ONE,
            Unit::Month => HOURS_PER_MONTH,
        };
        let hourly_rate = price.rate.decimal().checked_mul(quantity)? / hours_per_unit;

        Some(Quote {
            rate: Money::rate(hourly_rate)?,
            parts: PerResource::default(),
            currency: price.currency.clone(),
            basis: self.basis(at),
            source: self.sourced.source.clone(),
            price_from: price.valid_from,
            price_ids: vec![self.sourced.id],
            monthly_cap: price.monthly_cap,
            is_own: price.kind == PriceKind::Custom,
        })
    }

    fn basis(&self, at: Time) -> PriceBasis {
        let price = &self.sourced.price;
        if !self.fit.is_certain {
            return PriceBasis::Assumed;
        }
        if price.estimate || at < price.valid_from {
            return PriceBasis::Estimated;
        }
        match price.kind {
            PriceKind::List => PriceBasis::List,
            PriceKind::Custom => PriceBasis::Custom,
        }
    }
}
