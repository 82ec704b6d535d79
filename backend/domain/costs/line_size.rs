//! What a cost line says of its node's size, and of how its rate is spread over that size.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Serialize;

use crate::domain::costs::lines::{BilledPeriod, CostKind};
use crate::domain::costs::profile::Profile;
use crate::domain::costs::weights::{self, Quantities};
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::prices::shape::Size;

const GIB: i64 = 1 << 30;

/// A node's size in the time of one cost line. All is `None` for a cluster's fee.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct LineSize {
    pub cpu_millis: Option<i64>,
    pub memory_bytes: Option<i64>,
    /// The physical cards.
    pub gpus: Option<i32>,
    /// The capacity of a node that has GPUs, which says in what units pods can ask for those.
    pub gpu_offer: Option<Resources>,
}

/// What a machine's cores, memory and GPUs cost by the hour. All is `None` for a line that is not
/// the machine's own, or whose price or size is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct RateParts {
    pub cpu_rate: Option<Decimal>,
    pub memory_rate: Option<Decimal>,
    pub gpu_rate: Option<Decimal>,
}

impl LineSize {
    /// `billed` says what Fargate bills, which counts in place of its Node's capacity.
    pub fn of(profile: &Profile, billed: &Size) -> Self {
        let capacity = profile.capacity;
        let mut size = Self {
            cpu_millis: capacity.cpu_millis,
            memory_bytes: capacity.memory_bytes,
            gpus: profile.gpu_cards,
            gpu_offer: (capacity.gpus > Some(0)).then_some(capacity),
        };
        if let Some((cores, gigabytes)) = billed.provisioned {
            size.cpu_millis = cores.saturating_mul(Decimal::ONE_THOUSAND).to_i64();
            size.memory_bytes = gigabytes.saturating_mul(GIB.into()).to_i64();
        }
        size
    }

    /// Returns `None` if the node has not told its size.
    pub fn quantities(&self) -> Option<Quantities> {
        Some(Quantities {
            cpu: self.cpu_millis?,
            memory: self.memory_bytes.unwrap_or(0),
            gpus: self.gpus.unwrap_or(0).into(),
        })
    }
}

impl RateParts {
    pub fn of(period: &BilledPeriod, size: LineSize) -> Self {
        if period.kind == CostKind::Compute
            && let Ok(quote) = &period.quote
            && let Some(quantities) = size.quantities()
        {
            let parts = weights::spread(quote.rate.decimal(), quote.parts, quantities);
            return Self {
                cpu_rate: Some(parts.cpu),
                memory_rate: Some(parts.memory),
                gpu_rate: Some(parts.gpus),
            };
        }
        Self::default()
    }
}
