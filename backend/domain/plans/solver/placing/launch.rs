//! Turns a claim into a machine, as the cloud would: the cheapest offer that the claim allows.

use std::borrow::Cow;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::plans::solver::model::labels::{CAPACITY_TYPE, LabelSet, Value, ZONE};
use crate::domain::plans::solver::model::types::{Offer, TypeIndex, TypeSet};
use crate::domain::plans::solver::model::whole::Model;
use crate::domain::plans::solver::placing::claim::Claim;
use crate::domain::plans::solver::placing::node::{Node, Origin, Presence, Purchase};

/// EC2 is offered this many of a claim's types, the cheapest first.
const TYPES_OFFERED_TO_EC2: usize = 60;

/// A claim names at most this many types.
const MOST_TYPES_IN_A_CLAIM: usize = 600;

/// The node that a claim becomes, with no pods yet. `number` counts the plan's launches from 1.
/// Returns `None` if nothing that the claim allows is on offer.
pub fn launch<'a>(claim: &Claim<'a>, number: usize, model: &'a Model<'a>) -> Option<Node<'a>> {
    let pool = claim.pool;
    let purchase = purchase(claim, number)?;
    let instance_type = purchase.offer.instance_type;
    let indexed = &pool.index.types[instance_type];

    let mut node = Node {
        free: indexed.allocatable.clone(),
        settled_free: indexed.allocatable.clone(),
        presence: Presence::Present,
        is_drifted: false,
        name: Cow::Owned(format!("new-{number}")),
        pool: Some(claim.pool_id),
        labels: labels(claim, purchase.offer),
        taints: Cow::Borrowed(&pool.settings.taints),
        capacity: indexed.capacity.clone(),
        ports: Vec::new(),
        pods: Vec::new(),
        type_name: Cow::Borrowed(&indexed.source.name),
        price: purchase.offer.source.price,
        origin: Origin::Launched(Box::new(purchase)),
    };
    for daemon in node.daemons(model) {
        node.free.subtract(&daemon.size);
        node.ports.extend_from_slice(&daemon.constraints.host_ports);
    }
    Some(node)
}

/// For each market of the claim's pool, whether the claim allows it.
pub fn open_markets(claim: &Claim) -> Vec<bool> {
    let zones = claim.allows(ZONE);
    let capacity_types = claim.allows(CAPACITY_TYPE);
    let markets = claim.pool.index.markets.iter();
    let is_open = markets.map(|market| market.is_among(zones, capacity_types));
    is_open.collect()
}

/// The cheapest offer that a claim allows.
pub fn cheapest_offer<'a>(claim: &Claim<'a>) -> Option<Offer<'a>> {
    let types = types_for_cloud(claim);
    let is_open = open_markets(claim);
    let mut offers = claim.pool.index.offers.iter().copied();
    offers.find(|offer| is_open[offer.market] && types.contains(offer.instance_type))
}

fn purchase<'a>(claim: &Claim<'a>, number: usize) -> Option<Purchase<'a>> {
    let index = &claim.pool.index;
    let cheapest = cheapest_offer(claim)?;
    let is_open = open_markets(claim);

    let mut zones_allowed = Vec::new();
    let mut equals = Vec::new();
    for offer in &index.types[cheapest.instance_type].offers {
        if is_open[offer.market] && offer.source.capacity_type == cheapest.source.capacity_type {
            zones_allowed.push(offer.source.zone.as_str());
            if offer.source.price == cheapest.source.price {
                equals.push(*offer);
            }
        }
    }
    zones_allowed.sort_unstable();

    // The cloud draws among zones of equal price. Taking them in turn spreads nodes as much.
    let offer = equals[(number - 1) % equals.len()];
    let is_spot = offer.source.capacity_type == CapacityType::Spot;
    let type_count = claim.choice.types.count_ones(..);
    Some(Purchase {
        offer,
        zones_allowed,
        type_options: type_count.min(MOST_TYPES_IN_A_CLAIM),
        dearest: if is_spot {
            dearest_spot(index, types_for_cloud(claim), &is_open)
        } else {
            None
        },
        daemons: claim.pool.daemon_size(offer.instance_type),
    })
}

/// The provider leaves out metal and accelerated types if any other will do, unless the pool asks
/// for variety.
fn types_for_cloud(claim: &Claim) -> TypeSet {
    let mut plain = claim.choice.types.clone();
    plain.difference_with(&claim.pool.index.exotic);
    if plain.is_clear() || claim.pool.demands_variety() {
        return claim.choice.types.clone();
    }
    plain
}

/// The cheapest priced offer of the dearest type that EC2 is offered. It does not simply take the
/// cheapest spot type, since it also weighs how much of each is spare.
fn dearest_spot<'a>(
    index: &TypeIndex<'a>,
    mut unseen: TypeSet,
    is_open: &[bool],
) -> Option<Offer<'a>> {
    let mut dearest = None;
    let mut types_left = TYPES_OFFERED_TO_EC2.min(unseen.count_ones(..));
    for offer in &index.offers {
        if types_left == 0 {
            break;
        }
        if !is_open[offer.market] || !unseen.contains(offer.instance_type) {
            continue;
        }
        // Spot that costs more than an allowed on-demand machine is not asked for.
        if offer.source.capacity_type != CapacityType::Spot {
            break;
        }
        unseen.remove(offer.instance_type);
        types_left -= 1;
        if offer.source.price.paid.is_some() {
            dearest = Some(*offer);
        }
    }
    dearest
}

/// The type's labels, those of its market, and a value for every other label that the claim has.
fn labels(claim: &Claim, offer: Offer) -> LabelSet {
    let pool = claim.pool;
    let market = &pool.index.markets[offer.market];
    let mut labels = pool.index.types[offer.instance_type].labels.clone();
    labels.insert(ZONE, market.zone);
    labels.insert(CAPACITY_TYPE, market.capacity_type);

    let narrowed = claim.choice.narrowed().all();
    for allowed in narrowed.iter().chain(pool.requirements.all()) {
        let index = &pool.index;
        let is_decided = labels.get(allowed.key) != Value::Absent
            || (index.known_keys.contains(&allowed.key)
                && !index.unknown_keys.contains(&allowed.key));
        if !is_decided && let Some(value) = claim.allows(allowed.key).example() {
            labels.insert(allowed.key, value);
        }
    }
    labels
}
