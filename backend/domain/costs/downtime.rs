//! Takes out of a machine's cost lines the time in which it did not run, or may not have.
//!
//! All cutting is done by [`BilledPeriod::before`] and [`BilledPeriod::after`]. Those make no empty
//! line, but pass on one that was empty already: a machine that was seen only for an instant still
//! has a price to show. Only [`without_past_stops`] drops empty lines.

use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::lines::{BilledPeriod, CostKind};

const DOUBT: &str = "Its kubelet has been silent for over an hour, \
    so it is not known whether the machine still runs";

/// Takes out the stops that have ended. If there are any, no empty line is left.
pub fn without_past_stops<'a>(
    mut lines: Vec<BilledPeriod<'a>>,
    billing: &Billing,
) -> Vec<BilledPeriod<'a>> {
    for &(stopped_at, started_at) in &billing.stops {
        lines = cut_out(&lines, stopped_at, started_at);
        lines.retain(|line| !line.is_empty());
    }
    lines
}

/// Takes out the past stops and the present one, for an extra that is billed only while the machine
/// runs.
pub fn without_all_stops<'a>(
    lines: Vec<BilledPeriod<'a>>,
    billing: &Billing,
) -> Vec<BilledPeriod<'a>> {
    let lines = without_past_stops(lines, billing);
    match billing.stopped_since {
        Some(since) => lines.iter().filter_map(|line| line.before(since)).collect(),
        None => lines,
    }
}

/// Ends the lines of a machine that is stopped now. Its disks go on.
pub fn end_at_present_stop<'a>(
    lines: Vec<BilledPeriod<'a>>,
    billing: &Billing,
) -> Vec<BilledPeriod<'a>> {
    let Some(stopped_since) = billing.stopped_since else {
        return lines;
    };

    let mut kept = Vec::new();
    for mut line in lines {
        if line.kind == CostKind::Disk {
            kept.push(line);
        } else if let Some(running) = line.before(stopped_since) {
            kept.push(running);
        } else if line.kind == CostKind::Compute && line.from == billing.from {
            // The machine never ran. Its first line stays, empty, because that has its price.
            line.to = Some(line.from);
            kept.push(line);
        }
    }
    kept
}

/// Takes out the times in which the machine was not in its cluster.
pub fn without_absences<'a>(
    mut lines: Vec<BilledPeriod<'a>>,
    billing: &Billing,
) -> Vec<BilledPeriod<'a>> {
    for absence in &billing.absences {
        lines = cut_out(&lines, absence.from, absence.to);
    }
    lines
}

/// Takes the price off the time in which it is not known whether the machine runs.
pub fn unprice_doubted_time<'a>(
    lines: Vec<BilledPeriod<'a>>,
    billing: &Billing,
) -> Vec<BilledPeriod<'a>> {
    let Some(doubted_since) = billing.doubted_since else {
        return lines;
    };

    let mut kept = Vec::new();
    for line in lines {
        kept.extend(line.before(doubted_since));
        if let Some(mut doubted) = line.after(doubted_since) {
            doubted.quote = Err(DOUBT.to_owned());
            doubted.saving = None;
            kept.push(doubted);
        }
    }
    kept
}

fn cut_out<'a>(lines: &[BilledPeriod<'a>], from: Time, to: Time) -> Vec<BilledPeriod<'a>> {
    let mut kept = Vec::new();
    for line in lines {
        kept.extend(line.before(from));
        kept.extend(line.after(to));
    }
    kept
}
