//! Makes the cost lines of one machine, by applying prices to its [`Billing`].
//!
//! The machine's life is cut wherever its shape, its size or a price changes. Its disks and fees
//! get lines of their own, and the time in which it did not run is then taken out.

use chrono::TimeDelta;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::extras::{self, Extra};
use crate::domain::costs::lines::{BilledPeriod, CostKind, SECONDS_PER_HOUR, cut_into_periods};
use crate::domain::costs::{cap, downtime};
use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::prices::part::Part;
use crate::domain::prices::quote::Quote;
use crate::domain::prices::shape::{Market, Shape, Size};

/// However low a rate is, a minimum billing period is taken to end within a day.
const LONGEST_MINIMUM_SECONDS: i64 = 86_400;

impl Billing {
    /// The machine's cost lines from `since` on. Those of one kind and item do not overlap.
    ///
    /// A monthly cap counts only what these lines cost, and nothing from before `since`.
    pub fn stretches(
        &self,
        cluster: ClusterId,
        book: &PriceBook,
        since: Time,
        now: Time,
    ) -> Vec<BilledPeriod<'_>> {
        let pricer = Pricer {
            billing: self,
            cluster,
            book,
            from: self.from.max(since),
        };

        let running = downtime::without_past_stops(pricer.compute_lines(), self);
        let mut lines = cap::apply_monthly_caps(running, now);
        if let Some(last) = lines.last() {
            lines.extend(self.minimum_line(last));
        }

        for extra in extras::list(self, book) {
            let mut extra_lines = pricer.extra_lines(&extra);
            if extra.needs_power {
                extra_lines = downtime::without_all_stops(extra_lines, self);
            }
            lines.extend(extra_lines);
        }

        let lines = downtime::end_at_present_stop(lines, self);
        let lines = downtime::without_absences(lines, self);
        downtime::unprice_doubted_time(lines, self)
    }

    /// The keys of every price that the lines may depend on. The book needs to have only the
    /// instance types.
    pub fn keys(&self, book: &PriceBook) -> Vec<String> {
        let mut keys = self.compute_keys(book);
        for extra in extras::list(self, book) {
            keys.extend(extra.parts.iter().map(Part::key));
        }
        keys
    }

    fn compute_keys(&self, book: &PriceBook) -> Vec<String> {
        let mut keys = Vec::new();
        for shape in self.shapes() {
            keys.extend(book.compute_keys(shape, &self.size));
        }
        keys.sort();
        keys.dedup();
        keys
    }

    /// The price lists that the lines need.
    pub fn markets(&self) -> Vec<Market> {
        let mut markets = Vec::new();
        for shape in self.shapes() {
            if shape.instance_type.is_none() {
                continue;
            }
            if let Some(os) = &shape.os {
                markets.extend(shape.market(os));
            }
            if shape.is_spot() {
                markets.extend(shape.market(Market::SPOT));
            }
        }

        if self.disks.iter().any(Disk::is_known) {
            markets.extend(self.shape.market(Market::DISKS));
        }
        if let Some(Provisioner::EksAuto | Provisioner::Fargate) = self.shape.provisioner {
            markets.extend(self.shape.market(Market::FEES));
        }
        markets
    }

    /// The time that a cloud bills after a short life has ended, at the rate of the `last` line.
    fn minimum_line<'a>(&self, last: &BilledPeriod<'a>) -> Option<BilledPeriod<'a>> {
        let ended_at = self.to?;
        if self.went_unseen || self.is_continued || self.stopped_since.is_some() {
            return None;
        }

        let rate = last.quote.as_ref().ok()?.rate.decimal();
        let seconds = minimum_seconds(self.shape.cloud?, rate)?;
        let billed_until = self.from + TimeDelta::seconds(seconds);
        if billed_until <= ended_at {
            return None;
        }
        Some(BilledPeriod {
            kind: CostKind::Minimum,
            from: ended_at,
            to: Some(billed_until),
            saving: None,
            ..last.clone()
        })
    }
}

/// The shortest time that a cloud bills a machine of this hourly rate for, if it documents one.
fn minimum_seconds(cloud: Cloud, rate: Decimal) -> Option<i64> {
    if rate.is_zero() {
        return None;
    }
    let minimum = cloud.facts().minimum_charge.as_ref()?;
    let seconds_to_reach_amount = minimum.amount * SECONDS_PER_HOUR / rate;
    let seconds = seconds_to_reach_amount.ceil().to_i64()?;
    Some(seconds.clamp(minimum.seconds, LONGEST_MINIMUM_SECONDS))
}

/// Prices one machine from an instant on, as though it had never stopped.
struct Pricer<'billing, 'book> {
    billing: &'billing Billing,
    cluster: ClusterId,
    book: &'book PriceBook<'book>,
    from: Time,
}

impl<'billing> Pricer<'billing, '_> {
    fn compute_lines(&self) -> Vec<BilledPeriod<'billing>> {
        let keys = self.billing.compute_keys(self.book);
        cut_into_periods(self.from, self.billing.until(), self.cuts(&keys), |at| {
            let size = self.billing.size_at(at);
            let shape = self.shape_to_price(&size, at);
            let machine = self.machine(shape, &size);
            let quote = self.book.compute(machine, at);
            let saving = match &quote {
                Ok(quote) => self.spot_saving(machine, quote, at),
                Err(_) => None,
            };
            Some(BilledPeriod {
                kind: CostKind::Compute,
                item: String::new(),
                from: at,
                to: None,
                shape,
                keys: keys.clone(),
                quote,
                saving,
            })
        })
    }

    fn extra_lines(&self, extra: &Extra) -> Vec<BilledPeriod<'billing>> {
        let keys: Vec<_> = extra.parts.iter().map(Part::key).collect();
        cut_into_periods(self.from, self.billing.until(), self.cuts(&keys), |at| {
            let size = self.billing.size_at(at);
            let shape = self.shape_to_price(&size, at);
            let machine = self.machine(shape, &size);
            let quote = match self.book.sum(machine, &extra.parts_for(&size), at) {
                Ok(quote) if extra.is_guess => Ok(quote.into_estimate()),
                Ok(quote) => Ok(quote),
                Err(missing_price) => match extra.unpriced_reason {
                    Some(reason) => Err(reason.to_owned()),
                    None => Err(missing_price),
                },
            };
            Some(BilledPeriod {
                kind: extra.kind,
                item: extra.title.clone(),
                from: at,
                to: None,
                shape,
                keys: keys.clone(),
                quote,
                saving: None,
            })
        })
    }

    /// A fact that was told late reaches the past only if that gives it a price, or a true price in
    /// place of a stand-in.
    fn shape_to_price(&self, size: &Size, at: Time) -> &'billing Shape {
        let told = self.billing.shape_at(at);
        let completed = self.billing.completed_shape_at(at);
        if told == completed {
            return told;
        }

        let quote_for = |shape| self.book.compute(self.machine(shape, size), at);
        let is_better = match (quote_for(told), quote_for(completed)) {
            (Ok(before), Ok(after)) => before.basis.is_guess() && !after.basis.is_guess(),
            (Err(_), Ok(_)) => true,
            (_, Err(_)) => false,
        };
        if is_better { completed } else { told }
    }

    fn machine<'a>(&self, shape: &'a Shape, size: &'a Size) -> MachineToPrice<'a> {
        MachineToPrice {
            cluster: self.cluster,
            shape,
            size,
        }
    }

    /// The instants at which the prices with these keys, or the machine itself, may change.
    fn cuts(&self, keys: &[String]) -> Vec<Time> {
        let mut cuts = Vec::new();
        for (_shape, changed_at) in &self.billing.earlier_shapes {
            cuts.push(*changed_at);
        }
        for earlier in &self.billing.earlier_profiles {
            cuts.push(earlier.until);
        }

        let until = self.billing.until();
        for shape in self.billing.shapes() {
            cuts.extend(self.book.changes(shape, keys, self.from, until));
            // What spot saves follows the on-demand price.
            if shape.is_spot() {
                cuts.extend(self.book.changes(&on_demand(shape), keys, self.from, until));
            }
        }
        cuts
    }

    /// How far a spot machine's rate lies below the on-demand rate, if that is known.
    fn spot_saving(&self, machine: MachineToPrice, spot: &Quote, at: Time) -> Option<Decimal> {
        if !machine.shape.is_spot() {
            return None;
        }
        let on_demand_machine = MachineToPrice {
            shape: &on_demand(machine.shape),
            ..machine
        };
        let full_price = self.book.compute(on_demand_machine, at).ok()?;
        if full_price.currency != spot.currency {
            return None;
        }
        Some(full_price.rate.decimal() - spot.rate.decimal())
    }
}

fn on_demand(shape: &Shape) -> Shape {
    Shape {
        capacity_type: Some(CapacityType::OnDemand),
        ..shape.clone()
    }
}
