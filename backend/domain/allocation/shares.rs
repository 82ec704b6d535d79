//! Works out what fraction of a node's cores, of its memory and of its GPUs each pod held.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use crate::domain::allocation::run::Run;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::weights::Quantities;
use crate::domain::kubernetes::gpu_devices::{self, SLICES_PER_CARD};
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::prices::per_resource::PerResource;

/// A part of each of a node's resources, from 0 to 1.
pub type Fractions = PerResource<Decimal>;

/// The size of a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// What the machine has, which is what its price is spread over.
    pub physical: Quantities,
    /// The units in which pods can ask for its GPUs. A time-sliced card is several devices.
    pub gpu_offer: Resources,
    /// Whether the node was made for one pod, which pays for all of it whatever it requests.
    pub is_for_one_pod: bool,
}

/// What one run held of a node, throughout some time.
pub struct Share<'a> {
    pub run: &'a Run,
    pub during: Range,
    pub fractions: Fractions,
}

/// What requests are divided by, throughout some time. That is what the node offers, or what its
/// pods ask for together if that is more.
struct Supply {
    during: Range,
    amounts: PerResource<Decimal>,
}

/// How many of each thing that pods can ask for make up all of a node's GPUs.
struct GpuUnits {
    slices: Decimal,
    gpu_parts: Decimal,
    percent: Decimal,
}

impl GpuUnits {
    fn of(capacity: &Capacity) -> Self {
        let cards = capacity.physical.gpus;
        let offer = &capacity.gpu_offer;
        // Every card is on offer, even before the device plugin has announced a slot for it.
        let slices = match offer.gpu_slices {
            Some(slices) => slices.into(),
            None => i64::from(offer.gpus.unwrap_or(0)).max(cards) * SLICES_PER_CARD,
        };
        Self {
            slices: slices.max(1).into(),
            gpu_parts: offer.gpu_parts.unwrap_or(0).max(1).into(),
            percent: (cards * 100).max(1).into(),
        }
    }

    /// All of the node's GPUs, in a unit of which each of the three is a whole number.
    fn whole(&self) -> Decimal {
        self.slices
            .saturating_mul(self.gpu_parts)
            .saturating_mul(self.percent)
    }

    /// What a pod asks for, in that unit.
    fn requested(&self, requests: &Resources) -> Decimal {
        let convert = |amount: Option<i64>, in_whole: Decimal| match amount {
            Some(amount @ 1..) => (self.whole() / in_whole).saturating_mul(amount.into()),
            _ => Decimal::ZERO,
        };
        if let Some(percent) = requests.gpu_percent {
            return convert(Some(percent.into()), self.percent);
        }
        let in_slices = convert(gpu_devices::slices(requests), self.slices);
        let in_parts = convert(requests.gpu_parts.map(i64::from), self.gpu_parts);
        in_slices.saturating_add(in_parts)
    }
}

impl Capacity {
    /// The shares of the pods that ran on a node. While more of a resource is asked for than there
    /// is, the pods share all of it in proportion.
    pub fn shares<'a>(&self, runs: &'a [Run]) -> Vec<Share<'a>> {
        let gpu_units = GpuUnits::of(self);
        let mut requests = Vec::new();
        for run in runs {
            requests.push(self.requested(&run.terms.requests, &gpu_units));
        }
        let supplies = supplies(self.offered(&gpu_units), runs, &requests);

        let mut shares = Vec::new();
        for (run, request) in runs.iter().zip(requests) {
            let first = supplies.partition_point(|supply| supply.during.to <= run.during.from);
            for supply in &supplies[first..] {
                let Some(during) = supply.during.within(run.during) else {
                    break;
                };
                let fractions = request.zip_with(supply.amounts, |request, supply| {
                    request.checked_div(supply).unwrap_or_default()
                });
                shares.push(Share {
                    run,
                    during,
                    fractions,
                });
            }
        }
        shares
    }

    fn requested(&self, requests: &Resources, gpu_units: &GpuUnits) -> PerResource<Decimal> {
        if self.is_for_one_pod {
            return self.offered(gpu_units);
        }
        PerResource {
            cpu: requests.cpu_millis.unwrap_or(0).max(0).into(),
            memory: requests.memory_bytes.unwrap_or(0).max(0).into(),
            gpus: gpu_units.requested(requests),
        }
    }

    fn offered(&self, gpu_units: &GpuUnits) -> PerResource<Decimal> {
        PerResource {
            cpu: self.physical.cpu.into(),
            memory: self.physical.memory.into(),
            gpus: gpu_units.whole(),
        }
    }
}

/// The supplies from the start of the first run to the end of the last, oldest first. `requests`
/// has what each of the runs asks for.
fn supplies(
    offered: PerResource<Decimal>,
    runs: &[Run],
    requests: &[PerResource<Decimal>],
) -> Vec<Supply> {
    // By how much the sum of all requests changes, at each instant at which a run starts or ends.
    let mut changes: BTreeMap<Time, PerResource<Decimal>> = BTreeMap::new();
    for (run, request) in runs.iter().zip(requests) {
        let at_start = changes.entry(run.during.from).or_default();
        *at_start = at_start.plus(*request);
        let at_end = changes.entry(run.during.to).or_default();
        *at_end = at_end.zip_with(*request, Decimal::saturating_sub);
    }

    let mut supplies: Vec<Supply> = Vec::new();
    let mut requested = PerResource::default();
    for ((&from, &change), &to) in changes.iter().zip(changes.keys().skip(1)) {
        requested = change.plus(requested);
        let amounts = requested.zip_with(offered, Decimal::max);
        match supplies.last_mut() {
            Some(last) if last.amounts == amounts => last.during.to = to,
            _ => supplies.push(Supply {
                during: Range { from, to },
                amounts,
            }),
        }
    }
    supplies
}
