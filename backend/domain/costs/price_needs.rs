//! Which instance types and prices a catalogue must hold to price some machines.
//!
//! The types come first, because on Google Cloud a machine's type decides which prices it is made
//! of.

use std::collections::BTreeSet;

use crate::domain::costs::billing::Billing;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::shape::Shape;

/// Every shape that the machines have had. The shapes say in which regions and zones to look.
pub fn shapes<'a>(machines: &[&'a Billing]) -> Vec<&'a Shape> {
    machines
        .iter()
        .flat_map(|billing| billing.shapes())
        .collect()
}

/// The keys of the shapes' instance types, each once.
pub fn type_keys(shapes: &[&Shape]) -> Vec<String> {
    let keys: BTreeSet<_> = shapes.iter().filter_map(|shape| shape.type_key()).collect();
    Vec::from_iter(keys)
}

/// The keys of all prices that the machines, their disks and their fees may depend on, each once.
pub fn price_keys(machines: &[&Billing], types: &[InstanceType]) -> Vec<String> {
    let book_without_prices = PriceBook::new(&[], &[], types);
    let mut keys = BTreeSet::new();
    for billing in machines {
        keys.extend(billing.keys(&book_without_prices));
    }
    Vec::from_iter(keys)
}
