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
    zones: BTreeSet<&'a str>,
    /// Whether the cloud chooses the zone of each of them.
    is_zone_open: bool,
    pub workloads: BTreeSet<&'a str>,
    pub nodes: usize,
    pub pods: u64,
    /// What all of them cost. It is `None` unless each has a price.
    pub price_per_hour: Option<Money>,
    /// The most that all of them may cost, if the cloud may choose dearer types.
    pub most_per_hour: Option<Money>,
}

impl LaunchGroup<'_> {
    /// The zones that its nodes may be in, as `any of 3` or by their names.
    pub fn zones(&self) -> String {
        if self.is_zone_open {
            return format!("any of {}", self.zones.len());
        }
        Vec::from_iter(self.zones.iter().copied()).join(", ")
    }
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
            is_zone_open: true,
            workloads: BTreeSet::new(),
            nodes: 0,
            pods: 0,
            price_per_hour: Some(Money::default()),
            most_per_hour: Some(Money::default()),
        });
        for zone in &launch.zones_allowed {
            group.zones.insert(zone);
        }
        group.is_zone_open &= launch.zones_allowed.len() > 1;
        for placed in &launch.workloads {
            group.workloads.insert(&placed.workload);
        }
        group.nodes += 1;
        group.pods += u64::from(launch.pods);
        group.price_per_hour = Money::sum_if_known([group.price_per_hour, launch.price_per_hour]);
        group.most_per_hour = Money::sum_if_known([group.most_per_hour, launch.most_per_hour]);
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
