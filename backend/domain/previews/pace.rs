//! Works out how fast Karpenter removes a pool's nodes: how many at once, from when, and in how
//! long.

use crate::domain::base::ids::NodeId;
use crate::domain::base::time::Time;
use crate::domain::previews::blockers::Blockers;
use crate::domain::previews::view::reason;
use crate::domain::scheduling::budgets::Window;
use crate::domain::templates::fleet::Fleet;

/// The nodes of one pool that wait for the same disruption budgets.
pub struct RemovalQueue {
    /// The reason by which the budgets are chosen, or `None` if they are not asked.
    pub budget_reason: Option<&'static str>,
    pub nodes: Vec<NodeId>,
    /// What those budgets allow, from now on.
    pub windows: Vec<Window>,
    /// How many of the pool's nodes use up its budgets already, by being unready or on their way
    /// out.
    pub busy_nodes: i64,
}

/// How many nodes of one pool may go at once now.
///
/// A node that goes for one reason uses up the budgets for every reason. So the queues that have
/// budgets can together take no more room than the widest of them has.
pub fn max_parallel(queues: &[RemovalQueue]) -> i64 {
    let mut unlimited = 0;
    let mut budgeted = 0;
    let mut widest_room = 0;
    for queue in queues {
        if queue.budget_reason.is_none() {
            unlimited += queue.size();
        } else {
            budgeted += queue.room_now().min(queue.size());
            widest_room = widest_room.max(queue.room_now());
        }
    }
    unlimited + budgeted.min(widest_room)
}

impl RemovalQueue {
    pub fn size(&self) -> i64 {
        self.nodes.len() as i64
    }

    /// When the budgets first let one of its nodes go.
    pub fn starts_at(&self) -> Option<Time> {
        self.first_open_window().map(|window| window.from)
    }

    /// All of its nodes if the budgets let none go now, and otherwise none.
    pub fn held_nodes(&self) -> &[NodeId] {
        if self.room_now() == 0 {
            &self.nodes
        } else {
            &[]
        }
    }

    /// How long its unblocked nodes take to go. The result is `None` if every node is blocked, or
    /// if Karpenter decides how many go, as it does for consolidation.
    pub fn estimated_seconds(&self, blockers: &Blockers, fleet: &Fleet) -> Option<i64> {
        if self
            .budget_reason
            .is_some_and(|reason| reason != reason::DRIFTED)
        {
            return None;
        }
        let unblocked = self
            .nodes
            .iter()
            .filter(|node| blockers.names_for(**node).is_empty());
        let unblocked = unblocked.count() as i64;
        if unblocked == 0 {
            return None;
        }

        let at_once = self.room(self.first_open_window()?).min(unblocked);
        let rounds = (unblocked + at_once - 1) / at_once;
        Some(rounds * fleet.seconds_per_replacement?)
    }

    /// How many more nodes may go in a window.
    fn room(&self, window: &Window) -> i64 {
        match window.nodes {
            Some(allowed) => allowed.saturating_sub(self.busy_nodes).max(0),
            None => i64::MAX,
        }
    }

    fn room_now(&self) -> i64 {
        self.windows.first().map_or(0, |window| self.room(window))
    }

    fn first_open_window(&self) -> Option<&Window> {
        self.windows.iter().find(|window| self.room(window) > 0)
    }
}
