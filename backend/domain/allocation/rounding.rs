//! Rounds the parts of a cost to what a reply can show, so that they still add up to the whole.

use crate::domain::allocation::tally::{AMOUNT_DECIMALS, RATE_DECIMALS, Tally};
use crate::domain::base::money::DECIMALS;

/// The units of rate-seconds in the smallest amount of money.
const MONEY_STEP: i128 = 3_600 * 10_i128.pow(RATE_DECIMALS - DECIMALS);
/// The units of node-seconds in one second.
const SECOND_STEP: i128 = 10_i128.pow(AMOUNT_DECIMALS);

/// Rounds half away from zero, as money is.
fn round_to(step: i128, value: i128) -> i128 {
    value.saturating_add(value.signum() * step / 2) / step * step
}

pub fn rounded(tally: &Tally) -> Tally {
    Tally {
        cost: round_to(MONEY_STEP, tally.cost),
        guessed_cost: round_to(MONEY_STEP, tally.guessed_cost),
        saving: round_to(MONEY_STEP, tally.saving),
        nodes: round_to(SECOND_STEP, tally.nodes),
        unsized_nodes: round_to(SECOND_STEP, tally.unsized_nodes),
        extras: round_to(SECOND_STEP, tally.extras),
        ..*tally
    }
}

/// What is left of a whole while its parts are taken out. It is found by subtraction, so it gets
/// what rounding leaves over, and it is never negative.
pub struct Rest {
    left: Tally,
    /// What would be left of the cost without any rounding.
    exact_cost: i128,
}

impl Rest {
    pub fn of(whole: &Tally) -> Self {
        Self {
            left: rounded(whole),
            exact_cost: whole.cost,
        }
    }

    /// Takes a part out, or as much of it as is left, and returns what was taken.
    pub fn take(&mut self, exact: &Tally) -> Tally {
        let up_to = |wanted: i128, left: i128| wanted.min(left).max(0);
        let mut part = rounded(exact);
        part.cost = up_to(part.cost, self.left.cost);
        part.guessed_cost = up_to(part.guessed_cost, self.left.guessed_cost);
        part.nodes = up_to(part.nodes, self.left.nodes);
        part.unsized_nodes = up_to(part.unsized_nodes, self.left.unsized_nodes);
        part.extras = up_to(part.extras, self.left.extras);

        self.left.subtract(&part);
        self.exact_cost = self.exact_cost.saturating_sub(exact.cost);
        part
    }

    pub fn into_tally(mut self) -> Tally {
        // What rounding has left over must not read as the cost of a disk or fee.
        if self.left.resource_costs.cpu > 0 {
            let left_over = self.left.cost.saturating_sub(self.exact_cost);
            self.left.resource_costs.cpu = self.left.resource_costs.cpu.saturating_add(left_over);
        }
        self.left
    }
}
