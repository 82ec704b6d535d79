//! Spreads a machine's hourly rate over its cores, its memory and its GPUs.
//!
//! Where the price is a sum of such parts, as a rule's rates and Google's prices are, those parts
//! count. A price for the whole machine is spread in the proportions of OpenCost's base rates.

use rust_decimal::{Decimal, RoundingStrategy, dec};

use crate::domain::base::money::DECIMALS;
use crate::domain::prices::per_resource::PerResource;

/// The decimals of a part of a rate. They are so many that no sum of money shows their rounding.
pub const PART_DECIMALS: u32 = 18;

/// The hourly rates of a thousandth of a core, a byte and a GPU. Only their proportions count.
const BASE_RATES: PerResource<Decimal> = PerResource {
    cpu: dec!(0.000031611),
    memory: dec!(0.000000000003946013748645782),
    gpus: dec!(0.95),
};

/// A machine's thousandths of a core, bytes of memory and GPU cards.
pub type Quantities = PerResource<i64>;

/// Each resource's part of a price that names no parts.
pub fn base_weights(size: Quantities) -> PerResource<Decimal> {
    let worth = size.zip_with(BASE_RATES, |amount, rate| {
        Decimal::from(amount.max(0)) * rate
    });
    worth.proportions()
}

/// What each resource of a machine costs by the hour. `named` has the parts that its price names.
///
/// The parts add up to less than `rate` only if it pays for something else too, such as local SSDs.
pub fn spread(
    rate: Decimal,
    named: PerResource<Decimal>,
    mut size: Quantities,
) -> PerResource<Decimal> {
    let names_all_parts = !named.cpu.is_zero() || !named.memory.is_zero();
    let mut parts = named;
    if !names_all_parts {
        // GPUs that are attached to a machine of some type have a price of their own.
        if !named.gpus.is_zero() {
            size.gpus = 0;
        }
        let unnamed = (rate - named.gpus).max(Decimal::ZERO);
        parts = named.plus(base_weights(size).map(|weight| weight * unnamed));
    }

    // A rate is rounded to fewer decimals than the parts that it is the sum of.
    if parts.sum() > rate - Decimal::new(1, DECIMALS) {
        parts = parts.proportions().map(|proportion| proportion * rate);
    }
    parts.map(|part| {
        part.round_dp_with_strategy(PART_DECIMALS, RoundingStrategy::ToZero)
            .normalize()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const WITH_ONE_GPU: Quantities = Quantities {
        cpu: 4_000,
        memory: 16 << 30,
        gpus: 1,
    };

    fn parts(cpu: Decimal, memory: Decimal, gpus: Decimal) -> PerResource<Decimal> {
        PerResource { cpu, memory, gpus }
    }

    fn rounded_spread(rate: Decimal, named: PerResource<Decimal>) -> PerResource<Decimal> {
        spread(rate, named, WITH_ONE_GPU).map(|part| part.round_dp(6))
    }

    #[test]
    fn the_parts_that_a_price_names_count_and_the_base_rates_spread_the_rest() {
        let named = parts(dec!(0.08), dec!(0.16), dec!(1));
        assert_eq!(rounded_spread(dec!(1.3), named), named);

        let at_base_rates = parts(dec!(0.126444), dec!(0.067792), dec!(0.95));
        let whole = rounded_spread(dec!(1.144236), PerResource::default());
        assert_eq!(whole, at_base_rates);

        let attached_gpu = parts(dec!(0), dec!(0), dec!(0.35));
        assert_eq!(
            rounded_spread(dec!(0.544236), attached_gpu),
            parts(dec!(0.126444), dec!(0.067792), dec!(0.35))
        );
    }
}
