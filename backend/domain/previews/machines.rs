//! The pace and cost of a change to a file that counts its machines itself.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::domain::base::money::{HOURS_PER_MONTH, Money};
use crate::domain::previews::removal::Removal;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{CostRange, MachineChange, Machines, PoolImpact};
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::scheduling::budgets;
use crate::domain::templates::drift::Pace;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::kinds::typhoon;
use crate::domain::templates::machines::MachineGroup;

pub fn pace(pool: Option<String>, pace: Pace, removals: &[Removal], fleet: &Fleet) -> PoolImpact {
    let nodes = fleet.nodes.iter().filter(|node| node.pool == pool).count() as i64;
    let replaced = removals
        .iter()
        .filter(|removal| removal.node.pool == pool)
        .count() as i64;
    let budget = budgets::Budget::of_pool(
        &json!({"spec": {"disruption": {"budgets": [{"nodes": pace.nodes}]}}}),
    );
    let windows = budgets::windows(&budget, "Drifted", nodes, fleet.horizon());
    PoolImpact {
        name: pool.unwrap_or_else(|| "No pool".to_owned()),
        nodes,
        replaced,
        max_parallel: windows
            .first()
            .and_then(|window| window.nodes)
            .unwrap_or(replaced)
            .min(replaced),
        budgets: vec![format!("of {}", pace.words)],
        starts_at: Some(fleet.now),
        estimated_seconds: None,
        windows,
        types_before: None,
        types_after: None,
    }
}

fn priced(group: &MachineGroup, book: &PriceBook, fleet: &Fleet) -> Machines {
    let (mut shape, size) = group.shape();
    // AWS's modules take their region from the provider.
    shape.region = shape.region.or_else(|| {
        fleet.nodes.iter().find_map(|node| {
            node.shape
                .region
                .clone()
                .filter(|_| node.shape.cloud == shape.cloud)
        })
    });
    let quote = fleet
        .cluster
        .filter(|_| shape.instance_type.is_some())
        .map(|cluster| {
            book.compute(
                MachineToPrice {
                    cluster,
                    shape: &shape,
                    size: &size,
                },
                fleet.now,
            )
        });
    let quote =
        quote.unwrap_or_else(|| Err("Its type is an expression, or it has none".to_owned()));
    let rate = quote.as_ref().ok().map(|quote| quote.rate);
    Machines {
        count: group.count,
        instance_type: shape.instance_type,
        capacity_type: shape.capacity_type,
        per_node_hour: rate,
        per_node_month: rate.map(|rate| (rate.decimal() * HOURS_PER_MONTH).into()),
        currency: quote.as_ref().ok().map(|quote| quote.currency.clone()),
        unpriced_reason: quote.err(),
    }
}

/// Each group before and after, and the sum for each currency.
pub fn compare(steps: &[Step], fleet: &Fleet) -> (Vec<MachineChange>, Vec<CostRange>) {
    let (book, mut groups) = (
        PriceBook::new(&fleet.prices, &fleet.rules, &fleet.types),
        BTreeMap::<_, MachineChange>::new(),
    );
    for step in steps {
        let sides = [
            step.before.as_ref().map(|before| &before.manifest),
            step.after.as_ref(),
        ];
        for (side, manifest) in sides.into_iter().enumerate() {
            for group in typhoon::groups(manifest.unwrap_or(&Value::Null)) {
                let change = groups
                    .entry((group.module.clone(), group.is_controller))
                    .or_default();
                change.group = group.name();
                *[&mut change.before, &mut change.after][side] = Some(priced(&group, &book, fleet));
            }
        }
    }
    let mut sums = BTreeMap::new();
    for MachineChange { before, after, .. } in groups.values() {
        let hourly = |side: &Option<Machines>| {
            side.as_ref().map_or(Some(Decimal::ZERO), |side| {
                side.per_node_hour?
                    .decimal()
                    .checked_mul(side.count.filter(|count| *count < 1 << 30)?.into())
            })
        };
        let currency = before
            .iter()
            .chain(after)
            .find_map(|side| side.currency.clone());
        let (sum, price) = (
            sums.entry(currency.clone())
                .or_insert_with(|| CostRange::empty(CostRange::ALL, currency)),
            hourly(after).map(|after| (after, after)),
        );
        sum.add(
            after.as_ref().and_then(|after| after.count).unwrap_or(0),
            hourly(before).map(Money::from),
            price,
        );
    }
    (groups.into_values().collect(), sums.into_values().collect())
}
