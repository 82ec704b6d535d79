//! The catalogue: all the price data that some machines need, wherever it was read from.
//!
//! The store fills one from Postgres, and a price file gives one just as well. Its [`PriceBook`]
//! then answers what a machine costs.

use crate::domain::prices::book::PriceBook;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::SourcedPrice;
use crate::domain::prices::rule::PriceRule;

/// The prices, the user's price rules and the instance types that can bear on some machines.
#[derive(Default)]
pub struct Catalog {
    pub prices: Vec<SourcedPrice>,
    pub rules: Vec<PriceRule>,
    pub types: Vec<InstanceType>,
}

impl Catalog {
    /// Indexes the catalogue for looking up prices. Make one book, and use it for many machines.
    pub fn book(&self) -> PriceBook<'_> {
        PriceBook::new(&self.prices, &self.rules, &self.types)
    }

    /// Whether any price has a monthly cap. What is left of a cap depends on the whole month, so
    /// machines must then be priced from their start.
    pub fn has_monthly_caps(&self) -> bool {
        self.prices
            .iter()
            .any(|sourced| sourced.price.monthly_cap.is_some())
    }
}
