//! One priced part of a machine or cluster.

use rust_decimal::Decimal;

use crate::domain::prices::price::PriceComponent;

/// So much of one priced thing, such as 4 cores of the family n2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub component: PriceComponent,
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

    pub fn key(&self) -> String {
        self.component.key(&self.item)
    }
}
