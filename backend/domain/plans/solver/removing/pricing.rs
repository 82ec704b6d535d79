//! Karpenter's rule for whether one new node may replace others: it must be sure to cost less.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::plans::solver::model::labels::{CAPACITY_TYPE, SPOT};
use crate::domain::plans::solver::model::types::IndexedType;
use crate::domain::plans::solver::model::values::Values;
use crate::domain::plans::solver::placing::claim::Claim;
use crate::domain::plans::solver::placing::launch::open_markets;
use crate::domain::plans::solver::placing::node::Node;
use crate::domain::plans::solver::run::Hold;
use crate::domain::plans::view::KeptKind;

/// One spot node is replaced by another only if there are this many cheaper types. With fewer, each
/// step would lead to a type that is interrupted more often.
const LEAST_CHEAPER_SPOT_TYPES: usize = 15;

/// The order in which the provider tries the capacity types.
const CAPACITY_TYPES: [CapacityType; 3] = [
    CapacityType::Reserved,
    CapacityType::Spot,
    CapacityType::OnDemand,
];

/// Narrows a claim to the types that may replace these nodes, or says why none may.
pub fn keep_cheaper(
    claim: &mut Claim,
    nodes: &[&Node],
    consolidates_spot: bool,
) -> Result<(), Hold> {
    let may_be_spot = claim.allows(CAPACITY_TYPE).contains(SPOT);
    let is_spot_to_spot = may_be_spot && nodes.iter().all(|node| node.is_spot());
    if is_spot_to_spot && !consolidates_spot {
        return Err(Hold::new(
            KeptKind::SpotToSpot,
            "Karpenter replaces a spot node by a cheaper spot node only if the feature gate \
             `SpotToSpotConsolidation` is on.",
        ));
    }

    let present_cost = nodes.iter().map(|node| node.cost()).sum();
    keep_cheaper_than(claim, present_cost);
    if nodes.len() > 1 {
        keep_cheaper_than_own_types(claim, nodes);
    }

    // The price was judged by spot, so the cloud must not fall back on on-demand.
    let mut as_spot = claim.choice.clone();
    as_spot.narrow(CAPACITY_TYPE, &Values::one(SPOT), claim.pool);
    if is_spot_to_spot || (may_be_spot && !as_spot.types.is_clear()) {
        claim.choice = as_spot;
    }

    let type_count = claim.choice.types.count_ones(..);
    if type_count == 0 {
        let summary = "No cheaper instance type fits its pods.";
        return Err(Hold::new(KeptKind::NoCheaperType, summary));
    }
    if claim.pool.lacking_variety(&claim.choice.types).is_some() {
        let summary = "Too few cheaper instance types fit its pods to meet the pool's `minValues`.";
        return Err(Hold::new(KeptKind::NoCheaperType, summary));
    }
    if is_spot_to_spot && nodes.len() == 1 && type_count < LEAST_CHEAPER_SPOT_TYPES {
        let summary = format!(
            "Karpenter replaces a spot node only if {LEAST_CHEAPER_SPOT_TYPES} cheaper instance \
             types fit its pods, and it finds {type_count}."
        );
        return Err(Hold::new(KeptKind::SpotToSpot, summary));
    }
    Ok(())
}

/// Replacing several nodes by the type of one of them would only restart that node's pods for
/// nothing, since deleting the others saves as much.
fn keep_cheaper_than_own_types(claim: &mut Claim, nodes: &[&Node]) {
    let mut ceiling = f64::INFINITY;
    for node in nodes {
        let same_type = claim.pool.index.by_name.get(node.type_name.as_ref());
        if same_type.is_some_and(|position| claim.choice.types.contains(*position)) {
            ceiling = ceiling.min(node.cost());
        }
    }
    keep_cheaper_than(claim, ceiling);
}

fn keep_cheaper_than(claim: &mut Claim, ceiling: f64) {
    let is_open = open_markets(claim);
    let types = &mut claim.choice.types;
    for position in types.clone().ones() {
        let indexed = &claim.pool.index.types[position];
        types.set(position, worst_cost(indexed, &is_open) < ceiling);
    }
}

/// What a type costs in its dearest open zone, as the first capacity type that is on offer.
fn worst_cost(indexed: &IndexedType, is_open: &[bool]) -> f64 {
    for capacity_type in CAPACITY_TYPES {
        let dearest = indexed
            .offers
            .iter()
            .filter(|offer| is_open[offer.market] && offer.source.capacity_type == capacity_type)
            .map(|offer| offer.cost)
            .max_by(f64::total_cmp);
        if let Some(cost) = dearest {
            return cost;
        }
    }
    f64::INFINITY
}
