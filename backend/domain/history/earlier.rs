//! Keeps a cause whose evidence is no longer stored.
//!
//! A cause is derived again whenever its node is touched or the rules change. While all that it
//! rests on is stored, the fresh answer stands, even if it is `unknown`: that is how a wrong cause
//! is corrected. Once some of that is gone, the rules have less to go by than they had, so the
//! earlier answer stands unless they do better.

use crate::domain::base::certainty::Certainty;
use crate::domain::history::cause::{Cause, EndCause, EndKind, StartCause, StartKind};
use crate::domain::history::node_evidence::{Earlier, NodeEvidence};

/// Chooses between the earlier cause of a node's start and a fresh one.
pub fn choose_start(facts: &NodeEvidence, fresh: StartCause) -> StartCause {
    let Some(earlier) = facts.context.earlier else {
        return fresh;
    };

    // A pool that is made anew under the same name overwrites what the last one said.
    let pool = facts.context.pool;
    let is_static_now = pool.is_some_and(|pool| pool.replicas.is_some());
    let has_lost_pool = earlier.start.kind == StartKind::Static && !is_static_now;

    if has_lost_pool || cites_lost_event(&earlier.start, earlier) {
        better_cause(&earlier.start, fresh)
    } else {
        fresh
    }
}

/// Chooses between the earlier cause of a node's end and a fresh one.
pub fn choose_end(facts: &NodeEvidence, fresh: EndCause) -> EndCause {
    if let Some(earlier) = facts.context.earlier
        && let Some(earlier_end) = &earlier.end
        && cites_lost_event(earlier_end, earlier)
    {
        return better_cause(earlier_end, fresh);
    }
    fresh
}

/// What a node was earlier found to be launched for, if the events that said so are lost.
pub fn launched_for(facts: &NodeEvidence) -> Option<EndKind> {
    let earlier = facts.context.earlier?;
    if cites_lost_event(&earlier.start, earlier) {
        earlier.launched_for
    } else {
        None
    }
}

fn cites_lost_event<Kind>(cause: &Cause<Kind>, earlier: &Earlier) -> bool {
    let mut cited = cause
        .evidence
        .iter()
        .filter_map(|evidence| evidence.event_id);
    cited.any(|id| earlier.lost_events.contains(&id))
}

/// The fresh cause wins if it is more certain, or if it is as certain and agrees.
fn better_cause<Kind: Clone + PartialEq>(earlier: &Cause<Kind>, fresh: Cause<Kind>) -> Cause<Kind> {
    use Certainty::{Inferred, Observed, Unknown};

    let is_fresh_better = match (earlier.certainty, fresh.certainty) {
        (_, Unknown) | (Observed, Inferred) => false,
        (Unknown, _) | (Inferred, Observed) => true,
        (Observed, Observed) | (Inferred, Inferred) => fresh.kind == earlier.kind,
    };
    if is_fresh_better {
        fresh
    } else {
        earlier.clone()
    }
}
