//! Keeping a cause whose evidence is no longer there.
//!
//! A cause is derived again whenever its node is touched or the rules change. While all that it rests on is stored,
//! the new answer stands, even if it is `unknown`: that is how a wrong cause is corrected. Once some of that is gone,
//! the rules have less to go by than they had, so the earlier answer stands unless they do better.

use crate::domain::base::certainty::Certainty;
use crate::domain::history::cause::{Cause, EndCause, EndKind, StartCause, StartKind};
use crate::domain::history::node_evidence::{Earlier, NodeEvidence};

pub fn start(case: &NodeEvidence, fresh: StartCause) -> StartCause {
    let Some(earlier) = case.context.earlier else {
        return fresh;
    };
    // A pool that is made anew under the same name overwrites what the last one said.
    let is_static_now = case
        .context
        .pool
        .is_some_and(|pool| pool.replicas.is_some());
    let lost_its_pool = earlier.start.kind == StartKind::Static && !is_static_now;
    if lost_its_pool || earlier.has_lost_events_of(&earlier.start) {
        better(&earlier.start, fresh)
    } else {
        fresh
    }
}

pub fn end(case: &NodeEvidence, fresh: EndCause) -> EndCause {
    let Some(earlier) = case.context.earlier else {
        return fresh;
    };
    match &earlier.end {
        Some(end) if earlier.has_lost_events_of(end) => better(end, fresh),
        _ => fresh,
    }
}

pub fn launched_for(case: &NodeEvidence) -> Option<EndKind> {
    let earlier = case.context.earlier?;
    if earlier.has_lost_events_of(&earlier.start) {
        earlier.launched_for
    } else {
        None
    }
}

impl Earlier {
    fn has_lost_events_of<Kind>(&self, cause: &Cause<Kind>) -> bool {
        cause
            .evidence
            .iter()
            .filter_map(|evidence| evidence.event_id)
            .any(|id| self.lost_events.contains(&id))
    }
}

fn better<Kind: Clone + PartialEq>(earlier: &Cause<Kind>, fresh: Cause<Kind>) -> Cause<Kind> {
    let is_better = match (earlier.certainty, fresh.certainty) {
        (_, Certainty::Unknown) | (Certainty::Observed, Certainty::Inferred) => false,
        (Certainty::Unknown, _) | (Certainty::Inferred, Certainty::Observed) => true,
        (Certainty::Observed, Certainty::Observed) | (Certainty::Inferred, Certainty::Inferred) => {
            fresh.kind == earlier.kind
        }
    };
    if is_better { fresh } else { earlier.clone() }
}
