//! What one machine is billed for.

use chrono::{Datelike, Months, TimeDelta};
use rust_decimal::{Decimal, dec, prelude::ToPrimitive};
use serde::{Deserialize, Serialize};

use super::{CostKind, PriceBasis, Stretch, stretches};
use crate::domain::{
    classify::{CapacityType, Cloud, Provisioner},
    ids::ClusterId,
    money::Money,
    price::{Buyer, Market, Part, PriceBook, PriceComponent, Quote, Shape, Size},
    time::{self, Time},
};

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
    /// Where a live machine's cost stops unless it is seen again, if watching its cluster does not show that.
    pub trusted_until: Option<Time>,
    /// Oldest first, each with the time at which it ended.
    pub earlier_shapes: Vec<(Shape, Time)>,
    pub shape: Shape,
    pub size: Size,
    pub disks: Vec<Disk>,
    /// Whether they are those of another revision than its own, which is not known.
    pub disks_are_guessed: bool,
}

/// A disk that a template gives each node. Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    pub device: String,
    pub volume_type: String,
    /// `None` if a snapshot decides it.
    pub gib: Option<i64>,
    pub iops: i64,
    /// In MiB/s.
    pub throughput: i64,
}

impl Disk {
    fn parts(&self) -> Vec<Part> {
        let part = |component, item: &str, quantity: i64| (quantity > 0).then(|| Part::new(component, item, quantity));
        let (kind, iops) = (self.volume_type.as_str(), self.iops);
        let extras = match kind {
            // 3,000 IOPS and 125 MiB/s are included.
            "gp3" => vec![
                part(PriceComponent::Iops, kind, iops.saturating_sub(3_000)),
                part(PriceComponent::Throughput, kind, self.throughput.saturating_sub(125)),
            ],
            "io1" => vec![part(PriceComponent::Iops, kind, iops)],
            "io2" => vec![
                part(PriceComponent::Iops, kind, iops.min(32_000)),
                part(PriceComponent::Iops, "io2.tier2", iops.min(64_000).saturating_sub(32_000)),
                part(PriceComponent::Iops, "io2.tier3", iops.saturating_sub(64_000)),
            ],
            _ => Vec::new(),
        };
        [part(PriceComponent::Disk, kind, self.gib.unwrap_or(0))].into_iter().chain(extras).flatten().collect()
    }

    fn title(&self) -> String {
        let size = self.gib.map(|gib| format!(" {gib} GiB")).unwrap_or_default();
        format!("{}{size} {}", self.device, self.volume_type).trim().to_owned()
    }
}

impl Billing {
    fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.earlier_shapes.iter().map(|(shape, _)| shape).chain([&self.shape])
    }

    fn shape_at(&self, at: Time) -> &Shape {
        self.earlier_shapes.iter().find(|(_, until)| at < *until).map_or(&self.shape, |(shape, _)| shape)
    }

    /// What is billed beside the machine, each with a name and its parts.
    fn extras(&self) -> Vec<(CostKind, String, Vec<Part>)> {
        let managed =
            self.shape.instance_type.as_ref().filter(|_| self.shape.provisioner == Some(Provisioner::EksAuto));
        let fee = managed.map(|name| {
            (
                CostKind::Fee,
                "EKS Auto Mode".to_owned(),
                vec![Part::new(PriceComponent::Fee, format!("eks-auto:{name}"), 1)],
            )
        });
        self.disks.iter().map(|disk| (CostKind::Disk, disk.title(), disk.parts())).chain(fee).collect()
    }

    fn compute_keys(&self, cluster: ClusterId) -> Vec<String> {
        self.shapes().flat_map(|shape| Buyer { cluster, shape, size: &self.size }.keys()).collect()
    }

    /// Of every price that it may depend on.
    pub fn keys(&self, cluster: ClusterId) -> Vec<String> {
        let extras = self.extras().into_iter().flat_map(|(.., parts)| parts).map(|part| part.key());
        self.compute_keys(cluster).into_iter().chain(extras).collect()
    }

    /// The price lists that it needs.
    pub fn markets(&self) -> Vec<Market> {
        let shape = &self.shape;
        let is_managed = matches!(shape.provisioner, Some(Provisioner::EksAuto | Provisioner::Fargate));
        let machines = self.shapes().filter(|shape| shape.instance_type.is_some()).flat_map(|shape| {
            [shape.os.as_deref(), shape.is_spot().then_some(Market::SPOT)]
                .into_iter()
                .flatten()
                .filter_map(|list| shape.market(list))
        });
        let others = [(!self.disks.is_empty()).then_some(Market::DISKS), is_managed.then_some(Market::FEES)];
        machines.chain(others.into_iter().flatten().filter_map(|list| shape.market(list))).collect()
    }

    /// Its lines. Those of one kind and item cover its life without overlap.
    pub fn stretches(&self, cluster: ClusterId, book: &PriceBook, now: Time) -> Vec<Stretch<'_>> {
        let buyer = |shape| Buyer { cluster, shape, size: &self.size };
        let cuts = |keys: &[String]| {
            [book.changes(keys), self.earlier_shapes.iter().map(|(_, until)| *until).collect()].concat()
        };
        let (keys, to) = (self.compute_keys(cluster), self.to.or(self.trusted_until));
        let compute = stretches(self.from, to, cuts(&keys), |at| {
            let (shape, quote) = (self.shape_at(at), book.compute(buyer(self.shape_at(at)), at));
            let saving = quote.as_ref().ok().filter(|_| shape.is_spot()).and_then(|spot| {
                let on_demand = Shape { capacity_type: Some(CapacityType::OnDemand), ..shape.clone() };
                let full = book.compute(Buyer { cluster, shape: &on_demand, size: &self.size }, at).ok();
                full.filter(|full| full.currency == spot.currency).map(|full| full.rate.decimal() - spot.rate.decimal())
            });
            Stretch {
                kind: CostKind::Compute,
                item: String::new(),
                from: at,
                to: None,
                shape,
                keys: keys.clone(),
                quote,
                saving,
            }
        });
        let mut lines = capped(self.stops.iter().fold(compute, without), now);
        lines.extend(lines.last().and_then(|last| self.minimum(last)));
        for (kind, item, parts) in self.extras() {
            let keys: Vec<_> = parts.iter().map(Part::key).collect();
            lines.extend(stretches(self.from, to, cuts(&keys), |at| {
                let is_guess = kind == CostKind::Disk && self.disks_are_guessed;
                let quote =
                    match parts.first().filter(|part| kind != CostKind::Disk || part.component == PriceComponent::Disk)
                    {
                        Some(_) => book.sum(buyer(self.shape_at(at)), &parts, at),
                        None => Err("The template does not give the disk's size".to_owned()),
                    };
                let quote = quote
                    .map(|quote| Quote { basis: if is_guess { PriceBasis::Estimated } else { quote.basis }, ..quote });
                Stretch {
                    kind,
                    item: item.clone(),
                    from: at,
                    to: None,
                    shape: self.shape_at(at),
                    keys: keys.clone(),
                    quote,
                    saving: None,
                }
            }));
        }
        lines
    }

    /// The time that a cloud bills after a short life has ended. Azure documents none.
    fn minimum<'a>(&self, last: &Stretch<'a>) -> Option<Stretch<'a>> {
        let (ended_at, rate) = (self.to.filter(|_| !self.went_unseen)?, last.quote.as_ref().ok()?.rate.decimal());
        let lived = (ended_at - self.from).num_seconds();
        let billed = match self.shape.cloud? {
            _ if rate.is_zero() => return None,
            Cloud::Aws | Cloud::Gcp => 60,
            Cloud::DigitalOcean if ended_at.year() < 2026 => (lived + 3_599) / 3_600 * 3_600,
            // A cent at least.
            Cloud::DigitalOcean => (dec!(36) / rate).ceil().to_i64()?.clamp(60, 86_400),
            Cloud::Azure | Cloud::Oci => return None,
        };
        let to = Some(self.from + TimeDelta::seconds(billed));
        (billed > lived).then(|| Stretch { kind: CostKind::Minimum, from: ended_at, to, saving: None, ..last.clone() })
    }
}

fn without<'a>(stretches: Vec<Stretch<'a>>, &(from, to): &(Time, Time)) -> Vec<Stretch<'a>> {
    let sides = stretches.into_iter().flat_map(|whole| {
        [
            Stretch { to: Some(whole.to.map_or(from, |end| end.min(from))), ..whole.clone() },
            Stretch { from: whole.from.max(to), ..whole },
        ]
    });
    sides.filter(|side| side.to.is_none_or(|end| side.from < end)).collect()
}

/// Makes the rest of each calendar month free once its cap is reached. A live node is followed two months ahead.
fn capped(stretches: Vec<Stretch>, now: Time) -> Vec<Stretch> {
    let horizon = time::start_of_month(now) + Months::new(3);
    let (mut lines, mut month, mut spent) = (Vec::new(), Time::default(), Decimal::ZERO);
    for mut rest in stretches {
        while let Ok(quote @ Quote { monthly_cap: Some(cap), .. }) = &rest.quote.clone()
            && rest.from < horizon
            && !quote.rate.decimal().is_zero()
        {
            if month != time::start_of_month(rest.from) {
                (month, spent) = (time::start_of_month(rest.from), Decimal::ZERO);
            }
            let next_month = month + Months::new(1);
            let until = rest.to.map_or(next_month, |to| to.min(next_month));
            let affordable =
                ((cap.decimal() * dec!(3600) - spent) / quote.rate.decimal()).floor().to_i64().unwrap_or(i64::MAX);
            let paid = affordable.clamp(0, (until - rest.from).num_seconds());
            spent += quote.rate.decimal() * Decimal::from(paid);
            let capped_at = rest.from + TimeDelta::seconds(paid);
            if capped_at < until {
                let free = Quote {
                    rate: Money::default(),
                    source: format!("{}, past its monthly cap of {cap}", quote.source),
                    ..quote.clone()
                };
                lines.extend((paid > 0).then(|| Stretch { to: Some(capped_at), ..rest.clone() }));
                lines.push(Stretch { from: capped_at, to: Some(until), quote: Ok(free), ..rest.clone() });
            } else {
                lines.push(Stretch { to: Some(until), ..rest.clone() });
            }
            rest.from = until;
            if rest.to == Some(until) {
                break;
            }
        }
        if rest.to != Some(rest.from) || lines.is_empty() {
            lines.push(rest);
        }
    }
    lines
}
