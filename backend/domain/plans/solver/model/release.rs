//! The rules in which Karpenter's releases differ.

use crate::domain::base::version::Version;

/// The oldest and the newest minor release whose rules the planner knows.
pub const OLDEST: Version = Version(1, 0, 0);
pub const NEWEST: Version = Version(1, 14, 0);

/// What one release does.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    /// A spread's `matchLabelKeys`, `nodeAffinityPolicy` and `nodeTaintsPolicy` count.
    pub reads_spread_options: bool,
    /// The pools take turns in the search for a single node to consolidate.
    pub pools_take_turns: bool,
    /// No node is launched for a pod that claims devices. Earlier releases overlook the claims.
    pub refuses_device_claims: bool,
    /// A spread looks at all zones, and not only at the zone of the pod's volume.
    pub spreads_beyond_volumes: bool,
    /// A pool that is at `limits.nodes` launches nothing. Before, it had to be above the limit.
    pub stops_at_node_limit: bool,
    /// Every term of a volume's node affinity is tried, and not only the first.
    pub tries_all_volume_terms: bool,
    /// A DaemonSet counts only on the instance types that it can run on, not on the whole pool.
    pub counts_daemons_by_type: bool,
    /// Nodes are consolidated in the order of price against disruption, not of disruption alone.
    pub ranks_by_saving: bool,
}

impl Release {
    pub fn of(version: Option<Version>) -> Self {
        let version = version.unwrap_or(NEWEST);
        let is_since = |minor| version >= Version(1, minor, 0);
        Self {
            reads_spread_options: is_since(3),
            pools_take_turns: is_since(4),
            refuses_device_claims: is_since(7),
            spreads_beyond_volumes: is_since(9),
            stops_at_node_limit: is_since(11),
            tries_all_volume_terms: is_since(13),
            counts_daemons_by_type: is_since(14),
            ranks_by_saving: is_since(14),
        }
    }
}
