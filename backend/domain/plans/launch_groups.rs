//! Sums a plan's launches into the rows of a table.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Money;
use crate::domain::plans::view::Launch;

/// The launches of one pool that have one instance type and capacity type.
pub struct LaunchGroup<'a> {
    pub pool: &'a str,
    pub instance_type: &'a str,
    pub capacity_type: CapacityType,
    pub zones: BTreeSet<&'a str>,
    pub nodes: usize,
    pub pods: u64,
    /// What all of them cost. It is `None` unless each has a price.
    pub price_per_hour: Option<Money>,
    /// The most that all of them may cost, if the cloud may choose dearer types.
    pub most_per_hour: Option<Money>,
}

/// The groups, the most expensive first and those with no price last.
pub fn of(launches: &[Launch]) -> Vec<LaunchGroup<'_>> {
    let mut by_kind = BTreeMap::new();
    for launch in launches {
        let kind = (&launch.pool, &launch.instance_type, launch.capacity_type);
        let group = by_kind.entry(kind).or_insert_with(|| LaunchGroup {
            pool: &launch.pool,
            instance_type: &launch.instance_type,
            capacity_type: launch.capacity_type,
            zones: BTreeSet::new(),
            nodes: 0,
            pods: 0,
            price_per_hour: Some(Money::default()),
            most_per_hour: Some(Money::default()),
        });
        group.zones.insert(&launch.zone);
        group.nodes += 1;
        group.pods += u64::from(launch.pods);
        group.price_per_hour = sum(group.price_per_hour, launch.price_per_hour);
        group.most_per_hour = sum(group.most_per_hour, launch.most_per_hour);
    }

    let mut groups = Vec::from_iter(by_kind.into_values());
    for group in &mut groups {
        if group.most_per_hour <= group.price_per_hour {
            group.most_per_hour = None;
        }
    }
    groups.sort_by_key(|group| Reverse(group.price_per_hour));
    groups
}

fn sum(so_far: Option<Money>, price: Option<Money>) -> Option<Money> {
    Some(Money::from(so_far?.decimal() + price?.decimal()))
}
