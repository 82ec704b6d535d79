//! [`PerResource`] holds one value for each of the things that a machine's price pays for.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

/// A value for a machine's CPU, one for its memory, and one for its GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PerResource<T> {
    pub cpu: T,
    pub memory: T,
    pub gpus: T,
}

impl<T> PerResource<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> PerResource<U> {
        PerResource {
            cpu: convert(self.cpu),
            memory: convert(self.memory),
            gpus: convert(self.gpus),
        }
    }

    /// Combines each value with the other's value for the same resource.
    pub fn zip_with<U, V>(
        self,
        other: PerResource<U>,
        combine: impl Fn(T, U) -> V,
    ) -> PerResource<V> {
        PerResource {
            cpu: combine(self.cpu, other.cpu),
            memory: combine(self.memory, other.memory),
            gpus: combine(self.gpus, other.gpus),
        }
    }
}

impl PerResource<Decimal> {
    pub fn sum(self) -> Decimal {
        self.cpu
            .saturating_add(self.memory)
            .saturating_add(self.gpus)
    }

    pub fn plus(self, other: Self) -> Self {
        self.zip_with(other, Decimal::saturating_add)
    }

    /// Each value as a fraction of their sum. All are zero if the sum is.
    pub fn proportions(self) -> Self {
        let sum = self.sum();
        self.map(|part| part.checked_div(sum).unwrap_or_default())
    }
}
