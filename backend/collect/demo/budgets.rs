//! The PodDisruptionBudgets of the simulated clusters.

use crate::collect::demo::workloads::{LEDGER_DB, Workload};
use crate::domain::kubernetes::pod::Pod;

/// This workload's budget asks for all of its replicas, so none can ever be evicted.
const GUARDED: Workload = LEDGER_DB;

pub fn name() -> String {
    format!("{}/{}", GUARDED.namespace, GUARDED.name)
}

pub fn selects(pod: &Pod) -> bool {
    pod.namespace == GUARDED.namespace && pod.owner_name.as_deref() == Some(GUARDED.name)
}
