//! Azure: retail prices, which need no credentials, and what a subscription has.

mod inventory;
mod login;
mod prices;

pub use self::{inventory::inventory, prices::RetailPrices};
