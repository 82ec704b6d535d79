//! Taking out of a machine's cost lines the time in which it did not run, or may not have.

use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::lines::{BilledPeriod, CostKind};

const DOUBT: &str = "Its kubelet has been silent for over an hour, so it is not known whether the machine still runs";

impl Billing {
    pub(super) fn without_downtime<'a>(
        &self,
        mut lines: Vec<BilledPeriod<'a>>,
    ) -> Vec<BilledPeriod<'a>> {
        let is_end_billed = !self.is_continued && self.stopped_since.is_none();
        lines.retain(|line| line.kind != CostKind::Minimum || is_end_billed);
        if let Some(since) = self.stopped_since {
            lines = lines
                .into_iter()
                .filter_map(|line| self.until_stop(line, since))
                .collect();
        }
        for absence in &self.absences {
            let sides = lines
                .iter()
                .flat_map(|line| [before(line, absence.from), after(line, absence.to)]);
            lines = sides.flatten().collect();
        }
        if let Some(since) = self.doubted_since {
            let unpriced = |line| BilledPeriod {
                quote: Err(DOUBT.to_owned()),
                saving: None,
                ..line
            };
            let sides = lines
                .iter()
                .flat_map(|line| [before(line, since), after(line, since).map(unpriced)]);
            lines = sides.flatten().collect();
        }
        lines
    }

    pub(super) fn before_open_stop<'a>(
        &self,
        lines: Vec<BilledPeriod<'a>>,
    ) -> Vec<BilledPeriod<'a>> {
        let Some(since) = self.stopped_since else {
            return lines;
        };
        lines
            .iter()
            .filter_map(|line| before(line, since))
            .collect()
    }

    /// Disks go on. The first line stays even if it is empty, since it has the machine's price.
    fn until_stop<'a>(&self, line: BilledPeriod<'a>, since: Time) -> Option<BilledPeriod<'a>> {
        if line.kind == CostKind::Disk {
            return Some(line);
        }
        let is_first = line.kind == CostKind::Compute && line.from == self.from;
        before(&line, since).or_else(|| {
            is_first.then_some(BilledPeriod {
                to: Some(line.from),
                ..line
            })
        })
    }
}

fn before<'a>(line: &BilledPeriod<'a>, instant: Time) -> Option<BilledPeriod<'a>> {
    let to = line.to.map_or(instant, |to| to.min(instant));
    (line.from < instant).then(|| BilledPeriod {
        to: Some(to),
        ..line.clone()
    })
}

fn after<'a>(line: &BilledPeriod<'a>, instant: Time) -> Option<BilledPeriod<'a>> {
    line.to.is_none_or(|to| to > instant).then(|| BilledPeriod {
        from: line.from.max(instant),
        ..line.clone()
    })
}
