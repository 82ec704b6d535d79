//! The run rate: what the machines, disks and fees that are billed now cost in an hour.

use crate::domain::base::money::Money;
use crate::domain::costs::ledger::LedgerLine;
use crate::domain::costs::lines::CostKind;
use crate::domain::costs::outlook::Spend;

/// A cost by the hour for each currency. What has no price is counted, and never taken as free.
#[derive(Debug, Default)]
pub struct RunRate {
    pub per_hour: Spend,
    /// How many machines `per_hour` leaves out for having no price.
    pub unpriced_nodes: i64,
    /// How many disks and fees `per_hour` leaves out for having no price.
    pub unpriced_extras: i64,
}

impl RunRate {
    /// Adds a cost line that is in force.
    pub fn add(&mut self, line: &LedgerLine) {
        let (Some(rate), Some(currency)) = (line.rate, &line.currency) else {
            if line.kind == CostKind::Compute {
                self.unpriced_nodes += 1;
            } else {
                self.unpriced_extras += 1;
            }
            return;
        };

        let is_guess = line.basis.is_some_and(|basis| basis.is_guess());
        let guessed = if is_guess { rate } else { Money::default() };
        self.per_hour.add(rate, guessed, currency);
    }
}
