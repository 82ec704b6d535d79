//! A simulated fleet. It is a function of its seed and the clock, so a restart goes on where it stopped.

pub mod bill;
pub mod catalog;
pub mod files;
pub mod fleet;
pub mod life;
pub mod objects;
pub mod plan;
pub mod prices;
pub mod script;
pub mod simulation;
pub mod templates;
pub mod world;
