//! Chooses the few short findings that stand under a preview's verdict.

use crate::domain::plans::gate::Gate;
use crate::domain::previews::effect::{Effect, Fate};
use crate::domain::previews::view::Impact;
use crate::http::previews::node_chart::NodeState;
use crate::http::shared::show;

/// One finding, as two whole sentences.
pub struct Check {
    pub icon: &'static str,
    pub tone: &'static str,
    pub title: String,
    pub detail: String,
}

pub fn of(impact: &Impact) -> Vec<Check> {
    let Some(effect) = &impact.effect else {
        return Vec::new();
    };
    let checks = [late_nodes(impact), images(effect), fit(impact, effect)];
    checks.into_iter().flatten().collect()
}

fn late_nodes(impact: &Impact) -> Option<Check> {
    let mut blocked = impact.replaced.iter();
    let first = blocked.find(|node| NodeState::of(node) == NodeState::Blocked)?;
    let mut blockers = impact.blockers.iter();
    let blocker = blockers.find(|blocker| first.blocked_by.contains(&blocker.name))?;

    let nodes = NodeState::Blocked.count_in(impact);
    let which = if nodes == 1 { "It" } else { "The first" };
    Some(Check {
        icon: "warn",
        tone: "warn",
        title: format!("{} would go late.", show::count(nodes, "node")),
        detail: format!("{which} is blocked by {}.", blocker.in_words()),
    })
}

fn images(effect: &Effect) -> Option<Check> {
    if effect.new_architectures.is_empty() {
        return None;
    }
    let architectures = effect.new_architectures.join(" and ");
    Some(Check {
        icon: "info",
        tone: "muted",
        title: "Container images were not checked.".to_owned(),
        detail: format!("Make sure that the workloads have {architectures} builds."),
    })
}

fn fit(impact: &Impact, effect: &Effect) -> Option<Check> {
    if let Some(why) = effect.why_unchecked(Gate::Unschedulable) {
        return Some(Check {
            icon: "info",
            tone: "muted",
            title: "Whether the pods would fit was not checked.".to_owned(),
            detail: why.to_owned(),
        });
    }

    // Pods that a deletion strands are among those that leave their nodes.
    let is_kept = effect
        .swaps
        .iter()
        .any(|swap| swap.fate == Fate::CannotMove);
    let stranded_pods = if is_kept { 0 } else { effect.stranded_pods() };
    let fitting_pods = effect.moved_pods - i64::from(stranded_pods);
    if fitting_pods <= 0 || impact.is_unknown() {
        return None;
    }

    let mut problems = impact.problems.iter();
    let detail = if problems.any(|problem| problem.gate == Gate::StatefulOnSpot) {
        "Some stateful ones would be on spot."
    } else {
        "No stateful pod moves to spot."
    };
    Some(Check {
        icon: "ok",
        tone: "good",
        title: format!(
            "The {} that would move would fit.",
            show::count(fitting_pods, "pod")
        ),
        detail: detail.to_owned(),
    })
}
