//! A [`Part`] is one thing that a machine or cluster pays for. Its cost is the sum of its parts.

use rust_decimal::Decimal;

use crate::domain::prices::price::PriceComponent;

/// So much of one priced thing, such as 4 cores of the family n2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub component: PriceComponent,
    /// The instance type, family, GPU model, volume type or fee, as prices name it.
    pub item: String,
    pub quantity: Decimal,
}

impl Part {
    pub fn new(
        component: PriceComponent,
        item: impl Into<String>,
        quantity: impl Into<Decimal>,
    ) -> Self {
        Self {
            component,
            item: item.into(),
            quantity: quantity.into(),
        }
    }

    /// The key by which this part's prices are looked up.
    pub fn key(&self) -> String {
        self.component.key(&self.item)
    }
}
