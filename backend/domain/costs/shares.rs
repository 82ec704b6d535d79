//! What share of a node each pod asked for.
//!
//! A node's price is spread over its cores, memory and GPUs in the proportions of OpenCost's base rates.

use std::collections::BTreeMap;

use rust_decimal::{Decimal, dec};
use serde::Deserialize;

use crate::domain::base::time::{Range, Time};

/// For a thousandth of a core, a byte and a GPU.
const BASE_RATES: [Decimal; 3] = [
    dec!(0.000031611),
    dec!(0.000000000003946013748645782),
    dec!(0.95),
];

/// Thousandths of a core, bytes and GPUs. GPUs are whole cards where they are physical, and elsewhere in any one unit.
pub type Quantities = [i64; 3];

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Capacity {
    /// What it has.
    pub physical: Quantities,
    /// What pods can ask for: more GPUs than it has if they are time-sliced, and nothing if its pod pays for all of it.
    pub offered: Quantities,
}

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
    pub fraction: Decimal,
}

impl Capacity {
    /// While more of something is asked for than there is, the pods share all of it in proportion.
    pub fn shares(&self, runs: &[Run]) -> Vec<Share> {
        let worth =
            [0, 1, 2].map(|index| Decimal::from(self.physical[index].max(0)) * BASE_RATES[index]);
        let whole: Decimal = worth.iter().sum();
        let weights = worth.map(|part| part.checked_div(whole).unwrap_or_default());
        let supplies = self.supplies(runs);
        let mut shares = Vec::new();
        for run in runs {
            let first = supplies.partition_point(|(during, _)| during.to <= run.during.from);
            for (during, supply) in supplies[first..]
                .iter()
                .map_while(|(during, supply)| Some((during.within(run.during)?, supply)))
            {
                let part = |index: usize| {
                    (weights[index] * Decimal::from(run.requests[index].max(0)))
                        .checked_div(supply[index])
                };
                shares.push(Share {
                    workload: run.workload.clone(),
                    during,
                    fraction: (0..3).filter_map(part).sum(),
                });
            }
        }
        shares
    }

    /// What requests are divided by, from the first start to the last end.
    fn supplies(&self, runs: &[Run]) -> Vec<(Range, [Decimal; 3])> {
        let mut changes: BTreeMap<Time, [i128; 3]> = BTreeMap::new();
        for (run, index) in runs
            .iter()
            .flat_map(|run| [0, 1, 2].map(|index| (run, index)))
        {
            let amount = i128::from(run.requests[index].max(0));
            changes.entry(run.during.from).or_default()[index] += amount;
            changes.entry(run.during.to).or_default()[index] -= amount;
        }
        let (mut asked, mut supplies) = ([0; 3], Vec::<(Range, _)>::new());
        for ((from, change), to) in changes.iter().zip(changes.keys().skip(1)) {
            asked = [0, 1, 2].map(|index| asked[index] + change[index]);
            let supply =
                [0, 1, 2].map(|index| Decimal::from(asked[index].max(self.offered[index].into())));
            match supplies.last_mut() {
                Some((during, last)) if *last == supply => during.to = *to,
                _ => supplies.push((
                    Range {
                        from: *from,
                        to: *to,
                    },
                    supply,
                )),
            }
        }
        supplies
    }
}

/// For each workload, its shares times the seconds for which it had them in a range.
pub fn share_seconds(shares: &[Share], range: Range) -> BTreeMap<&str, Decimal> {
    let mut sums = BTreeMap::new();
    for (share, during) in shares
        .iter()
        .filter_map(|share| Some((share, share.during.within(range)?)))
    {
        *sums.entry(share.workload.as_str()).or_default() +=
            share.fraction * Decimal::from(during.seconds());
    }
    sums
}
