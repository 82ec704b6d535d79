//! What can be wrong with a live node.

use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// `stuck`: not ready 10 minutes after it was requested. `orphan`: its Node or claim is gone, and the other or its instance stays.
    /// `dead`: its kubelet has been silent for an hour. `stopped`: its machine is powered off, and its Node is kept.
    /// `left-over`: it has gone, and a restored etcd has brought its Node or claim back.
    Trouble {
        Stuck = "stuck", "Stuck";
        Orphan = "orphan", "Orphan";
        Dead = "dead", "Dead";
        Stopped = "stopped", "Stopped";
        LeftOver = "left-over", "Left over";
    }
}

impl Trouble {
    /// Some autoscalers stop machines in place of deleting them.
    pub fn needs_attention(self) -> bool {
        self != Self::Stopped
    }
}
