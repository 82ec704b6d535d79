//! Tests of the catalogue, through the pools that it gives.

mod classes;
mod files;
mod published;
mod regions;
mod setup;
