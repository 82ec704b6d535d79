//! Works out what share of a node each pod asked for.
//!
//! A node's price is spread over its cores, memory and GPUs in the proportions of OpenCost's base
//! rates. If the cores are 60% of a node's price and a pod asks for half of them and nothing else,
//! its share is 30%.
//!
//! The store reads these types from JSON arrays, so the order of their fields matters.

use std::collections::BTreeMap;

use rust_decimal::{Decimal, dec};
use serde::Deserialize;

use crate::domain::base::time::{Range, Time};

/// The hourly rates of a thousandth of a core, a byte and a GPU. Only their proportions count.
const BASE_RATES: PerResource<Decimal> = PerResource {
    cpu: dec!(0.000031611),
    memory: dec!(0.000000000003946013748645782),
    gpus: dec!(0.95),
};

/// One value for each of the resources that a node's price is spread over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct PerResource<T> {
    pub cpu: T,
    pub memory: T,
    pub gpus: T,
}

impl<T> PerResource<T> {
    fn map<U>(self, convert: impl Fn(T) -> U) -> PerResource<U> {
        PerResource {
            cpu: convert(self.cpu),
            memory: convert(self.memory),
            gpus: convert(self.gpus),
        }
    }

    /// Combines each value with the other's value for the same resource.
    fn zip_with<U, V>(self, other: PerResource<U>, combine: impl Fn(T, U) -> V) -> PerResource<V> {
        PerResource {
            cpu: combine(self.cpu, other.cpu),
            memory: combine(self.memory, other.memory),
            gpus: combine(self.gpus, other.gpus),
        }
    }
}

impl PerResource<Decimal> {
    fn sum(self) -> Decimal {
        self.cpu + self.memory + self.gpus
    }
}

/// Thousandths of a core, bytes and GPUs. Physical GPUs are counted in cards. Those that are
/// offered and requested may be counted in any unit, as long as it is the same for both.
pub type Quantities = PerResource<i64>;

/// The size of a node.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Capacity {
    /// What the machine has, which is what its price is spread over.
    pub physical: Quantities,
    /// What pods can ask for. That is more GPUs than the machine has if they are time-sliced, and
    /// nothing at all if its one pod pays for all of it.
    pub offered: Quantities,
}

/// The time that one pod spent on a node.
#[derive(Clone, Debug, Deserialize)]
pub struct Run {
    pub workload: String,
    pub during: Range,
    pub requests: Quantities,
}

/// A workload's share of a node, throughout some time.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Share {
    pub workload: String,
    pub during: Range,
    /// The part of the node's price, from 0 to 1.
    pub fraction: Decimal,
}

/// What requests are divided by, throughout some time. That is what the node offers, or what its
/// pods ask for together if that is more.
struct Supply {
    during: Range,
    amounts: PerResource<Decimal>,
}

impl Capacity {
    /// The shares of the pods that ran on a node. While more of a resource is asked for than there
    /// is, the pods share all of it in proportion.
    pub fn shares(&self, runs: &[Run]) -> Vec<Share> {
        let weights = self.weights();
        let supplies = self.supplies(runs);

        let mut shares = Vec::new();
        for run in runs {
            let weighted_requests = weights.zip_with(run.requests, |weight, request| {
                weight * Decimal::from(request.max(0))
            });

            let first = supplies.partition_point(|supply| supply.during.to <= run.during.from);
            for supply in &supplies[first..] {
                let Some(during) = supply.during.within(run.during) else {
                    break;
                };
                let fractions = weighted_requests.zip_with(supply.amounts, divide_or_zero);
                shares.push(Share {
                    workload: run.workload.clone(),
                    during,
                    fraction: fractions.sum(),
                });
            }
        }
        shares
    }

    /// Each resource's part of the node's price.
    fn weights(&self) -> PerResource<Decimal> {
        let worth = self.physical.zip_with(BASE_RATES, |amount, rate| {
            Decimal::from(amount.max(0)) * rate
        });
        let total_worth = worth.sum();
        worth.map(|part| divide_or_zero(part, total_worth))
    }

    /// The supplies from the start of the first run to the end of the last, oldest first.
    fn supplies(&self, runs: &[Run]) -> Vec<Supply> {
        let changes = request_changes(runs);
        let next_change_times = changes.keys().skip(1);

        let mut supplies: Vec<Supply> = Vec::new();
        let mut requested = PerResource::<i128>::default();
        for ((&from, &change), &to) in changes.iter().zip(next_change_times) {
            requested = requested.zip_with(change, |requested, change| requested + change);
            let amounts = requested.zip_with(self.offered, |requested, offered| {
                Decimal::from(requested.max(i128::from(offered)))
            });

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
}

/// By how much the sum of all requests changes, at each instant at which a run starts or ends.
fn request_changes(runs: &[Run]) -> BTreeMap<Time, PerResource<i128>> {
    let mut changes: BTreeMap<Time, PerResource<i128>> = BTreeMap::new();
    for run in runs {
        let requests = run.requests.map(|request| i128::from(request.max(0)));

        let at_start = changes.entry(run.during.from).or_default();
        *at_start = at_start.zip_with(requests, |change, request| change + request);

        let at_end = changes.entry(run.during.to).or_default();
        *at_end = at_end.zip_with(requests, |change, request| change - request);
    }
    changes
}

fn divide_or_zero(dividend: Decimal, divisor: Decimal) -> Decimal {
    dividend.checked_div(divisor).unwrap_or_default()
}

/// For each workload, its shares times the seconds for which it had them in a range.
pub fn share_seconds(shares: &[Share], range: Range) -> BTreeMap<&str, Decimal> {
    let mut sums = BTreeMap::new();
    for share in shares {
        if let Some(during) = share.during.within(range) {
            let sum = sums.entry(share.workload.as_str()).or_default();
            *sum += share.fraction * Decimal::from(during.seconds());
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capacity_is_read_from_arrays_of_cpu_memory_and_gpus() {
        let capacity: Capacity = serde_json::from_str("[[1, 2, 3], [4, 5, 6]]").unwrap();
        let physical = Quantities {
            cpu: 1,
            memory: 2,
            gpus: 3,
        };
        assert_eq!(capacity.physical, physical);
        assert_eq!(capacity.offered.gpus, 6);
    }
}
