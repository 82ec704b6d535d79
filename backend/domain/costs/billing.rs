//! What one machine is billed for.

use chrono::TimeDelta;
use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, dec};
use serde::{Deserialize, Serialize};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::period::Period;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::cap::capped;
use crate::domain::costs::lines::{BilledPeriod, CostKind, stretches};
use crate::domain::kubernetes::disk::Disk;
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::prices::part::Part;
use crate::domain::prices::price::PriceComponent;
use crate::domain::prices::quote::Quote;
use crate::domain::prices::shape::{Market, Shape, Size};

const UNKNOWN_DISK: &str = "Its type or size is not known. Add the cloud account, or import a price for the disk \"unknown\"";

/// When a machine was billed, and as what. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Billing {
    pub from: Time,
    /// `None` while it lives.
    pub to: Option<Time>,
    /// Whether `to` is only when it was last seen.
    pub went_unseen: bool,
    /// From when to when it was stopped. Its disks are billed meanwhile.
    pub stops: Vec<(Time, Time)>,
    /// When a stop began that has not ended.
    pub stopped_since: Option<Time>,
    /// When it was known not to be in its cluster. Nothing is billed meanwhile.
    pub absences: Vec<Period>,
    /// From when on it is not known whether it runs, and so what it costs.
    pub doubted_since: Option<Time>,
    /// Whether another cluster paid for it before `from`, and so for its minimum billing period.
    pub is_continued: bool,
    /// Where a live machine's cost stops unless it is seen again, if watching its cluster does not show that.
    pub trusted_until: Option<Time>,
    /// Oldest first, each with the time at which it ended.
    pub earlier_shapes: Vec<(Shape, Time)>,
    pub shape: Shape,
    pub size: Size,
    pub disks: Vec<Disk>,
    /// Whether their sizes are only guessed: from another revision of its template, or from its file system.
    pub disks_are_guessed: bool,
}

/// Something that is billed beside the machine.
struct Extra {
    kind: CostKind,
    title: String,
    parts: Vec<Part>,
    is_guess: bool,
    /// Whether it is billed only while the machine runs.
    needs_power: bool,
    /// Why it has no price, where a missing price is not the cause.
    unpriced_reason: Option<&'static str>,
}

impl Billing {
    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.earlier_shapes
            .iter()
            .map(|(shape, _)| shape)
            .chain([&self.shape])
    }

    fn shape_at(&self, at: Time) -> &Shape {
        self.earlier_shapes
            .iter()
            .find(|(_, until)| at < *until)
            .map_or(&self.shape, |(shape, _)| shape)
    }

    /// Where its lines end. `None` while they last.
    pub fn until(&self) -> Option<Time> {
        self.to.or(self.trusted_until)
    }

    fn extras(&self, book: &PriceBook) -> Vec<Extra> {
        let bundles_ssd = book
            .google_type(&self.shape)
            .is_some_and(|machine_type| machine_type.bundles_local_ssd());
        let mut extras = Vec::new();
        for disk in self
            .disks
            .iter()
            .filter(|disk| !(bundles_ssd && disk.is_local_ssd()))
        {
            extras.push(Extra {
                kind: CostKind::Disk,
                title: disk.title(),
                parts: disk.parts(),
                is_guess: self.disks_are_guessed,
                needs_power: disk.is_local_ssd(),
                unpriced_reason: (!disk.is_known()).then_some(UNKNOWN_DISK),
            });
        }
        extras.extend(self.management_fee());
        extras
    }

    fn management_fee(&self) -> Option<Extra> {
        let provisioner = self.shape.provisioner?;
        let part = match provisioner {
            Provisioner::EksAuto => Part::new(
                PriceComponent::Fee,
                format!("eks-auto:{}", self.shape.instance_type.as_ref()?),
                1,
            ),
            Provisioner::EksHybrid => {
                Part::new(PriceComponent::Fee, "eks-hybrid", self.size.cores()?)
            }
            _ => return None,
        };
        let title = provisioner.label().to_owned();
        Some(Extra {
            kind: CostKind::Fee,
            title,
            parts: vec![part],
            is_guess: false,
            needs_power: true,
            unpriced_reason: None,
        })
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

    /// Of every price that it may depend on. The book needs only the instance types.
    pub fn keys(&self, book: &PriceBook) -> Vec<String> {
        let mut keys = self.compute_keys(book);
        for extra in self.extras(book) {
            keys.extend(extra.parts.iter().map(Part::key));
        }
        keys
    }

    /// The price lists that it needs.
    pub fn markets(&self) -> Vec<Market> {
        let mut markets = Vec::new();
        for shape in self.shapes().filter(|shape| shape.instance_type.is_some()) {
            markets.extend(shape.os.as_deref().and_then(|os| shape.market(os)));
            if shape.is_spot() {
                markets.extend(shape.market(Market::SPOT));
            }
        }
        if self.disks.iter().any(Disk::is_known) {
            markets.extend(self.shape.market(Market::DISKS));
        }
        if matches!(
            self.shape.provisioner,
            Some(Provisioner::EksAuto | Provisioner::Fargate)
        ) {
            markets.extend(self.shape.market(Market::FEES));
        }
        markets
    }

    /// Whether its lines can be worked out from this instant on. An end's minimum depends on the whole life.
    pub fn can_resume_at(&self, since: Time) -> bool {
        self.until().is_none() && self.from < since
    }

    /// Its lines from `since` on. Those of one kind and item cover its life without overlap. A monthly cap counts only
    /// what they cost.
    pub fn stretches(
        &self,
        cluster: ClusterId,
        book: &PriceBook,
        since: Time,
        now: Time,
    ) -> Vec<BilledPeriod<'_>> {
        let from = self.from.max(since);
        let running = self
            .stops
            .iter()
            .fold(self.compute_stretches(cluster, book, from), without);
        let mut lines = capped(running, now);
        lines.extend(lines.last().and_then(|last| self.minimum(last)));
        for extra in self.extras(book) {
            let mut of_extra = self.extra_stretches(&extra, cluster, book, from);
            if extra.needs_power {
                of_extra = self.stops.iter().fold(of_extra, without);
                of_extra = self.before_open_stop(of_extra);
            }
            lines.extend(of_extra);
        }
        self.without_downtime(lines)
    }

    /// The instants at which the price of these keys, or the machine itself, may change.
    fn cuts(&self, book: &PriceBook, keys: &[String], from: Time) -> Vec<Time> {
        let mut cuts: Vec<_> = self
            .earlier_shapes
            .iter()
            .map(|(_, until)| *until)
            .collect();
        for shape in self.shapes() {
            cuts.extend(book.changes(shape, keys, from, self.until()));
            // What spot saves follows the on-demand price.
            if shape.is_spot() {
                cuts.extend(book.changes(&on_demand(shape), keys, from, self.until()));
            }
        }
        cuts
    }

    fn compute_stretches(
        &self,
        cluster: ClusterId,
        book: &PriceBook,
        from: Time,
    ) -> Vec<BilledPeriod<'_>> {
        let keys = self.compute_keys(book);
        stretches(from, self.until(), self.cuts(book, &keys, from), |at| {
            let buyer = MachineToPrice {
                cluster,
                shape: self.shape_at(at),
                size: &self.size,
            };
            let quote = book.compute(buyer, at);
            Some(BilledPeriod {
                kind: CostKind::Compute,
                item: String::new(),
                from: at,
                to: None,
                shape: buyer.shape,
                keys: keys.clone(),
                saving: quote
                    .as_ref()
                    .ok()
                    .and_then(|quote| spot_saving(book, buyer, quote, at)),
                quote,
            })
        })
    }

    fn extra_stretches(
        &self,
        extra: &Extra,
        cluster: ClusterId,
        book: &PriceBook,
        from: Time,
    ) -> Vec<BilledPeriod<'_>> {
        let keys: Vec<_> = extra.parts.iter().map(Part::key).collect();
        stretches(from, self.until(), self.cuts(book, &keys, from), |at| {
            let buyer = MachineToPrice {
                cluster,
                shape: self.shape_at(at),
                size: &self.size,
            };
            let quote = match book.sum(buyer, &extra.parts, at) {
                Ok(quote) if extra.is_guess => Ok(quote.into_estimate()),
                Ok(quote) => Ok(quote),
                Err(missing) => Err(extra.unpriced_reason.map_or(missing, str::to_owned)),
            };
            Some(BilledPeriod {
                kind: extra.kind,
                item: extra.title.clone(),
                from: at,
                to: None,
                shape: buyer.shape,
                keys: keys.clone(),
                quote,
                saving: None,
            })
        })
    }

    /// The time that a cloud bills after a short life has ended. Azure documents none.
    fn minimum<'a>(&self, last: &BilledPeriod<'a>) -> Option<BilledPeriod<'a>> {
        let ended_at = self.to.filter(|_| !self.went_unseen)?;
        let rate = last.quote.as_ref().ok()?.rate.decimal();
        let billed_seconds = match self.shape.cloud? {
            _ if rate.is_zero() => return None,
            Cloud::Aws | Cloud::Gcp => 60,
            // A cent at least.
            Cloud::DigitalOcean => (dec!(36) / rate).ceil().to_i64()?.clamp(60, 86_400),
            Cloud::Azure | Cloud::Oci => return None,
        };
        let billed_until = self.from + TimeDelta::seconds(billed_seconds);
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

fn on_demand(shape: &Shape) -> Shape {
    Shape {
        capacity_type: Some(CapacityType::OnDemand),
        ..shape.clone()
    }
}

/// How far a spot machine's rate lies below the on-demand rate, if that is known.
fn spot_saving(book: &PriceBook, buyer: MachineToPrice, spot: &Quote, at: Time) -> Option<Decimal> {
    if !buyer.shape.is_spot() {
        return None;
    }
    let full = book
        .compute(
            MachineToPrice {
                shape: &on_demand(buyer.shape),
                ..buyer
            },
            at,
        )
        .ok()?;
    (full.currency == spot.currency).then(|| full.rate.decimal() - spot.rate.decimal())
}

fn without<'a>(
    stretches: Vec<BilledPeriod<'a>>,
    &(from, to): &(Time, Time),
) -> Vec<BilledPeriod<'a>> {
    let sides = stretches.into_iter().flat_map(|whole| {
        [
            BilledPeriod {
                to: Some(whole.to.map_or(from, |end| end.min(from))),
                ..whole.clone()
            },
            BilledPeriod {
                from: whole.from.max(to),
                ..whole
            },
        ]
    });
    sides
        .filter(|side| side.to.is_none_or(|end| side.from < end))
        .collect()
}
