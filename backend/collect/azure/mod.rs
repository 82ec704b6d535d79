//! Azure: retail prices, which need no credentials, and what a subscription has.

mod inventory;
mod login;
mod machines;
mod prices;
mod resources;

pub use self::{inventory::inventory, prices::RetailPrices};
