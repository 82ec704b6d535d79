//! One live node of a cluster's state: its record, its pods and what it costs by the hour.

use crate::domain::base::money::Amount;
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::ledger::LedgerLine;
use crate::domain::costs::lines::CostKind;
use crate::domain::records::record::NodeRecord;
use crate::domain::state::derive::TemplateLink;
use crate::domain::state::pods::NodePods;

/// A machine that has not ended, or a claim that still waits for its machine.
pub struct LiveNode {
    pub record: NodeRecord,
    /// The templates that the node was launched from.
    pub templates: Vec<TemplateLink>,
    pub pods: NodePods,
    /// The cost lines of the machine, its disks and its fees, from [`priced_from`] on.
    pub lines: Vec<LedgerLine>,
}

impl LiveNode {
    /// The hourly rate of the machine alone, or `None` if it has no price. A machine that is
    /// stopped keeps the rate at which it last ran.
    pub fn compute_rate(&self, now: Time) -> Option<Amount> {
        let compute_lines = self
            .lines
            .iter()
            .filter(|line| line.kind == CostKind::Compute);
        let latest_started = compute_lines
            .clone()
            .filter(|line| line.starts_at <= now)
            .max_by_key(|line| line.starts_at);
        // No line has started yet if the cluster's clock is ahead of ours.
        let line = latest_started.or_else(|| compute_lines.min_by_key(|line| line.starts_at))?;

        Some(Amount {
            amount: line.rate?,
            currency: line.currency.clone()?,
        })
    }
}

/// The instant from which a machine must be priced to know its rate `now`, unless a monthly cap
/// applies. That is `now` itself for a machine that simply runs, and otherwise its start.
pub fn priced_from(billing: &Billing, now: Time) -> Time {
    if billing.can_resume_at(now) && billing.stopped_since.is_none() {
        now
    } else {
        billing.from
    }
}
