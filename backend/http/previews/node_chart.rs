//! Lays out a preview's bar of nodes, whose parts are coloured by what happens to the nodes.

use crate::domain::previews::effect::Fate;
use crate::domain::previews::view::{Impact, Replaced};
use crate::domain::templates::drift::Likelihood;

/// What stands in the way of a node that the change replaces.
#[derive(Clone, Copy, PartialEq)]
pub enum NodeState {
    Unblocked,
    /// Nothing holds the node, but it is not certain to be replaced.
    MayGo,
    HeldByBudget,
    Blocked,
    /// Its pods fit nowhere else, so it stays for good.
    CannotMove,
}

impl NodeState {
    pub fn of(node: &Replaced) -> Self {
        if node.fate == Some(Fate::CannotMove) {
            Self::CannotMove
        } else if !node.blocked_by.is_empty() {
            Self::Blocked
        } else if node.held_by_budget {
            Self::HeldByBudget
        } else if node.certainty == Likelihood::May {
            Self::MayGo
        } else {
            Self::Unblocked
        }
    }

    pub fn count_in(self, impact: &Impact) -> usize {
        let nodes = impact.replaced.iter();
        nodes.filter(|node| Self::of(node) == self).count()
    }
}

pub struct NodeChart {
    /// The parts of the bar that have any nodes, from the left. The rest of it stays unchanged.
    pub shares: Vec<Share>,
    /// How many nodes will or may go, without those that cannot.
    pub going_nodes: usize,
    pub uncertain_nodes: usize,
}

/// The nodes that have one colour.
pub struct Share {
    pub label: &'static str,
    /// The CSS class that gives the colour.
    pub tone: &'static str,
    pub nodes: usize,
    pub x_percent: f64,
    pub width_percent: f64,
}

impl NodeChart {
    pub fn of(impact: &Impact) -> Self {
        let all_nodes = impact.replaced.len().max(impact.governed_nodes as usize);
        let mut shares = Vec::new();
        let mut x_percent = 0.0;
        for (state, label, tone) in [
            (NodeState::Unblocked, "No blocker found", "c1"),
            (NodeState::MayGo, "May go", "requested"),
            (NodeState::HeldByBudget, "Held by a budget", "c4"),
            (NodeState::Blocked, "Blocked", "c3"),
            (NodeState::CannotMove, "Cannot move", "bad"),
        ] {
            let nodes = state.count_in(impact);
            if nodes == 0 {
                continue;
            }
            let width_percent = nodes as f64 * 100.0 / all_nodes as f64;
            shares.push(Share {
                label,
                tone,
                nodes,
                x_percent,
                width_percent,
            });
            x_percent += width_percent;
        }

        Self {
            shares,
            going_nodes: impact.replaced.len() - NodeState::CannotMove.count_in(impact),
            uncertain_nodes: NodeState::MayGo.count_in(impact),
        }
    }
}
